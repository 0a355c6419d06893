//! Decides what happens to the objects that the inventory lists and nobody wants any more.
//!
//! The inventory is only a list of candidates. An object is deleted if the live one also carries
//! this installation's annotation, and the [`Cascade`] finds that nothing is lost with it.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use rustc_hash::FxHashSet;

use super::cascade::{Candidates, Cascade, Decision, Keep};
use crate::cluster::api::Collection;
use crate::cluster::desired::Desired;
use crate::cluster::installation::Selection;
use crate::cluster::inventory::{Inventory, InventoryEntries, InventoryEntry, SCOPES};
use crate::cluster::live::metadata_cache::LiveState;
use crate::cluster::report::{Action, ObjectRef, Outcome, Problem};
use crate::cluster::snapshot::Snapshot;
use crate::diagnostic::Diagnostic;
use crate::resource::{Identity, Until};

#[derive(Clone)]
pub struct Deletion {
    pub object_ref: ObjectRef,
    pub needs: Vec<Identity>,
    pub from: Collection,
    pub live: ObjectMeta,
    pub decision: Decision,
}

/// What a command is about to remove, for the user to agree to.
pub struct PendingDeletions {
    /// How many objects the installation has now.
    pub installed: usize,
    /// How many of them leave it, whether deleted or kept.
    pub dropped: usize,
    pub deleted: usize,
    /// Those of the deleted that hold data.
    pub data: Vec<Identity>,
}

impl PendingDeletions {
    /// Such a run may well have the wrong config.
    pub fn prunes_more_than_half(&self) -> bool {
        2 * self.dropped > self.installed
    }
}

#[derive(Default)]
pub struct Removals {
    pub deletions: Vec<Deletion>,
    /// What is not deleted, and why. An earlier run's kept objects are not mentioned again.
    pub kept: Vec<Outcome>,
    /// The objects that stay in the cluster, and that the inventory now marks as kept.
    kept_in_inventory: Vec<Identity>,
    /// The entries of objects that are gone, or are someone else's.
    forgotten: Vec<Identity>,
    dropped: usize,
    data: Vec<Identity>,
}

impl Removals {
    /// Without `desired`, the installation itself is being deleted.
    pub async fn new(
        unwanted: &InventoryEntries<'_>,
        desired: Option<&Desired>,
        cascade: &Cascade<'_>,
    ) -> Result<Self, Diagnostic> {
        let Cascade { snapshot, metadata_cache, delete_data, .. } = *cascade;
        let is_news = |entry: &InventoryEntry| !entry.is_kept || desired.is_none() || delete_data;
        let mut removals = Self::default();
        let mut ours = Vec::new();
        for (&object, &entry) in unwanted {
            match (metadata_cache.live(object), snapshot.discovery.preferred(object)) {
                (LiveState::Unknown(fault), _) if is_news(entry) => {
                    let reason = format!("cannot tell whether it exists: {fault}");
                    removals.spare(entry.object_ref(object), Action::Failed, reason);
                }
                (LiveState::Unknown(_), _) => {}
                (LiveState::Absent, _) | (_, None) => removals.forgotten.push(object.clone()),
                (LiveState::Present(live), Some(resource)) if cascade.installation.owns(live) => {
                    ours.push((object, entry, &**live, resource));
                }
                (LiveState::Present(_), Some(_)) => {
                    removals.forgotten.push(object.clone());
                    let reason = "it does not belong to this installation";
                    removals.spare(entry.object_ref(object), Action::Kept, reason);
                }
            }
        }

        let needed = desired.map(|desired| needed(desired, snapshot)).unwrap_or_default();
        let candidates = ours.iter().map(|&(object, _, live, _)| (object, live));
        let candidates =
            Candidates::from_iter(candidates.filter(|(object, _)| !needed.contains(object)));
        let recorded = snapshot.store.inventory.entries().map(|(_, object, _)| object);
        let wanted = desired.iter().flat_map(|desired| &desired.items).map(|item| &item.identity);
        let staying = recorded.filter(|object| !unwanted.contains_key(object)).chain(wanted);
        let decisions = cascade.decide(candidates, staying.collect()).await;
        let decisions =
            decisions.map_err(|fault| fault.during("find out what a deletion would take along"))?;

        for (object, entry, live, resource) in ours {
            removals.dropped += usize::from(!entry.is_kept);
            let object_ref = entry.object_ref(object);
            let reason = match decisions.decision(object) {
                _ if needed.contains(object) => "an object of the config depends on it".into(),
                Decision::Keep(Keep::Data) => "it may hold data; --delete-data deletes it".into(),
                Decision::Keep(Keep::InUse(reason)) => reason,
                decision => {
                    let resource =
                        desired.map_or(resource, |desired| desired.serving(object, resource));
                    let (needs, from) = (entry.needs.clone(), resource.holding(object));
                    removals.deletions.push(Deletion {
                        object_ref,
                        needs,
                        from,
                        live: live.clone(),
                        decision,
                    });
                    continue;
                }
            };
            removals.kept_in_inventory.push(object.clone());
            if is_news(entry) {
                removals.spare(object_ref, Action::Kept, reason);
            }
        }
        removals.data = decisions.data;
        Ok(removals)
    }

