//! Carries out a plan under the Lease: records its objects, applies them, prunes, and records again.

use std::collections::BTreeMap;

use anyhow::Result;
use futures::FutureExt;
use rustc_hash::{FxHashMap, FxHashSet};
use tokio::time::Instant;

use super::few_at_once;
use crate::cluster::Wait;
use crate::cluster::desired::{Desired, Item};
use crate::cluster::diagnosis::Diagnosis;
use crate::cluster::engine::applier::{AppliedObject, apply_all};
use crate::cluster::engine::hooks::{HookLog, HookRunner};
use crate::cluster::engine::uninstall::uninstall;
use crate::cluster::inventory::{Inventory, InventoryEntry, SCOPES, Store};
use crate::cluster::lease::LeaseAction;
use crate::cluster::live::fingerprint::Fingerprint;
use crate::cluster::live::metadata_cache::LiveState;
use crate::cluster::plan::hooks::Release;
use crate::cluster::plan::{Plan, PlannedAction};
use crate::cluster::report::{Action, NOTHING_WRITTEN, Outcome, Problem, Report};
use crate::diagnostic::{Diagnostic, Error};
use crate::resource::hook::Operation;
use crate::resource::{Identity, Scope, Until};
use crate::text::counted;

pub struct Reconciled {
    pub report: Report,
    pub(super) desired: Desired,
    /// How the run left each object that it applied.
    pub(super) fingerprints: FxHashMap<Identity, Fingerprint>,
}

impl Plan {
    /// Applies the plan, waits for its objects, and prunes what the config no longer has.
    ///
    /// It asks no questions: to review a plan first, call [`diff`](Self::diff). An object that
    /// fails is no `Err`. It is in the report, so check [`Report::succeeded`].
    ///
    /// If the plan found an object that the server would refuse, nothing is written. The report then
    /// has that object as failed, and the other changes as skipped.
    ///
    /// If another run has got in since the plan was made, it fails with
    /// [`ErrorKind::StalePlan`](crate::ErrorKind::StalePlan), and has applied nothing.
    pub async fn apply(self) -> Result<Report, Error> {
        Ok(self.reconcile().await.map_err(Error::new)?.report)
    }

    /// The same, with what `run --watch` needs to notice drift.
    pub(crate) async fn reconcile(self) -> Result<Reconciled> {
        let cluster = &self.cluster;
        if let Some(report) = self.refusal() {
            return Ok(Reconciled {
                report,
                desired: self.desired,
                fingerprints: FxHashMap::default(),
            });
        }
        cluster
            .cancellation
            .run(self.implicit_namespaces.ensure(cluster, &self.metadata_cache))
            .await?;
        let recorded = async {
            let revision = self.begin_revision().await;
            let mut store = self.snapshot.store.clone();
            let (report, fingerprints) = self.carry_out(&mut store).await?;
            let outcome = report.succeeded.then_some(&store.inventory);
            let revision = self.end_revision(revision, outcome).await;
            Ok((Report { revision, ..report }, fingerprints))
        };
        let (mut report, fingerprints) =
            cluster.with_lease(&self.snapshot, recorded, |_| LeaseAction::Release).await?;
        cluster.cancellation.run(self.diagnose(&mut report).map(Ok)).await?;
        Ok(Reconciled { report, desired: self.desired, fingerprints })
    }

    /// The report of a run that writes nothing, since the server would refuse some of its objects.
    pub(crate) fn refusal(&self) -> Option<Report> {
        let invalid =
            FxHashMap::from_iter(self.invalid.iter().map(|it| (&it.object_ref.identity, it)));
        let outcome = |(_, item, planned): (usize, &Item, PlannedAction)| {
            let skipped = Problem::new(NOTHING_WRITTEN);
            match invalid.get(&item.identity) {
                Some(&outcome) => outcome.clone(),
                None if planned.may_write() => {
                    Outcome::new(item.object_ref(), Action::Skipped, Some(skipped))
                }
                None => Outcome::new(item.object_ref(), Action::Unchanged, None),
            }
        };
        let hooks =
            self.invalid.iter().filter(|it| self.desired.hook(&it.object_ref.identity).is_some());
        let report = || {
            Report::new(
                &self.cluster.installation,
                self.own().map(outcome).chain(hooks.cloned()).collect(),
            )
        };
        (!invalid.is_empty()).then(report)
    }

    /// Looks into each workload that did not become ready, or that a skipped object waited for.
    async fn diagnose(&self, report: &mut Report) {
        let item = |outcome: &Outcome| self.desired.position(&outcome.object_ref.identity);
        let skipped = report.objects.iter().filter(|outcome| outcome.action == Action::Skipped);
        let needs = skipped.filter_map(item).flat_map(|place| &self.desired.items[place].needs);
        let awaited =
            needs.filter(|need| need.until != Until::Exists && self.options.wait != Wait::None);
        let awaited = FxHashSet::from_iter(awaited.map(|need| &need.on));
        let suspects = report.objects.iter_mut().filter(|outcome| {
            outcome.action.is_applied()
                && (outcome.is_failure() || awaited.contains(&outcome.object_ref.identity))
        });
        let (api, discovery) = (&self.cluster.api, &self.snapshot.discovery);
        few_at_once(suspects.map(async |outcome| {
            outcome.diagnosis = Diagnosis::of(api, discovery, &outcome.object_ref.identity).await;
        }))
        .await;
    }

