//! `status`: how each object in the inventory is doing. It needs none of the config's sources.

use anyhow::Result;
use serde::Serialize;

use super::few_at_once;
use crate::cluster::Cluster;
use crate::cluster::diagnosis::Diagnosis;
use crate::cluster::installation::Installation;
use crate::cluster::inventory::InventoryEntry;
use crate::cluster::live::metadata_cache::LiveState;
use crate::cluster::live::readiness::{Readiness, assess, is_inert};
use crate::cluster::report::ObjectRef;
use crate::cluster::snapshot::{Access, Snapshot};
use crate::cluster::well_known::is_crd;
use crate::diagnostic::Diagnostic;
use crate::resource::{Identity, Node, Redactor, Until, secret};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Ready,
    Progressing,
    Failed,
    Missing,
    Unknown,
    /// No longer wanted, and left in place for its data.
    Kept,
}

#[derive(Serialize)]
pub struct ObjectStatus {
    #[serde(flatten)]
    pub object_ref: ObjectRef,
    pub health: Health,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diagnosis: Option<Diagnosis>,
}

#[derive(Serialize)]
pub struct Status {
    pub installation: Installation,
    pub ready: bool,
    pub objects: Vec<ObjectStatus>,
}

impl Cluster {
    pub(crate) async fn status(&self) -> Result<Status> {
        self.cancellation.run(self.read_status()).await
    }

    async fn read_status(&self) -> Result<Status> {
        let snapshot = &self.snapshot(Access::Read).await?;
        if snapshot.store.inventory.is_empty() {
            return Err(self.not_installed().into());
        }
        let mut entries = self.recorded(snapshot)?;
        entries.retain(|object, entry| {
            !entry.is_kept || snapshot.metadata_cache.metadata(object).is_some()
        });
        let objects = entries.into_iter().map(async |(object, entry)| {
            let (health, message) = self.examine(object, entry, snapshot).await;
            ObjectStatus { object_ref: entry.object_ref(object), health, message, diagnosis: None }
        });
        let mut objects = few_at_once(objects).await;
        self.diagnose(&mut objects, snapshot).await;
        let mut wanted = objects.iter().filter(|object| object.health != Health::Kept).peekable();
        let ready = wanted.peek().is_some() && wanted.all(|object| object.health == Health::Ready);
        Ok(Status { installation: self.installation.clone(), ready, objects })
    }

    pub(super) fn not_installed(&self) -> Diagnostic {
        Diagnostic::new(format!("the cluster has no installation {}", self.installation))
            .hint("check the name, the namespace and the context; `kfx run` installs it")
    }

    async fn diagnose(&self, objects: &mut [ObjectStatus], snapshot: &Snapshot) {
        let is_unready =
            |it: &&mut ObjectStatus| matches!(it.health, Health::Progressing | Health::Failed);
        let unready = Vec::from_iter(objects.iter_mut().filter(is_unready));
        if unready.is_empty() {
            return;
        }
        // A log may quote a Secret. With no config, only the history tells their values.
        let latest = self.latest_revision(snapshot).await;
        let may_show_logs = latest.is_some();
        let bodies = latest.iter().flat_map(|it| &it.objects).map(|it| &it.body);
        self.api.conceal(Redactor::new(bodies.filter(|body| secret::is_secret(body))));
        few_at_once(unready.into_iter().map(async |object| {
            let diagnosis =
                Diagnosis::of(&self.api, &snapshot.discovery, &object.object_ref.identity);
            object.diagnosis = diagnosis
                .await
                .map(|found| Diagnosis { log: found.log.filter(|_| may_show_logs), ..found });
        }))
        .await;
    }

    async fn examine(
        &self,
        object: &Identity,
        entry: &InventoryEntry,
        snapshot: &Snapshot,
    ) -> (Health, Option<String>) {
        let (live, resource) =
            match (snapshot.metadata_cache.live(object), snapshot.discovery.preferred(object)) {
                _ if entry.is_kept => return (Health::Kept, None),
                (LiveState::Unknown(fault), _) => {
                    return (Health::Unknown, Some(fault.to_string()));
                }
                (LiveState::Absent, _) | (_, None) => return (Health::Missing, None),
                (LiveState::Present(live), Some(resource)) => (live, resource),
            };
        let is_established = is_crd(object) && snapshot.discovery.serves_crd(&object.name);
        // As in a run: a claim may bind only when a pod mounts it, and a CronJob has none yet.
        let mut users =
            snapshot.store.inventory.entries().filter(|(_, user, _)| !user.is("batch", "CronJob"));
        let is_idle_claim = object.is("", "PersistentVolumeClaim")
            && !users.any(|(.., user)| user.needs.contains(object));
        if live.deletion_timestamp.is_none()
            && (is_inert(object) || is_established || is_idle_claim)
        {
            return (Health::Ready, None);
        }
        match self.api.get::<Node>(&resource.holding(object), &object.name).await {
            Err(fault) => (Health::Unknown, Some(fault.message)),
            Ok(None) => (Health::Missing, None),
            Ok(live) => match assess(object, live.as_ref(), &Until::Ready) {
                Readiness::Ready => (Health::Ready, None),
                Readiness::Pending(why) => (Health::Progressing, Some(why)),
                Readiness::Failed(why) => (Health::Failed, Some(why)),
            },
        }
    }
}
