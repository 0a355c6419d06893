//! Brings one object to the state that the config wants.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ManagedFieldsEntry, ObjectMeta};
use serde_json::json;

use super::probe::operations;
use super::update::Update;
use crate::cluster::ApplyOptions;
use crate::cluster::api::is_deprecation_of;
use crate::cluster::api::{Api, ApiError, Apply, Collection, Metadata, PATCH_MANAGER, Reason};
use crate::cluster::desired::{Item, controllers};
use crate::cluster::installation::Installation;
use crate::cluster::live::adoption::Adoption;
use crate::cluster::live::current::Current;
use crate::cluster::live::fingerprint::Fingerprint;
use crate::cluster::live::{helm, managers, versions};
use crate::cluster::plan::{Plan, PlannedAction};
use crate::cluster::report::{Action, ObjectRef};
use crate::cluster::snapshot::Snapshot;
use crate::diagnostic::Diagnostic;
use crate::resource::Node;

#[derive(Clone, Copy)]
pub struct Writer<'a> {
    pub api: &'a Api,
    pub installation: &'a Installation,
    pub options: &'a ApplyOptions,
    pub plan: &'a Plan,
    pub snapshot: &'a Snapshot,
}

pub struct Written {
    pub action: Action,
    /// The object's metadata now.
    pub live: ObjectMeta,
    pub fingerprint: Fingerprint,
    /// False if the object turned out to need nothing.
    pub was_sent: bool,
    /// The unwanted objects that were deleted early, to make way for it.
    pub displaced: Vec<ObjectRef>,
}

impl Written {
    /// `stored` is what the server has made of `body`.
    fn new(action: Action, item: &Item, body: &Node, stored: Current) -> Self {
        let fingerprint = Fingerprint::of_answer(item, body, &stored);
        Self { action, live: stored.metadata, fingerprint, was_sent: true, displaced: Vec::new() }
    }
}

