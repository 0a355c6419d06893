//! Brings one object to the state that the config wants.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ManagedFieldsEntry, ObjectMeta};
use serde_json::json;

use super::claims::sparing_claims;
use crate::cluster::api::{Api, Apply, Collection, Fault, Metadata, Reason, View};
use crate::cluster::desired::{Item, controllers};
use crate::cluster::live::adoption::Adoption;
use crate::cluster::live::current::{self, Current};
use crate::cluster::live::seal::Seal;
use crate::cluster::live::{ownership, transition};
use crate::cluster::plan::Step;
use crate::cluster::report::{Action, Trouble};
use crate::cluster::well_known::holds_data;
use crate::cluster::{Installation, Options};
use crate::resource::Node;

#[derive(Clone, Copy)]
pub struct Writer<'a> {
    pub api: &'a Api,
    pub installation: &'a Installation,
    pub options: &'a Options,
}

pub struct Written {
    pub action: Action,
    /// The object's metadata now.
    pub live: ObjectMeta,
    /// Absent if nothing was sent.
    pub seal: Option<Seal>,
}

impl Writer<'_> {
    /// One attempt. It may be repeated after a failure at any point.
    pub async fn write(self, item: &Item, step: Step, to: &Collection) -> Result<Written, Fault> {
        let current = match step {
            Step::Create => None,
            _ => self.read(item, to).await?,
        };
        let Some(current) = current else {
            return self.create(item, to, Action::Created).await;
        };
        if current.metadata.deletion_timestamp.is_some() {
            return Err(Fault::new(Reason::Premature, "its previous self is still being deleted"));
        }
        if let Some(rival) = self.installation.rival(&current.metadata) {
            return Err(Fault::new(
                Reason::Invalid,
                format!("it belongs to the installation {rival}"),
            ));
        }

        let body = controllers::defer(item, &current.body, &current.metadata);
        let is_adopted = self.adopt(item, to, &current.metadata).await?;
        if step == Step::Verify
            && !is_adopted
            && let Ok(after) = self.apply::<Node>(item, to, &body, true).await
            && current.matches(&after)
        {
            return Ok(Written { action: Action::Unchanged, live: current.metadata, seal: None });
        }
        if let Some(entries) = transition::claim_leftovers(&body, &current.body, &current.metadata)
        {
            self.set_managers(item, to, entries, &current.metadata).await?;
        }
        let mut live = match self.apply::<Metadata>(item, to, &body, false).await {
            Err(fault) if self.recreates(item, &fault, &current.metadata) => {
                return self.recreate(item, to, &current.metadata).await;
            }
            Err(fault) => {
                return Err(transition::blame_stored_versions(fault, &body, &current.body));
            }
            Ok(applied) => applied.metadata,
        };
        // An object that had no managers gets one for its old fields only now.
        if self.adopt(item, to, &live).await? {
            live = self.apply::<Metadata>(item, to, &body, false).await?.metadata;
        }
        let is_same = live.resource_version == current.metadata.resource_version;
        let action = if is_same { Action::Unchanged } else { Action::Configured };
        Ok(Written { action, seal: Some(Seal::of(item, &live)), live })
    }

    pub async fn read(self, item: &Item, from: &Collection) -> Result<Option<Current>, Fault> {
        self.api.get(from, &item.identity.name).await?.map(Current::new).transpose()
    }

    /// Forces the apply only over managers that give way.
    pub async fn apply<T: View>(
        self,
        item: &Item,
        to: &Collection,
        body: &Node,
        dry_run: bool,
    ) -> Result<T, Fault> {
        let apply = |force| self.api.apply(to, &item.identity.name, body, Apply { force, dry_run });
        match apply(self.options.force_conflicts).await {
            Err(Fault { reason: Reason::Conflict(managers), .. })
                if managers.iter().all(|m| ownership::gives_way(m)) =>
            {
                apply(true).await
            }
            applied => applied,
        }
    }

    pub fn recreates(self, item: &Item, fault: &Fault, live: &ObjectMeta) -> bool {
        fault.reason == Reason::Immutable && self.options.recreate && !is_precious(item, Some(live))
    }

    async fn create(self, item: &Item, to: &Collection, action: Action) -> Result<Written, Fault> {
        let live = self.apply::<Metadata>(item, to, &item.body, false).await?.metadata;
        Ok(Written { action, seal: Some(Seal::of(item, &live)), live })
    }

    async fn recreate(
        self,
        item: &Item,
        to: &Collection,
        old: &ObjectMeta,
    ) -> Result<Written, Fault> {
        let name = &item.identity.name;
        let propagation = sparing_claims(self.api, &item.identity, old).await?;
        self.api.delete(to, name, old.uid.as_deref(), propagation).await?;
        self.api.until_gone(to, name, old.uid.as_deref(), |_| {}).await?;
        self.create(item, to, Action::Recreated).await
    }

    async fn adopt(self, item: &Item, to: &Collection, live: &ObjectMeta) -> Result<bool, Fault> {
        let Some(adoption) = Adoption::of(item, live, live) else {
            return Ok(false);
        };
        self.set_managers(item, to, adoption.entries(), live).await?;
        Ok(true)
    }

    async fn set_managers(
        self,
        item: &Item,
        to: &Collection,
        entries: Vec<ManagedFieldsEntry>,
        live: &ObjectMeta,
    ) -> Result<(), Fault> {
        let patch = json!({"managedFields": entries, "resourceVersion": live.resource_version});
        self.api.patch_metadata(to, &item.identity.name, patch).await.map(drop)
    }
}

/// The config may mark an object in the very run that would recreate it.
fn is_precious(item: &Item, live: Option<&ObjectMeta>) -> bool {
    let wanted = current::metadata(&item.body);
    holds_data(&item.identity, live) || holds_data(&item.identity, wanted.as_ref())
}

/// Says what to do about `fault`, where there is something.
pub fn explain(item: &Item, live: Option<&ObjectMeta>, fault: Fault) -> Trouble {
    match fault.reason {
        Reason::Immutable if is_precious(item, live) => Trouble::from(fault)
            .hint("it holds data, so kfx never recreates it: restore the old value, or move the data and delete it"),
        Reason::Immutable => Trouble::from(fault).hint("pass --recreate to delete it and create it anew"),
        _ => fault.into(),
    }
}
