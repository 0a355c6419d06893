//! `run`: plan, check, take the Lease, record, apply, prune, record.

use anyhow::Result;
use rustc_hash::FxHashMap;
use tokio::time::Instant;

use super::planning::{Assemble, Confirm};
use super::preflight;
use crate::cluster::desired::Desired;
use crate::cluster::engine::rollout::{Rolled, roll_out};
use crate::cluster::engine::teardown::tear_down;
use crate::cluster::inventory::Inventory;
use crate::cluster::lease::Ending;
use crate::cluster::live::seal::Seal;
use crate::cluster::live::survey::Live;
use crate::cluster::plan::{Plan, Step};
use crate::cluster::report::{Action, Report};
use crate::cluster::session::{Purpose, Snapshot};
use crate::cluster::{Cluster, Options, Wait};
use crate::diagnostic::Diagnostic;
use crate::resource::{Identity, Scope};
use crate::terminal::counted;

pub struct Reconciled {
    pub report: Report,
    pub(super) desired: Desired,
    /// How the run left each object that it applied.
    pub(super) seals: FxHashMap<Identity, Seal>,
}

impl Cluster {
    pub fn apply(
        &self,
        options: &Options,
        assemble: Assemble<'_>,
        confirm: Confirm<'_>,
    ) -> Result<Reconciled> {
        loop {
            let session = self.session(Purpose::Write(options.timeout));
            let wanted = assemble(&session)?;
            let snapshot = session.snapshot()?;
            let plan = self.block_on(self.plan(wanted, snapshot, options))?;
            self.block_on(preflight::check(self.writer(options), &plan, snapshot))?;
            confirm(&plan.removals.loss(snapshot, &self.selection))?;

            let finished = self.block_on(async {
                plan.homes.ensure(self, &plan.survey).await?;
                let work = self.carry_out(&plan, snapshot, options);
                self.exclusively(snapshot, work, |_| Ending::Release).await
            })?;
            if let Some((report, seals)) = finished {
                return Ok(Reconciled { report, desired: plan.desired, seals });
            }
        }
    }

    async fn carry_out(
        &self,
        plan: &Plan,
        snapshot: &Snapshot,
        options: &Options,
    ) -> Result<(Report, FxHashMap<Identity, Seal>)> {
        let mut store = snapshot.store.clone();
        let mut inventory = store.inventory.clone();
        plan.announce(&mut inventory, &self.selection);
        store.save(&self.api, &inventory, self.selection.scope).await?;

        let started = Instant::now();
        let deadline = started + options.timeout;
        let wait = self.wait(plan, &inventory, options);
        let rolled =
            roll_out(plan, self.writer(options), &snapshot.discovery, wait, deadline).await;
        tracing::debug!("applied in {:.0?}", started.elapsed());

        let may_prune = rolled.iter().all(|rolled| is_in_place(rolled, plan));
        let seals = rolled.iter().filter_map(|rolled| self.seal(rolled, plan)).collect();
        let mut outcomes = Vec::new();
        for Rolled { item, outcome, written } in rolled {
            if let Some(seal) = written.and_then(|written| written.seal) {
                let share = inventory.share_mut(item.share);
                share.entry(item.identity.clone()).or_default().seal = Some(seal);
            }
            outcomes.push(outcome);
        }

        let deletions = &plan.removals.deletions;
        if may_prune {
            let deleted = tear_down(&self.api, deletions, options.wait, deadline).await;
            plan.removals.record(&deleted, &mut inventory, &self.selection);
            outcomes.extend(deleted.into_iter().chain(plan.removals.spared.iter().cloned()));
        } else if !deletions.is_empty() {
            let count = counted(deletions.len(), "object");
            Diagnostic::new(format!("not pruning {count} until the rest is in place")).warn();
        }
        store.save(&self.api, &inventory, self.selection.scope).await?;
        Ok((Report::new(&self.installation, outcomes), seals))
    }

    /// How the run left an object, if it is now as the config wants it, and this installation's.
    fn seal(&self, rolled: &Rolled<'_>, plan: &Plan) -> Option<(Identity, Seal)> {
        let Rolled { item, outcome, written } = rolled;
        let live = match written {
            Some(written) => &written.live,
            None => plan.survey.metadata(&item.identity)?,
        };
        (outcome.action.is_applied() && self.installation.owns(live))
            .then(|| (item.identity.clone(), Seal::of(item, live)))
    }

    /// Before the namespaced share has ever run, the cluster's may be unable to become ready.
    fn wait(&self, plan: &Plan, inventory: &Inventory, options: &Options) -> Wait {
        let is_first_half = self.selection.scope == Some(Scope::Cluster)
            && plan.steps.contains(&Step::Elsewhere)
            && inventory.share(Scope::Namespaced).is_empty();
        match options.wait {
            Wait::All if is_first_half => Wait::Dependencies,
            wait => wait,
        }
    }
}

/// Whether no older form of the object is left, which might still use what is to be pruned.
fn is_in_place(rolled: &Rolled<'_>, plan: &Plan) -> bool {
    match rolled.outcome.action {
        Action::Waiting => matches!(plan.survey.live(&rolled.item.identity), Live::Absent),
        _ => !rolled.outcome.is_failure(),
    }
}
