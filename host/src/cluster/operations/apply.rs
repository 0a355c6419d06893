//! `run`: plan, check, take the Lease, record, apply, prune, record.

use std::collections::BTreeMap;

use anyhow::Result;
use rustc_hash::FxHashMap;
use tokio::time::Instant;

use super::planning::{Assemble, Confirm};
use super::preflight;
use crate::cluster::desired::Desired;
use crate::cluster::engine::applier::{AppliedObject, apply_all};
use crate::cluster::engine::deleter::delete_all;
use crate::cluster::inventory::{Inventory, InventoryEntry};
use crate::cluster::lease::LeaseAction;
use crate::cluster::live::fingerprint::Fingerprint;
use crate::cluster::live::metadata_cache::LiveState;
use crate::cluster::plan::{Plan, PlannedAction};
use crate::cluster::report::{Action, Outcome, Report};
use crate::cluster::session::{Purpose, Snapshot};
use crate::cluster::{Cluster, Options, Wait};
use crate::diagnostic::Diagnostic;
use crate::resource::{Identity, Scope};
use crate::terminal::counted;

pub struct Reconciled {
    pub report: Report,
    pub(super) desired: Desired,
    /// How the run left each object that it applied.
    pub(super) fingerprints: FxHashMap<Identity, Fingerprint>,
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
            let desired = self.desired(&session, assemble)?;
            let snapshot = session.snapshot()?;
            let plan = self.block_on(self.plan(desired, snapshot, options))?;
            self.block_on(preflight::check(self.writer(&plan, snapshot, options)))?;
            let scaled_away = plan.scale_downs.claims().filter(|_| options.delete_data);
            confirm(&plan.removals.pending(
                snapshot,
                &self.selection,
                scaled_away.cloned().collect(),
            ))?;

            let finished = self.block_on(async {
                plan.implicit_namespaces.ensure(self, &plan.metadata_cache).await?;
                let work = self.carry_out(&plan, snapshot, options);
                self.with_lease(snapshot, work, |_| LeaseAction::Release).await
            })?;
            if let Some((report, fingerprints)) = finished {
                return Ok(Reconciled { report, desired: plan.desired, fingerprints });
            }
        }
    }

    async fn carry_out(
        &self,
        plan: &Plan,
        snapshot: &Snapshot,
        options: &Options,
    ) -> Result<(Report, FxHashMap<Identity, Fingerprint>)> {
        let mut store = snapshot.store.clone();
        let mut inventory = store.inventory.clone();
        plan.announce(&mut inventory, &self.selection);
        store.save(&self.api, &inventory, self.selection.scope).await?;

        let started = Instant::now();
        let deadline = started + options.timeout;
        let wait = self.wait(plan, &inventory, options);
        let applied = apply_all(self.writer(plan, snapshot, options), wait, deadline).await;
        tracing::debug!("applied in {:.0?}", started.elapsed());

        let sent =
            applied.iter().filter(|applied| applied.written.as_ref().is_some_and(|w| w.was_sent));
        self.record_fingerprints(sent, plan, &mut inventory);
        let removed =
            self.prune(plan, &applied, &mut inventory, snapshot, options, deadline).await?;
        // An idle run writes nothing, so what it has only checked is recorded along with a change.
        let is_from_first_release = |entry: &InventoryEntry| {
            !entry.is_kept
                && entry
                    .fingerprint
                    .as_ref()
                    .is_some_and(|fingerprint| fingerprint.revision.is_none())
        };
        let mut own = plan.own().filter_map(|(_, item, _)| inventory.get(&item.identity));
        if inventory != snapshot.store.inventory || own.any(is_from_first_release) {
            self.record_fingerprints(applied.iter(), plan, &mut inventory);
        }
        store.save(&self.api, &inventory, self.selection.scope).await?;

        let fingerprints =
            applied.iter().filter_map(|applied| self.fingerprint(applied, plan)).collect();
        let outcomes = applied.into_iter().map(|applied| applied.outcome).chain(removed).collect();
        Ok((Report::new(&self.installation, outcomes), fingerprints))
    }

    async fn prune(
        &self,
        plan: &Plan,
        applied: &[AppliedObject<'_>],
        inventory: &mut Inventory,
        snapshot: &Snapshot,
        options: &Options,
        deadline: Instant,
    ) -> Result<Vec<Outcome>> {
        let written = || applied.iter().filter_map(|applied| applied.written.as_ref());
        if !applied.iter().all(|applied| is_in_place(applied, plan)) {
            let displaced = written().flat_map(|written| &written.displaced);
            let displaced =
                BTreeMap::from_iter(displaced.map(|gone| (&gone.identity, gone.clone())));
            let left = plan.removals.deletions.len() - displaced.len();
            if left > 0 {
                let count = counted(left, "object");
                Diagnostic::new(format!("not pruning {count} until the rest is in place")).warn();
            }
            return Ok(displaced
                .into_values()
                .map(|gone| Outcome::new(gone, Action::Deleted, None))
                .collect());
        }
        // Applying may have taken minutes, in which a controller may have made a claim.
        let afresh = match written().next().and(plan.removals.deletions.first()) {
            Some(_) => Some(self.removals(plan, snapshot, options).await?.within(&plan.removals)),
            None => None,
        };
        let removals = afresh.as_ref().unwrap_or(&plan.removals);
        let deleted = delete_all(&self.api, &removals.deletions, options.wait, deadline).await;
        removals.record(&deleted, inventory, &self.selection);
        Ok(deleted.into_iter().chain(removals.kept.iter().cloned()).collect())
    }

    fn record_fingerprints<'a>(
        &self,
        applied: impl Iterator<Item = &'a AppliedObject<'a>>,
        plan: &Plan,
        inventory: &mut Inventory,
    ) {
        for applied @ AppliedObject { item, written, .. } in applied {
            let fingerprint = match written {
                Some(written) => Some(written.fingerprint.clone()),
                None => self.fingerprint(applied, plan).map(|(_, fingerprint)| fingerprint),
            };
            if fingerprint.is_some() {
                inventory
                    .entries_of_mut(item.apply_scope)
                    .entry(item.identity.clone())
                    .or_default()
                    .fingerprint = fingerprint;
            }
        }
    }

    /// How the run left an object, if it is now as the config wants it, and this installation's.
    fn fingerprint(
        &self,
        applied: &AppliedObject<'_>,
        plan: &Plan,
    ) -> Option<(Identity, Fingerprint)> {
        let AppliedObject { item, outcome, written } = applied;
        let live = match written {
            Some(written) => &written.live,
            None => plan.metadata_cache.metadata(&item.identity)?,
        };
        (outcome.action.is_applied() && self.installation.owns(live))
            .then(|| (item.identity.clone(), Fingerprint::of(item, live)))
    }

    /// Before the namespaced share has ever run, the cluster's may be unable to become ready.
    fn wait(&self, plan: &Plan, inventory: &Inventory, options: &Options) -> Wait {
        let is_first_half = self.selection.scope == Some(Scope::Cluster)
            && plan.actions.contains(&PlannedAction::OtherScope)
            && inventory.entries_of(Scope::Namespaced).is_empty();
        match options.wait {
            Wait::All if is_first_half => Wait::Dependencies,
            wait => wait,
        }
    }
}

/// Whether no older form of the object is left, which might still use what is to be pruned.
fn is_in_place(applied: &AppliedObject<'_>, plan: &Plan) -> bool {
    match applied.outcome.action {
        Action::Waiting => {
            matches!(plan.metadata_cache.live(&applied.item.identity), LiveState::Absent)
        }
        _ => !applied.outcome.is_failure(),
    }
}
