//! What a command did to each object, in one vocabulary. Its JSON form is public.

use std::collections::BTreeMap;
use std::fmt;

use anstyle::Style;
use serde::Serialize;

use super::Installation;
use super::api::{ApiError, Reason};
use crate::diagnostic::Origin;
use crate::resource::{Identity, Text};
use crate::terminal::{CYAN, DIM, GREEN, RED, YELLOW, printable};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Created,
    Configured,
    Recreated,
    Unchanged,
    Deleted,
    /// No longer wanted, and left in place.
    Kept,
    /// Held back, with no fault, for something that this run cannot bring about.
    Waiting,
    /// Held back by a failure or by the time limit.
    Skipped,
    Failed,
}

impl Action {
    pub fn is_applied(self) -> bool {
        self <= Self::Unchanged
    }

    pub fn style(self) -> Style {
        match self {
            Self::Created => GREEN,
            Self::Configured | Self::Recreated => CYAN,
            Self::Unchanged | Self::Kept => DIM,
            Self::Waiting | Self::Skipped => YELLOW,
            Self::Deleted | Self::Failed => RED,
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// Why an object is not as the config wants it.
#[derive(Clone, Debug, Serialize)]
pub struct Problem {
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), hint: None }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

impl From<ApiError> for Problem {
    fn from(fault: ApiError) -> Self {
        let usual = match fault.reason {
            Reason::Conflict(_) => {
                Some("drop these fields from the config, or take them with --force-conflicts")
            }
            Reason::Allocated => Some(
                "choose another, or take it from the Service that has it: \
                 drop that from the config and run without --no-prune, or first move it to a free one",
            ),
            _ => None,
        };
        Self { message: fault.message, hint: fault.hint.or(usual.map(String::from)) }
    }
}

/// An object, as every JSON report names it.
#[derive(Clone, Debug, Serialize)]
pub struct ObjectRef {
    #[serde(flatten)]
    pub identity: Identity,
    pub application: Option<Text>,
}

impl ObjectRef {
    /// For showing objects by application.
    pub fn application_name(&self) -> String {
        printable(self.application.as_deref().unwrap_or("(other)")).into_owned()
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    #[serde(flatten)]
    pub object_ref: ObjectRef,
    pub action: Action,
    /// Why it was kept or held back, or why it failed. On an object that was applied or deleted,
    /// why waiting for it failed.
    #[serde(flatten)]
    pub problem: Option<Problem>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    #[serde(skip)]
    pub origin: Origin,
}

impl Outcome {
    pub fn new(object_ref: ObjectRef, action: Action, problem: Option<Problem>) -> Self {
        Self { object_ref, action, problem, diff: None, origin: Origin::UNKNOWN }
    }

    pub fn is_failure(&self) -> bool {
        self.problem.is_some() && !matches!(self.action, Action::Kept | Action::Waiting)
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub installation: Installation,
    pub dry_run: bool,
    pub succeeded: bool,
    pub summary: BTreeMap<Action, usize>,
    pub objects: Vec<Outcome>,
}

impl Report {
    pub fn new(installation: &Installation, objects: Vec<Outcome>) -> Self {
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
        }
    }
}
