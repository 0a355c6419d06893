//! What a command did to each object, in one vocabulary. Its JSON form is public.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::api::{ApiError, Reason};
use super::diagnosis::Diagnosis;
use super::installation::Installation;
use crate::diagnostic::{Diagnostic, Origin};
use crate::resource::hook::Event;
use crate::resource::{Identity, Node, Text};
use crate::text::printable;

/// What a run did to an object, or in a dry run would do. Later releases may add variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Action {
    /// It did not exist.
    Created,
    /// It was updated in place.
    Configured,
    /// It was deleted and created again, since an immutable field changed.
    Recreated,
    /// It was as the config wants it.
    Unchanged,
    /// It was pruned.
    Deleted,
    /// No longer wanted, and left in place.
    Kept,
    /// Held back, with no fault, for something that this run cannot bring about.
    Waiting,
    /// Held back by a failure or by the time limit.
    Skipped,
    /// The server has refused it, or its deletion did not finish in time.
    Failed,
}

impl Action {
    pub(crate) fn is_applied(self) -> bool {
        self <= Self::Unchanged
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// Why each valid object of a refused run is skipped.
pub const NOTHING_WRITTEN: &str = "nothing was written, since some objects are invalid";

/// Why an object is not as the config wants it.
#[derive(Clone, Debug, Serialize)]
pub struct Problem {
    pub(crate) message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) hint: Option<String>,
    /// What validating the object has found, each at its own line.
    #[serde(skip)]
    pub(crate) faults: Vec<Diagnostic>,
    /// The server refuses the object as it is, whoever sends it and with whatever flags.
    #[serde(skip)]
    pub(super) is_final: bool,
}

impl Problem {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), hint: None, faults: Vec::new(), is_final: false }
    }

    pub(crate) fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

impl From<ApiError> for Problem {
    fn from(fault: ApiError) -> Self {
        let usual = match fault.reason {
            Reason::FieldManagerConflict(_) => {
                Some("drop these fields from the config, or take them with --force-conflicts")
            }
            Reason::Allocated => Some(
                "choose another, or take it from the Service that has it: \
                 drop that from the config and run without --no-prune, or first move it to a free one",
            ),
            _ => None,
        };
        let is_final =
            matches!(fault.reason, Reason::Immutable | Reason::Invalid | Reason::Validation);
        Self { hint: fault.hint.or(usual.map(String::from)), is_final, ..Self::new(fault.message) }
    }
}

/// An object, as every JSON report names it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ObjectRef {
    #[serde(flatten)]
    pub(crate) identity: Identity,
    pub(crate) application: Option<Text>,
}

impl ObjectRef {
    /// For showing objects by application.
    pub(crate) fn application_name(&self) -> String {
        printable(self.application.as_deref().unwrap_or("(other)")).into_owned()
    }
}

/// An object before and after a change. Secrets have their data, so it must never be printed.
#[derive(Clone, Default)]
pub struct Forms {
    pub before: Option<Node>,
    pub after: Option<Node>,
}

impl fmt::Debug for Forms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Forms").finish_non_exhaustive()
    }
}

/// What happened to one object.
#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    #[serde(flatten)]
    pub(crate) object_ref: ObjectRef,
    pub(crate) action: Action,
    /// Why it was kept or held back, or why it failed. On an object that was applied or deleted,
    /// why waiting for it failed.
    #[serde(flatten)]
    pub(crate) problem: Option<Problem>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) diff: Option<String>,
    /// Why a workload's pods are not ready.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) diagnosis: Option<Diagnosis>,
    #[serde(skip)]
    pub(crate) forms: Forms,
    #[serde(skip)]
    pub(crate) origin: Origin,
}

impl Outcome {
    pub(crate) fn new(object_ref: ObjectRef, action: Action, problem: Option<Problem>) -> Self {
        Self {
            object_ref,
            action,
            problem,
            diff: None,
            diagnosis: None,
            forms: Forms::default(),
            origin: Origin::UNKNOWN,
        }
    }

    /// The object's API group, which is empty for the core group.
    pub fn group(&self) -> &str {
        &self.object_ref.identity.group
    }

    /// The object's `kind`.
    pub fn kind(&self) -> &str {
        &self.object_ref.identity.kind
    }

    /// The object's namespace, unless its kind is cluster-scoped.
    pub fn namespace(&self) -> Option<&str> {
        self.object_ref.identity.namespace.as_deref()
    }

    /// The object's name.
    pub fn name(&self) -> &str {
        &self.object_ref.identity.name
    }

    /// What was done to it.
    pub fn action(&self) -> Action {
        self.action
    }

    /// Why it was kept, held back or refused, or why it did not become ready.
    pub fn message(&self) -> Option<&str> {
        Some(&self.problem.as_ref()?.message)
    }

    /// What the user can do about the [`message`](Self::message).
    pub fn hint(&self) -> Option<&str> {
        self.problem.as_ref()?.hint.as_deref()
    }

    /// The unified diff of a change, in a report from [`Plan::diff`](crate::Plan::diff). A Secret's
    /// values are masked.
    pub fn diff(&self) -> Option<&str> {
        self.diff.as_deref()
    }

    pub(crate) fn is_failure(&self) -> bool {
        self.problem.is_some() && !matches!(self.action, Action::Kept | Action::Waiting)
    }
}

/// One hook, at one of its events. One that has failed is also among the report's objects.
#[derive(Clone, Debug, Serialize)]
pub struct HookOutcome {
    #[serde(flatten)]
    pub object_ref: ObjectRef,
    pub event: Event,
    pub state: HookState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum HookState {
    /// In a dry run.
    Planned,
    Succeeded,
    Failed,
}

/// What a run did, or would do. It serializes to what `kfx run --output json` prints.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[must_use]
pub struct Report {
    pub(crate) installation: Installation,
    pub(crate) dry_run: bool,
    pub(crate) succeeded: bool,
    pub(crate) summary: BTreeMap<Action, usize>,
    pub(crate) objects: Vec<Outcome>,
    /// In the order in which they ended.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) hooks: Vec<HookOutcome>,
    /// The revision that the history has for this run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) revision: Option<u32>,
}

impl Report {
    /// Whether no object was refused, was skipped, or failed to become ready in time.
    pub fn succeeded(&self) -> bool {
        self.succeeded
    }

    /// One for each object of the config, and for each that this run pruned, failed to prune or
    /// newly kept.
    pub fn outcomes(&self) -> &[Outcome] {
        &self.objects
    }

    pub(crate) fn new(installation: &Installation, objects: Vec<Outcome>) -> Self {
        let mut summary = BTreeMap::new();
        for outcome in &objects {
            *summary.entry(outcome.action).or_default() += 1;
        }
        Self {
            installation: installation.clone(),
            dry_run: false,
            succeeded: !objects.iter().any(Outcome::is_failure),
            summary,
            objects,
            hooks: Vec::new(),
            revision: None,
        }
    }
}
