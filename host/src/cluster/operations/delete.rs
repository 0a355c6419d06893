//! `delete`: removes what the inventory lists. It can do without the config's sources.
//!
//! The inventory goes on listing what was kept, so that `--delete-data` can still find it. The
//! installation's own Namespace takes the inventory and the Lease along, so it goes last.

use std::sync::Arc;

use anyhow::Result;
use rustc_hash::FxHashMap;
use tokio::time::Instant;

use crate::build::Config;
use crate::cluster::engine::deleter::{self, delete_all};
use crate::cluster::engine::hooks::{HookLog, HookRunner};
use crate::cluster::engine::uninstall::uninstall;
use crate::cluster::lease::LeaseAction;
use crate::cluster::lookup::ClusterBuild;
use crate::cluster::plan::hooks::{Release, is_shared};
use crate::cluster::plan::permissions::RequiredPermissions;
use crate::cluster::plan::removal::{Deletion, PendingDeletions, Removals};
use crate::cluster::report::{Action, HookOutcome, ObjectRef, Outcome, Report};
use crate::cluster::snapshot::{Access, Snapshot};
use crate::cluster::well_known::namespace;
use crate::cluster::{ApplyOptions, Cluster, Wait};
use crate::diagnostic::Diagnostic;
use crate::resource::{Identity, Scope};

/// What `delete` is going to do. Nothing has been written yet.
pub struct DeletePlan<'a> {
    cluster: &'a Cluster,
    options: ApplyOptions,
    snapshot: Arc<Snapshot>,
    removals: Removals,
    releases: Vec<Release>,
    /// The objects that the config has moved out of the applications to be deleted.
    moved: FxHashMap<Identity, ObjectRef>,
}

struct Deleted {
    outcomes: Vec<Outcome>,
    hooks: Vec<HookOutcome>,
    is_all_gone: bool,
}

impl Cluster {
    /// `config` is built only under `--application`, to tell which application an object is in now.
    pub(crate) async fn plan_delete(
        &self,
        config: Option<&Config>,
        options: ApplyOptions,
    ) -> Result<DeletePlan<'_>> {
        let planning = async {
            let snapshot = self.snapshot(Access::Write(options.timeout)).await?;
            let (removals, releases, moved) = Default::default();
            let mut plan =
                DeletePlan { cluster: self, options, snapshot, removals, releases, moved };
            if plan.has_nothing_to_delete() {
                return Ok(plan);
            }
            let (snapshot, options) = (&plan.snapshot, &plan.options);
            let mut unwanted = self.recorded(snapshot)?;
            plan.moved = self.in_other_applications(config, snapshot).await;
            unwanted.retain(|object, _| !plan.moved.contains_key(object));
            let cascade = self.cascade(&snapshot.metadata_cache, snapshot, options);
            plan.removals = Removals::new(&unwanted, None, &cascade).await?;
            let mut required = RequiredPermissions::bookkeeping(&self.installation);
            // The objects of a release that has only got another name are staying.
            let has_moved = |name: &str| {
                let mut moved = plan.moved.keys().filter(|object| !is_shared(object));
                moved.any(|it| {
                    snapshot
                        .store
                        .inventory
                        .get(it)
                        .is_some_and(|it| it.application.as_deref() == Some(name))
                })
            };
            plan.releases =
                self.leaving_releases(snapshot, |name| options.hooks && !has_moved(name)).await?;
            required.add_hooks(&plan.releases);
            required.add_removals(
                &plan.removals,
                &snapshot.metadata_cache,
                &snapshot.discovery,
                options,
            );
            required.check(&self.api, async { Vec::new() }).await?;
            snapshot.check_access()?;
            Ok(plan)
        };
        self.cancellation.run(planning).await
    }

    /// What the config has outside `--application`. The inventory may not have heard of a move yet.
    async fn in_other_applications(
        &self,
        config: Option<&Config>,
        snapshot: &Arc<Snapshot>,
    ) -> FxHashMap<Identity, ObjectRef> {
        let Some(config) = config.filter(|_| !self.selection.applications.is_empty()) else {
            return FxHashMap::default();
        };
        let mut whole = config.clone();
        whole.options.applications.clear();
        let snapshot = std::future::ready(Ok(Arc::clone(snapshot)));
        let Ok(ClusterBuild { desired, .. }) = self.build_beside(&whole, snapshot).await else {
            Diagnostic::new("the config does not build, so each object is taken to be in the application of its last run")
                .warn(&self.api.warnings);
            return FxHashMap::default();
        };
        let others = desired.items.iter().filter(|item| {
            !self.selection.has(item.apply_scope, item.application.as_deref())
                && self.selection.has_scope(item.apply_scope)
        });
        others.map(|item| (item.identity.clone(), item.object_ref())).collect()
    }
}

