//! `diff` and `run --dry-run=server`: what a run would do to each object.

use anyhow::Result;

use super::few_at_once;
use super::preflight::check_ownership;
use super::unified_diff::unified_diff;
use crate::build::Config;
use crate::cluster::desired::{Desired, Item};
use crate::cluster::engine::dry_run::DryRunResult;
use crate::cluster::live::current::comparable;
use crate::cluster::plan::hooks::Release;
use crate::cluster::plan::removal::Deletion;
use crate::cluster::plan::{Plan, PlannedAction};
use crate::cluster::report::{Action, Forms, Outcome, Report};
use crate::cluster::snapshot::Access;
use crate::cluster::{ApplyOptions, Cluster};
use crate::diagnostic::{Diagnostic, Error};
use crate::resource::Node;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Actions,
    Diffs,
}

impl Cluster {
    /// Unlike a plan, this neither waits for another run nor needs the right to take the Lease.
    pub(crate) async fn diff(
        &self,
        config: &Config,
        options: ApplyOptions,
        detail: Detail,
    ) -> Result<(Report, Desired)> {
        let built = self.build(config, Access::Read).await?;
        let diffing = async {
            let plan = self.unchecked_plan(built, options, None).await?;
            check_ownership(plan.writer()).await?;
            Ok((plan.dry_run(detail).await, plan.desired))
        };
        self.cancellation.run(diffing).await
    }
}

impl Plan {
    /// What applying would do to each object, by the server's dry run, as `kfx diff` shows it.
    pub async fn diff(&self) -> Result<Report, Error> {
        let diffing = async { Ok(self.dry_run(Detail::Diffs).await) };
        self.cluster.cancellation.run(diffing).await.map_err(Error::new)
    }

    pub(super) async fn dry_run(&self, detail: Detail) -> Report {
        let applies =
            self.own().map(|(_, item, planned)| self.dry_run_apply(item, planned, detail));
        let mut outcomes = few_at_once(applies).await;
        let deletions = &self.removals.deletions;
        if !deletions.is_empty() && outcomes.iter().any(|o| o.action == Action::Failed) {
            Diagnostic::new("a run would prune nothing until the rest is in place")
                .warn(&self.cluster.api.warnings);
        }
        let deletions = deletions.iter().map(|deletion| self.dry_run_deletion(deletion, detail));
        outcomes.extend(few_at_once(deletions).await);
        let redactor = self.desired.redactor_with(outcomes.iter().map(|outcome| &outcome.forms));
        for Outcome { object_ref, forms, diff, .. } in &mut outcomes {
            if forms.before.is_some() || forms.after.is_some() {
                *diff = Some(unified_diff(&object_ref.identity, forms, &redactor));
            }
        }
        outcomes.extend(self.removals.kept.iter().cloned());
        let hooks = self.releases.iter().flat_map(Release::planned).collect();
        Report { dry_run: true, hooks, ..Report::new(&self.cluster.installation, outcomes) }
    }

    async fn dry_run_apply(&self, item: &Item, planned: PlannedAction, detail: Detail) -> Outcome {
        let mut outcome = Outcome {
            origin: item.origin,
            ..Outcome::new(item.object_ref(), Action::Unchanged, None)
        };
        if planned.may_write() {
            match self.writer().dry_run_write(item, planned).await {
                Ok(change) => describe(&mut outcome, change, detail),
                Err(fault) => {
                    outcome.action = Action::Failed;
                    outcome.problem = Some(fault.into());
                }
            }
        }
        outcome
    }

    async fn dry_run_deletion(&self, deletion: &Deletion, detail: Detail) -> Outcome {
        let mut outcome = Outcome::new(deletion.object_ref.clone(), Action::Deleted, None);
        if detail == Detail::Diffs {
            match self
                .cluster
                .api
                .get::<Node>(&deletion.from, &deletion.object_ref.identity.name)
                .await
            {
                Ok(before) => describe(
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
}

fn describe(outcome: &mut Outcome, change: DryRunResult, detail: Detail) {
    outcome.action = change.action;
    if detail == Detail::Diffs && change.action != Action::Unchanged {
        let [before, after] =
            [change.before, change.after].map(|side| side.as_ref().map(comparable));
        outcome.forms = Forms { before, after };
    }
}
