//! `plan` and `run FILE`: saves a plan, and later makes sure that it still is what was reviewed.

use std::sync::Arc;

use anyhow::Result;

use crate::cluster::lookup::{ClusterBuild, off_runtime};
use crate::cluster::plan::Plan;
use crate::cluster::saved_plan::{PlanFile, Reviewed, SavedObject, SavedPlan};
use crate::cluster::snapshot::{Access, Snapshot};
use crate::cluster::{Action, ApplyOptions, Cluster, Report};
use crate::diagnostic::{Diagnostic, ErrorKind};

impl Plan {
    /// The content of its file. `shown` is its dry run.
    pub(crate) async fn save(&self, shown: &Report) -> Result<Vec<u8>> {
        let Self { cluster, options, desired, .. } = self;
        let recreated = shown.objects.iter().filter(|it| it.action == Action::Recreated);
        let review = Reviewed {
            server: cluster.api.server.clone(),
            cluster_id: cluster.api.cluster_id().await,
            selection: cluster.selection.clone(),
            force_conflicts: options.force_conflicts,
            recreate: options.recreate,
            prune: options.prune,
            delete_data: options.delete_data,
            no_hooks: !options.hooks,
            revision: self.base_revision(),
            inventory: self.base_inventory(),
            deletions: self.removals.deleted().cloned().collect(),
            recreations: recreated.map(|it| it.object_ref.identity.clone()).collect(),
            data: self.pending_deletions().data,
        };
        let objects = desired.items.iter().chain(&desired.hooks).map(SavedObject::new).collect();
        let saved = SavedPlan {
            review: Some(review),
            ..SavedPlan::new(&cluster.installation, desired, objects)
        };
        off_runtime(move || saved.encode()).await
    }

    fn base_revision(&self) -> Option<u32> {
        let latest = self.snapshot.history.as_ref().ok()?.latest_in(self.cluster.selection.scope);
        Some(latest.map_or(0, |latest| latest.number))
    }

    fn base_inventory(&self) -> String {
        self.snapshot.store.inventory.digest(self.cluster.selection.scope)
    }

    fn is_unchanged_since(&self, review: &Reviewed) -> bool {
        self.base_revision().zip(review.revision).is_none_or(|(now, then)| now == then)
            && self.base_inventory() == review.inventory
    }

    /// Whether only the plan itself has run since it was made. Such a run may have been killed.
    async fn has_only_own_run_since(&self, review: &Reviewed) -> bool {
        let (Ok(history), selection) = (&self.snapshot.history, &self.cluster.selection) else {
            return false;
        };
        let Some(latest) = history.latest() else { return false };
        let base = review.revision.unwrap_or(0);
        let later =
            history.revisions.iter().filter(|it| it.number > base && it.ran_in(selection.scope));
        let is_one_run = match later.count() {
            // It may be the second attempt at a revision that had failed.
            0 => !latest.succeeded,
            runs => runs == 1,
        };
        is_one_run
            && !latest.is_outdated(&self.snapshot.store.inventory, selection)
            && self.next_revision(history).await.is_none()
    }
}

impl Cluster {
    /// Renders nothing. `options` are those that [`PlanFile::options`] gives.
    pub(crate) async fn plan_from_file(
        &self,
        file: &PlanFile,
        options: ApplyOptions,
    ) -> Result<Plan> {
        let PlanFile { name, saved, review } = file;
        let planning = async {
            let snapshot = self.snapshot(Access::Write(options.timeout)).await?;
            self.check_cluster(file).await?;
            let mut plan =
                self.unchecked_plan(self.restore(saved, snapshot).await?, options, None).await?;
            let is_current =
                plan.is_unchanged_since(review) || plan.has_only_own_run_since(review).await;
            if plan.snapshot.refusal.is_none() && !is_current {
                let fault = format!("a later run of {} has overtaken {name}", self.installation);
                return Err(Diagnostic::new(fault)
                    .hint("make a new plan, and review that; `kfx history` shows who has run since")
                    .of_kind(ErrorKind::Conflict)
                    .into());
            }
            plan.removals = std::mem::take(&mut plan.removals).within(&review.deletions);
            plan.reviewed_recreations = Some(review.recreations.clone());
            let data = plan.pending_deletions().data;
            if let Some(more) = data.iter().find(|object| !review.data.contains(object)) {
                return Err(Diagnostic::new(format!(
                    "{name} would now delete {more}, which it did not show"
                ))
                .hint("make a new plan, and review that")
                .of_kind(ErrorKind::Conflict)
                .into());
            }
            plan.checked().await
        };
        self.cancellation.run(planning).await
    }

    /// A cluster may have several addresses, so they decide only if its id is not to be had.
    async fn check_cluster(
        &self,
        PlanFile { name, review, .. }: &PlanFile,
    ) -> Result<(), Diagnostic> {
        let (id, server) = (self.api.cluster_id().await, &self.api.server);
        let is_same = id.zip(review.cluster_id.as_ref()).map(|(now, then)| now == *then);
        if is_same.unwrap_or(review.server == *server) {
            return Ok(());
        }
        let cause = match review.server == *server {
            true => format!("the cluster at {server} has been replaced since"),
            false => format!("it was made for {}, and this is {server}", review.server),
        };
        Err(Diagnostic::new(format!("{name} is for another cluster"))
            .cause(cause)
            .hint("choose that cluster with --context, or make a plan for this one"))
    }

    /// Stands in for a build.
    pub(super) async fn restore(
        &self,
        saved: &SavedPlan,
        snapshot: Arc<Snapshot>,
    ) -> Result<ClusterBuild> {
        // Each object that needs a namespace has one.
        let namespace = self.installation.namespace.clone();
        self.prepare(saved.manifests()?, namespace, saved.generated(), snapshot, &self.api.warnings)
            .await
    }
}
