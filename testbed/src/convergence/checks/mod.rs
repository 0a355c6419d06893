//! The promises of `docs/operating.md`, checked around each call of kfx.

mod content;
mod reports;
mod survival;

use std::fmt;

use anyhow::{Error, Result};

use super::config::Wanted;
use super::fresh::Install;
use super::object::Id;
use super::report::Report;
use super::snapshot::Snapshot;
use super::trial::Trial;
pub use reports::{advice, agreement, idleness, is_overtaken, names_what_stays, wrote_nothing};

/// A promise that was broken.
#[derive(Debug)]
pub struct Finding {
    problem: &'static str,
    object: Option<Id>,
    detail: String,
}

impl Finding {
    /// Any other error also fails the trial, since it leaves promises unchecked.
    pub fn from_error(error: Error) -> Self {
        error.downcast().unwrap_or_else(|error| Self {
            problem: "the trial could not go on",
            object: None,
            detail: format!("{error:#}"),
        })
    }

    pub fn is_like(&self, other: &Self) -> bool {
        let kind = |finding: &Self| finding.object.as_ref().map(|id| id.kind.clone());
        self.problem == other.problem && kind(self) == kind(other)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let object = self.object.as_ref().map(|id| format!(": {id}")).unwrap_or_default();
        write!(f, "{}{object}\n{}", self.problem, self.detail)
    }
}

impl std::error::Error for Finding {}

fn fail(problem: &'static str, object: Option<&Id>, detail: impl ToString) -> Result<()> {
    Err(Finding { problem, object: object.cloned(), detail: detail.to_string() }.into())
}

/// One `run` or `delete`, and the cluster on either side of it.
pub struct Call<'a> {
    trial: &'a Trial<'a>,
    flags: &'a [String],
    report: &'a Report,
    before: &'a Snapshot,
    after: &'a Snapshot,
    wanted: &'a [Wanted],
}

impl<'a> Call<'a> {
    pub fn new(
        trial: &'a Trial<'a>,
        flags: &'a [String],
        report: &'a Report,
        [before, after]: [&'a Snapshot; 2],
        wanted: &'a [Wanted],
    ) -> Self {
        Self { trial, flags, report, before, after, wanted }
    }

    /// The selected objects that kubectl would refuse to install, each with the reason.
    pub fn refused(&self, fresh: &'a Install) -> Vec<(&'a Id, &'a String)> {
        let reason = |object: &Wanted| fresh[object.template.handle].as_ref().err();
        self.selected().filter_map(|object| Some((&object.id, reason(object)?))).collect()
    }

    fn has_flag(&self, flag: &str) -> bool {
        self.flags.iter().any(|passed| passed == flag)
    }

    fn selects(&self, application: &str) -> bool {
        let mut chosen = self.flags.iter().filter_map(|flag| flag.strip_prefix("--application="));
        chosen.next().is_none_or(|chosen| chosen == application)
    }

    fn selected(&self) -> impl Iterator<Item = &'a Wanted> {
        self.wanted.iter().filter(|object| self.selects(&object.application))
    }

    fn wants(&self, id: &Id) -> bool {
        self.wanted.iter().any(|object| object.id == *id)
    }

    /// Whether the count of replicas is an autoscaler's to choose.
    fn is_autoscaled(&self, id: &Id) -> bool {
        let has_autoscaler = self.wanted.iter().any(|scaler| {
            let target = &scaler.manifest["spec"]["scaleTargetRef"];
            scaler.id.namespace == id.namespace
                && target["kind"] == id.kind
                && target["name"] == id.name
        });
        let edit = self.trial.edits.get(id, "spec.replicas");
        has_autoscaler || edit.is_some_and(|edit| edit.is_autoscalers)
    }
}

pub fn run(call: &Call<'_>, fresh: &Install) -> Result<()> {
    if !matches!(call.report.exit, Some(0 | 1)) {
        return fail("kfx crashed", None, call.report);
    }
    survival::data_stays(call)?;
    survival::only_the_unwanted_go(call)?;
    content::others_fields_stay(call)?;
    if call.report.succeeded() {
        content::is_as_fresh(call, fresh)?;
        survival::the_unwanted_go(call)
    } else {
        survival::refusal_loses_nothing(call, fresh)
    }
}

pub fn delete(call: &Call<'_>) -> Result<()> {
    if !call.report.succeeded() {
        return fail("delete failed", None, call.report);
    }
    survival::data_stays(call)?;
    survival::only_the_unwanted_go(call)?;
    survival::the_unwanted_go(call)
}
