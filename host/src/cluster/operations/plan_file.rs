//! `plan` and `run FILE`: saves a plan, and later makes sure that it still is what was reviewed.

use std::sync::Arc;

use anyhow::Result;
use sha2::{Digest, Sha256};

use crate::cluster::lookup::{ClusterBuild, off_runtime};
use crate::cluster::plan::Plan;
use crate::cluster::saved_plan::{PlanFile, Reviewed, SavedObject, SavedPlan};
use crate::cluster::snapshot::{Access, Snapshot};
use crate::cluster::{ApplyOptions, Cluster};
use crate::diagnostic::{Diagnostic, ErrorKind};

impl Plan {
    /// The content of its file.
    pub(crate) async fn save(&self) -> Result<Vec<u8>> {
        let Self { cluster, options, desired, .. } = self;
        let review = Reviewed {
            server: cluster.api.server.clone(),
            cluster_id: cluster.api.cluster_id().await,
            selection: cluster.selection.clone(),
            force_conflicts: options.force_conflicts,
            recreate: options.recreate,
            prune: options.prune,
            delete_data: options.delete_data,
            revision: self.base_revision(),
            inventory: self.base_inventory(),
            deletions: self.removals.deleted().cloned().collect(),
        };
        let objects = desired.items.iter().map(SavedObject::new).collect();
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

    /// It shows a run even if that kept no history.
    fn base_inventory(&self) -> String {
        let entries = self.snapshot.store.inventory.entries();
        let own = entries.filter(|(scope, ..)| self.cluster.selection.has_scope(*scope));
        let applied = Vec::from_iter(own.map(|(_, object, entry)| {
            (object, entry.is_kept, entry.fingerprint.as_ref().map(|it| &it.content))
        }));
        hex::encode(&Sha256::digest(serde_json::to_vec(&applied).unwrap_or_default())[..16])
    }

    /// The plan's own run does not overtake it, so one that was killed can be finished.
    async fn is_overtaken(&self, review: &Reviewed) -> bool {
        let runs_since =
            self.base_revision().zip(review.revision).map(|(now, then)| now.abs_diff(then));
        if runs_since.is_none_or(|runs| runs == 0) && self.base_inventory() == review.inventory {
            return false;
        }
        let Ok(history) = &self.snapshot.history else { return true };
        let later = history.revisions.iter().filter(|it| Some(it.number) > review.revision);
        let scope = self.cluster.selection.scope;
        let later = later.filter(|it| it.ran_in(scope));
        let is_own_run = match Vec::from_iter(later)[..] {
            [_] => true,
            // It may be the second attempt at a revision that had failed.
            [] => history.latest().is_some_and(|latest| !latest.succeeded),
            _ => false,
        };
        !is_own_run || self.next_revision(history).await.is_some()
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
                self.unchecked_plan(self.restore(saved, snapshot).await?, options).await?;
            if plan.snapshot.refusal.is_none() && plan.is_overtaken(review).await {
                let fault = format!("a later run of {} has overtaken {name}", self.installation);
                return Err(Diagnostic::new(fault)
                    .hint("make a new plan, and review that; `kfx history` shows who has run since")
                    .of_kind(ErrorKind::Conflict)
                    .into());
            }
            plan.removals = std::mem::take(&mut plan.removals).within(&review.deletions);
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