impl Writer<'_> {
    /// One attempt. It may be repeated after a failure at any point.
    pub async fn write(
        self,
        item: &Item,
        planned: PlannedAction,
        to: &Collection,
    ) -> Result<Written, ApiError> {
        self.plan.scale_downs.check(&item.identity, self.options)?;
        let current = match planned {
            PlannedAction::Create => None,
            _ => self.read(item, to).await?,
        };
        let Some(mut current) = current else {
            return self.create(item, to, &item.body, Action::Created).await;
        };
        if current.metadata.deletion_timestamp.is_some() {
            return Err(ApiError::new(
                Reason::NotReady,
                "its previous self is still being deleted",
            ));
        }
        if let Some(other_owner) = self.installation.other_owner(&current.metadata) {
            let fault = format!("it belongs to the installation {other_owner}");
            return Err(ApiError::new(Reason::Invalid, fault));
        }

        let is_adopted = self.adopt(item, to, &mut current).await?;
        let update = match self.rehearse_update(item, planned, to, &current).await {
            Ok(update) => update,
            Err(fault) if fault.reason == Reason::NoDryRun => {
                Update::unchecked(controllers::defer(item, &current.body, &current.metadata))
            }
            Err(fault) => return Box::pin(self.recreate(item, to, &current, fault)).await,
        };
        if planned == PlannedAction::Verify
            && !(is_adopted || update.has_lost_fields)
            && current.matches(&update.after)
        {
            let written = Written::new(Action::Unchanged, item, &update.body, current);
            return Ok(Written { was_sent: false, ..written });
        }
        self.update(item, to, &current, &update).await
    }

    async fn update(
        self,
        item: &Item,
        to: &Collection,
        current: &Current,
        update: &Update,
    ) -> Result<Written, ApiError> {
        if update.needs_conversion
            && let Some(entries) = versions::in_version_of(&update.body, &current.metadata)
        {
            self.set_managers(item, to, entries, &current.metadata).await?;
            return Err(ApiError::new(Reason::Stale, "its fields are moving to the new version"));
        }
        if let Some(target) = &update.patch {
            self.patch(item, to, current, target).await?;
            for path in &update.exclusive_fields {
                let removed = format!("removed {path}, which clashed with the config");
                Diagnostic::new(self.api.redact(removed))
                    .prefixed(&item.identity.to_string())
                    .warn(&self.api.warnings);
            }
        }
        let after_change =
            |fault| ApiError { follows_a_change: !current.matches(&update.after), ..fault };
        let applied = self.apply(item, to, &update.body, false).await;
        let mut stored = applied.map_err(after_change)?;
        if update.patch.is_some() {
            self.forget_patch(item, to, &mut stored).await;
        }
        // An object that had no managers gets one for its old fields only now.
        if self.adopt(item, to, &mut stored).await.map_err(after_change)? {
            stored = self.apply(item, to, &update.body, false).await.map_err(after_change)?;
        }
        // A controller may have written in between, and a dry run is not always to be had.
        let is_same = current.matches(&update.after) || current.matches(&stored.body);
        let action = if is_same { Action::Unchanged } else { Action::Configured };
        Ok(Written::new(action, item, &update.body, stored))
    }

    pub async fn read(self, item: &Item, from: &Collection) -> Result<Option<Current>, ApiError> {
        self.api.get(from, &item.identity.name).await?.map(Current::new).transpose()
    }

    /// Forces the apply only over managers that give way.
    pub async fn apply(
        self,
        item: &Item,
        to: &Collection,
        body: &Node,
        dry_run: bool,
    ) -> Result<Current, ApiError> {
        let apply = |force| self.api.apply(to, &item.identity.name, body, Apply { force, dry_run });
        let live = self.plan.metadata_cache.metadata(&item.identity);
        let is_from_helm = live.is_some_and(|live| helm::is_same_release(item, live));
        let gives_way =
            |name: &String| managers::gives_way(name) || is_from_helm && helm::is_manager(name);
        let (stored, warnings) = match apply(self.options.force_conflicts).await {
            Err(ApiError { reason: Reason::FieldManagerConflict(managers), .. })
                if managers.iter().all(gives_way) =>
            {
                apply(true).await
            }
            applied => applied,
        }?;
        warnings.into_iter().for_each(|warning| self.warn(item, warning));
        Current::new(stored)
    }

    /// That an API is deprecated is said once, and not for each of its objects.
    fn warn(self, item: &Item, warning: String) {
        let Item { version, identity, .. } = item;
        let is_about_api = is_deprecation_of(&warning, version, &identity.kind);
        let mut alike = self.plan.desired.items.iter().filter(|other| {
            (&other.group, &other.version, &other.identity.kind)
                == (&item.group, version, &identity.kind)
        });
        let first = alike.next().filter(|_| is_about_api).unwrap_or(item);
        let objects = match if is_about_api { alike.count() } else { 0 } {
            0 => first.identity.to_string(),
            more => format!("{} and {more} more", first.identity),
        };
        Diagnostic::new(warning).prefixed(&objects).at(first.origin).warn(&self.api.warnings);
    }

    pub(super) async fn create(
        self,
        item: &Item,
        to: &Collection,
        body: &Node,
        action: Action,
    ) -> Result<Written, ApiError> {
        Ok(Written::new(action, item, body, self.apply(item, to, body, false).await?))
    }

    async fn patch(
        self,
        item: &Item,
        to: &Collection,
        current: &Current,
        target: &Node,
    ) -> Result<(), ApiError> {
        let mut operations = operations(&current.body, target);
        // The server then refuses the patch as stale if the object has changed since it was read.
        let version = &current.metadata.resource_version;
        operations
            .push(json!({"op": "add", "path": "/metadata/resourceVersion", "value": version}));
        self.api.json_patch::<Metadata>(to, &item.identity.name, &operations, false).await.map(drop)
    }

    /// Left with the patch's manager, a field would stay when the config drops it. If this fails,
    /// adoption takes those fields.
    async fn forget_patch(self, item: &Item, to: &Collection, stored: &mut Current) {
        let is_patch = |entry| managers::manager(entry) == PATCH_MANAGER;
        let Some(place) = managers::entries(&stored.metadata).position(is_patch) else { return };
        let operations = managers::removal_patch(place, PATCH_MANAGER, "");
        let patched = self.api.json_patch(to, &item.identity.name, &operations, false).await;
        if let Ok(patched) = patched.and_then(Current::new) {
            *stored = patched;
        }
    }

    async fn adopt(
        self,
        item: &Item,
        to: &Collection,
        live: &mut Current,
    ) -> Result<bool, ApiError> {
        let Some(adoption) = Adoption::of(item, &live.metadata, &live.metadata) else {
            return Ok(false);
        };
        live.metadata = self.set_managers(item, to, adoption.entries(), &live.metadata).await?;
        Ok(true)
    }

    async fn set_managers(
        self,
        item: &Item,
        to: &Collection,
        entries: Vec<ManagedFieldsEntry>,
        live: &ObjectMeta,
    ) -> Result<ObjectMeta, ApiError> {
        let patch = json!({"managedFields": entries, "resourceVersion": live.resource_version});
        Ok(self.api.patch_metadata(to, &item.identity.name, patch).await?.metadata)
    }
}
