//! `diff` and `run --dry-run=server`: what a run would do to each object.

use anyhow::Result;
use futures::{StreamExt, stream};

use super::planning::Assemble;
use super::preflight::check_ownership;
use super::unified_diff::unified_diff;
use crate::cluster::desired::Item;
use crate::cluster::engine::dry_run::DryRunResult;
use crate::cluster::engine::write::Writer;
use crate::cluster::live::current::comparable;
use crate::cluster::plan::PlannedAction;
use crate::cluster::plan::removal::Deletion;
use crate::cluster::report::{Action, Outcome, Report};
use crate::cluster::session::Purpose;
use crate::cluster::{Cluster, Options};
use crate::diagnostic::Diagnostic;
use crate::resource::Node;

const AT_ONCE: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Actions,
    Diffs,
}

impl Cluster {
    pub fn preview(
        &self,
        options: &Options,
        assemble: Assemble<'_>,
        detail: Detail,
    ) -> Result<Report> {
        let session = self.session(Purpose::Read);
        let desired = self.desired(&session, assemble)?;
        let snapshot = session.snapshot()?;
        self.block_on(async {
            let plan = self.plan(desired, snapshot, options).await?;
            let writer = self.writer(&plan, snapshot, options);
            check_ownership(writer).await?;
            let applies = plan
                .own()
                .map(|(_, item, planned)| self.preview_apply(writer, item, planned, detail));
            let mut outcomes: Vec<_> = stream::iter(applies).buffered(AT_ONCE).collect().await;
            let deletions = &plan.removals.deletions;
            if !deletions.is_empty() && outcomes.iter().any(|o| o.action == Action::Failed) {
                Diagnostic::new("a run would prune nothing until the rest is in place").warn();
            }
            let deletions =
                deletions.iter().map(|deletion| self.preview_deletion(deletion, detail));
            outcomes.extend(stream::iter(deletions).buffered(AT_ONCE).collect::<Vec<_>>().await);
            outcomes.extend(plan.removals.kept.iter().cloned());
            Ok(Report { dry_run: true, ..Report::new(&self.installation, outcomes) })
        })
    }

    async fn preview_apply(
        &self,
        writer: Writer<'_>,
        item: &Item,
        planned: PlannedAction,
        detail: Detail,
    ) -> Outcome {
        let mut outcome = Outcome {
            origin: item.origin,
            ..Outcome::new(item.object_ref(), Action::Unchanged, None)
        };
        if planned.may_write() {
            match writer.dry_run_write(item, planned).await {
                Ok(change) => self.describe(&mut outcome, change, detail),
                Err(fault) => {
                    outcome.action = Action::Failed;
                    outcome.problem = Some(fault.into());
                }
            }
        }
        outcome
    }

    async fn preview_deletion(&self, deletion: &Deletion, detail: Detail) -> Outcome {
        let mut outcome = Outcome::new(deletion.object_ref.clone(), Action::Deleted, None);
        if detail == Detail::Diffs {
            match self.api.get::<Node>(&deletion.from, &deletion.object_ref.identity.name).await {
                Ok(before) => self.describe(
                    &mut outcome,
                    DryRunResult { action: Action::Deleted, before, after: None },
                    detail,
                ),
                Err(fault) => {
                    outcome = Outcome::new(outcome.object_ref, Action::Failed, Some(fault.into()))
                }
            }
        }
        outcome
    }

    fn describe(&self, outcome: &mut Outcome, change: DryRunResult, detail: Detail) {
        outcome.action = change.action;
        if detail == Detail::Diffs && change.action != Action::Unchanged {
            let [before, after] =
                [change.before, change.after].map(|side| side.as_ref().map(comparable));
            outcome.diff =
                Some(self.api.redact(unified_diff(&outcome.object_ref.identity, before, after)));
        }
    }
}