impl DeletePlan<'_> {
    fn has_nothing_to_delete(&self) -> bool {
        let Snapshot { store, free_lease, refusal, .. } = &*self.snapshot;
        store.inventory.is_empty() && !free_lease.exists() && refusal.is_none()
    }

    pub fn pending_deletions(&self) -> PendingDeletions {
        self.removals.pending(&self.snapshot, &self.cluster.selection, Vec::new())
    }

    pub async fn apply(mut self) -> Result<Report> {
        let Cluster { api, installation, selection, cancellation, .. } = self.cluster;
        if self.has_nothing_to_delete() {
            return Ok(Report::new(installation, Vec::new()));
        }
        let own = namespace(&installation.namespace);
        let own_namespace =
            self.removals.deletions.extract_if(.., |d| d.object_ref.identity == own).next();
        // The user of `--scope namespaced` may not delete the Lease.
        let on_success = |deleted: &Deleted| match selection.scope {
            None | Some(Scope::Cluster) if deleted.is_all_gone => LeaseAction::Delete,
            _ => LeaseAction::Release,
        };
        let work = self.remove(own_namespace.as_ref());
        let Deleted { mut outcomes, hooks, is_all_gone } =
            self.cluster.with_lease(&self.snapshot, work, on_success).await?;
        if let Some(deletion) =
            own_namespace.filter(|_| is_all_gone && self.options.wait == Wait::All)
        {
            outcomes.retain(|outcome| outcome.object_ref.identity != own);
            let deadline = Instant::now() + self.options.timeout;
            let waiting = async { Ok(delete_all(api, &[deletion], Wait::All, deadline).await) };
            outcomes.extend(cancellation.run(waiting).await?);
        }
        Ok(Report { hooks, ..Report::new(installation, outcomes) })
    }

    async fn remove(&self, own_namespace: Option<&Deletion>) -> Result<Deleted> {
        let Self { cluster: Cluster { api, selection, .. }, options, removals, .. } = self;
        let deadline = Instant::now() + options.timeout;
        let mut store = self.snapshot.store.clone();
        let runner =
            HookRunner::new(self.cluster, options, &self.snapshot.discovery, &mut store, deadline);
        let (mut outcomes, gone) = uninstall(&runner, &self.releases, &removals.deletions).await;
        let HookLog { hooks, stops } = runner.into_log();
        outcomes.extend(stops.into_iter().chain(removals.kept.iter().cloned()));
        if let Some(deletion) = own_namespace.filter(|_| !outcomes.iter().any(Outcome::is_failure))
        {
            let object = &deletion.object_ref;
            let sent = deleter::send(api, deletion).await;
            sent.map_err(|fault| fault.during(format_args!("delete {}", object.identity)))?;
            outcomes.push(Outcome::new(object.clone(), Action::Deleted, None));
        }
        let mut inventory = store.inventory.clone();
        gone.iter().for_each(|release| release.record_as_finished(&mut inventory, selection));
        removals.record(&outcomes, &mut inventory, selection);
        self.moved.values().for_each(|object| inventory.reassign(object, selection));
        // Before the inventory, whose absence ends a later `delete` at once.
        if let Ok(history) = &self.snapshot.history
            && !inventory.has_releases()
            && inventory.entries().all(|(.., entry)| entry.is_kept)
        {
            let deletion = history.retain(api, &self.cluster.installation, |_| false).await;
            deletion.map_err(|fault| fault.during("delete the installation's history"))?;
        }
        store.save(api, &inventory, selection.scope).await?;
        Ok(Deleted { outcomes, hooks, is_all_gone: inventory.is_empty() })
    }
}