    async fn carry_out(
        &self,
        store: &mut Store,
    ) -> Result<(Report, FxHashMap<Identity, Fingerprint>)> {
        let mut inventory = store.inventory.clone();
        self.record_intent(&mut inventory);
        store.save(&self.cluster.api, &inventory, self.cluster.selection.scope).await?;

        let started = Instant::now();
        let deadline = started + self.options.timeout;
        let wait = self.wait(&inventory);
        let hooks = HookRunner::new(
            &self.cluster,
            &self.options,
            &self.snapshot.discovery,
            store,
            deadline,
        );
        let applied = apply_all(self.writer(), wait, &hooks).await;
        tracing::debug!("applied in {:.0?}", started.elapsed());

        let sent =
            applied.iter().filter(|applied| applied.written.as_ref().is_some_and(|w| w.was_sent));
        self.record_fingerprints(sent, &mut inventory);
        let (removed, gone) = self.prune(&applied, &mut inventory, &hooks).await?;
        let HookLog { hooks, stops } = hooks.into_log();
        SCOPES.into_iter().for_each(|scope| {
            inventory.set_releases(scope, store.inventory.releases(scope).clone())
        });
        self.record_releases(&applied, &stops, &gone, &mut inventory);
        // An idle run writes nothing, so what it has only checked is recorded along with a change.
        let is_from_first_release = |entry: &InventoryEntry| {
            !entry.is_kept
                && entry
                    .fingerprint
                    .as_ref()
                    .is_some_and(|fingerprint| fingerprint.revision.is_none())
        };
        let mut own = self.own().filter_map(|(_, item, _)| inventory.get(&item.identity));
        if inventory != self.snapshot.store.inventory || own.any(is_from_first_release) {
            self.record_fingerprints(applied.iter(), &mut inventory);
        }
        store.save(&self.cluster.api, &inventory, self.cluster.selection.scope).await?;

        let fingerprints = applied.iter().filter_map(|applied| self.fingerprint(applied)).collect();
        let outcomes = applied
            .into_iter()
            .map(|applied| applied.outcome)
            .chain(stops)
            .chain(removed)
            .collect();
        Ok((Report { hooks, ..Report::new(&self.cluster.installation, outcomes) }, fingerprints))
    }

    /// A release with anything left to do keeps its progress, so that the next run repeats no hook.
    fn record_releases(
        &self,
        applied: &[AppliedObject<'_>],
        stops: &[Outcome],
        gone: &[&Release],
        inventory: &mut Inventory,
    ) {
        let unapplied = applied.iter().map(|it| &it.outcome).filter(|it| !it.action.is_applied());
        let undeleted = self.removals.deletions.iter().map(|it| &it.object_ref);
        let undeleted =
            undeleted.filter(|it| inventory.get(&it.identity).is_some_and(|entry| !entry.is_kept));
        let left = Vec::from_iter(unapplied.chain(stops).map(|it| &it.object_ref).chain(undeleted));
        let finished = self.releases.iter().filter(|release| {
            release.operation() != Some(Operation::Delete)
                && !left.iter().any(|it| release.has(it.application.as_ref()))
        });
        for release in finished.chain(gone.iter().copied()) {
            release.record_as_finished(inventory, &self.cluster.selection);
        }
    }

    /// Also gives the releases that are gone.
    async fn prune(
        &self,
        applied: &[AppliedObject<'_>],
        inventory: &mut Inventory,
        hooks: &HookRunner<'_>,
    ) -> Result<(Vec<Outcome>, Vec<&Release>)> {
        let written = || applied.iter().filter_map(|applied| applied.written.as_ref());
        if !applied.iter().all(|applied| is_in_place(applied, self)) || hooks.has_stopped().await {
            let displaced = written().flat_map(|written| &written.displaced);
            let displaced =
                BTreeMap::from_iter(displaced.map(|gone| (&gone.identity, gone.clone())));
            let left = self.removals.deletions.len() - displaced.len();
            if left > 0 {
                let count = counted(left, "object");
                Diagnostic::new(format!("not pruning {count} until the rest is in place"))
                    .warn(&self.cluster.api.warnings);
            }
            let displaced =
                displaced.into_values().map(|gone| Outcome::new(gone, Action::Deleted, None));
            return Ok((displaced.collect(), Vec::new()));
        }
        // Applying may have taken minutes, in which a controller may have made a claim.
        let afresh = match written().next().and(self.removals.deletions.first()) {
            Some(_) => Some(self.find_removals().await?.within(self.removals.deleted())),
            None => None,
        };
        let removals = afresh.as_ref().unwrap_or(&self.removals);
        let (deleted, gone) = uninstall(hooks, &self.releases, &removals.deletions).await;
        removals.record(&deleted, inventory, &self.cluster.selection);
        Ok((deleted.into_iter().chain(removals.kept.iter().cloned()).collect(), gone))
    }

    fn record_fingerprints<'a>(
        &self,
        applied: impl Iterator<Item = &'a AppliedObject<'a>>,
        inventory: &mut Inventory,
    ) {
        for applied @ AppliedObject { item, written, .. } in applied {
            let fingerprint = match written {
                Some(written) => Some(written.fingerprint.clone()),
                None => self.fingerprint(applied).map(|(_, fingerprint)| fingerprint),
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
    fn fingerprint(&self, applied: &AppliedObject<'_>) -> Option<(Identity, Fingerprint)> {
        let AppliedObject { item, outcome, written } = applied;
        let live = match written {
            Some(written) => &written.live,
            None => self.metadata_cache.metadata(&item.identity)?,
        };
        (outcome.action.is_applied() && self.cluster.installation.owns(live))
            .then(|| (item.identity.clone(), Fingerprint::of(item, live)))
    }

    /// Before the namespaced scope has ever run, the cluster scope's objects may be unable to become ready.
    fn wait(&self, inventory: &Inventory) -> Wait {
        let is_first_half = self.cluster.selection.scope == Some(Scope::Cluster)
            && self.actions.contains(&PlannedAction::OtherScope)
            && inventory.entries_of(Scope::Namespaced).is_empty();
        match self.options.wait {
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