    fn spare(&mut self, object_ref: ObjectRef, action: Action, reason: impl Into<String>) {
        self.kept.push(Outcome::new(object_ref, action, Some(Problem::new(reason))));
    }

    pub fn deleted(&self) -> impl Iterator<Item = &Identity> {
        self.deletions.iter().map(|deletion| &deletion.object_ref.identity)
    }

    /// Drops each deletion that `agreed` lacks.
    pub fn within<'a>(mut self, agreed: impl IntoIterator<Item = &'a Identity>) -> Self {
        let agreed = FxHashSet::from_iter(agreed);
        self.deletions.retain(|deletion| agreed.contains(&deletion.object_ref.identity));
        self
    }

    /// `more_data` is deleted by the run's updates.
    pub fn pending(
        &self,
        snapshot: &Snapshot,
        selection: &Selection,
        more_data: Vec<Identity>,
    ) -> PendingDeletions {
        let installed = snapshot.store.inventory.entries().filter(|(scope, object, entry)| {
            selection.has_scope(*scope)
                && !entry.is_kept
                && snapshot.metadata_cache.metadata(object).is_some()
        });
        let data = [self.data.clone(), more_data].concat();
        PendingDeletions {
            installed: installed.count(),
            dropped: self.dropped,
            deleted: FxHashSet::from_iter(self.deleted().chain(&data)).len(),
            data,
        }
    }

    /// Brings `inventory` up to date once the deletions have had their `outcomes`.
    pub fn record(&self, outcomes: &[Outcome], inventory: &mut Inventory, selection: &Selection) {
        let deleted = || outcomes.iter().filter(|outcome| outcome.action == Action::Deleted);
        for scope in SCOPES.into_iter().filter(|scope| selection.has_scope(*scope)) {
            let entries = inventory.entries_of_mut(scope);
            for object in
                deleted().map(|outcome| &outcome.object_ref.identity).chain(&self.forgotten)
            {
                entries.remove(object);
            }
            for object in &self.kept_in_inventory {
                entries.entry(object.clone()).and_modify(|entry| entry.is_kept = true);
            }
        }
    }
}

/// What the config's objects wait for. What `--application` leaves out goes on needing all that it did.
fn needed<'a>(desired: &'a Desired, snapshot: &'a Snapshot) -> FxHashSet<&'a Identity> {
    let needs = desired.items.iter().flat_map(|item| &item.needs);
    let awaited = needs.filter(|need| need.until == Until::Ready).map(|need| &need.on);
    let recorded = snapshot.store.inventory.entries();
    let left_out = recorded.filter(|(_, object, _)| desired.leaves_out(object));
    awaited.chain(left_out.flat_map(|(.., entry)| &entry.needs)).collect()
}
