//! Decides the fate of the objects that the inventory lists and nobody wants any more.
//!
//! The inventory is only a list of candidates. An object is deleted if the live one also carries
//! this installation's annotation, and holds no data.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::cluster::api::{Collection, Discovery, Propagation, Resource};
use crate::cluster::desired::Desired;
use crate::cluster::inventory::{Entries, Inventory, SCOPES};
use crate::cluster::live::survey::{Live, Survey};
use crate::cluster::report::{Action, Outcome, Subject, Trouble};
use crate::cluster::session::Snapshot;
use crate::cluster::well_known::{holds_data, is_definition, stands_for_namespace};
use crate::cluster::{Installation, Selection};
use crate::resource::{Identity, Until};

pub struct Deletion {
    pub subject: Subject,
    pub needs: Vec<Identity>,
    pub from: Collection,
    pub live: ObjectMeta,
    pub propagation: Propagation,
}

/// What a command is about to remove, for the user to agree to.
pub struct Loss {
    /// How many objects the installation has now.
    pub installed: usize,
    /// How many of them leave it, whether deleted or kept.
    pub dropped: usize,
    pub deleted: usize,
    /// Those of the deleted that hold data.
    pub data: Vec<Identity>,
}

#[derive(Default)]
pub struct Removals {
    pub deletions: Vec<Deletion>,
    /// What is not deleted, and why. An earlier run's kept objects are not mentioned again.
    pub spared: Vec<Outcome>,
    /// The entries that now are of objects kept for their data.
    kept: Vec<Identity>,
    /// The entries of objects that are gone, or are someone else's.
    forgotten: Vec<Identity>,
    dropped: usize,
}

impl Removals {
    /// Without `desired`, the installation itself is being deleted.
    pub fn new(
        unwanted: Entries<'_>,
        desired: Option<&Desired>,
        survey: &Survey,
        snapshot: &Snapshot,
        installation: &Installation,
        delete_data: bool,
    ) -> Self {
        let recorded = snapshot.store.inventory.entries();
        let staying = (recorded
            .map(|(_, object, _)| object)
            .filter(|object| !unwanted.contains_key(object)))
        .chain(desired.iter().flat_map(|desired| &desired.items).map(|item| &item.identity));
        let holders = Holders::of(staying, &snapshot.discovery, installation);
        let needs = desired.iter().flat_map(|desired| &desired.items).flat_map(|item| &item.needs);
        let needed: FxHashSet<_> =
            needs.filter(|need| need.until == Until::Ready).map(|need| &need.on).collect();

        let mut removals = Self::default();
        for (object, entry) in unwanted {
            let subject =
                Subject { identity: object.clone(), application: entry.application.clone() };
            let is_news = !entry.is_kept || desired.is_none() || delete_data;
            match (survey.live(object), snapshot.discovery.preferred(object)) {
                (Live::Unknown(fault), _) if is_news => {
                    removals.spare(
                        subject,
                        Action::Failed,
                        format!("cannot tell whether it exists: {fault}"),
                    );
                }
                (Live::Unknown(_), _) => {}
                (Live::Absent, _) | (_, None) => removals.forgotten.push(object.clone()),
                (Live::Present(live), _) if !installation.owns(live) => {
                    removals.forgotten.push(object.clone());
                    removals.spare(
                        subject,
                        Action::Kept,
                        "it does not belong to this installation",
                    );
                }
                (Live::Present(live), Some(resource)) => {
                    removals.dropped += usize::from(!entry.is_kept);
                    let reason = match holds_data(object, Some(live)) {
                        true if !delete_data => "it may hold data; --delete-data deletes it",
                        true if holders.contains(object) => {
                            "it holds objects that are still wanted"
                        }
                        _ if needed.contains(object) => "an object of the config depends on it",
                        _ => {
                            removals.deletions.push(Deletion {
                                subject,
                                needs: entry.needs.clone(),
                                from: desired
                                    .map_or(resource, |d| d.serving(object, resource))
                                    .holding(object),
                                live: ObjectMeta::clone(live),
                                propagation: Propagation::Background,
                            });
                            continue;
                        }
                    };
                    removals.kept.push(object.clone());
                    if is_news {
                        removals.spare(subject, Action::Kept, reason);
                    }
                }
            }
        }
        removals.orphan_what_stays(survey);
        removals
    }

    fn spare(&mut self, subject: Subject, action: Action, reason: impl Into<String>) {
        self.spared.push(Outcome::new(subject, action, Some(Trouble::new(reason))));
    }

    pub fn loss(&self, inventory: &Inventory, selection: &Selection) -> Loss {
        let installed = inventory
            .entries()
            .filter(|(share, _, entry)| selection.has_share(*share) && !entry.is_kept);
        let data = self.deletions.iter().filter(|d| holds_data(&d.subject.identity, Some(&d.live)));
        Loss {
            installed: installed.count(),
            dropped: self.dropped,
            deleted: self.deletions.len(),
            data: data.map(|deletion| deletion.subject.identity.clone()).collect(),
        }
    }

    /// Brings `inventory` up to date once the deletions have had their `outcomes`.
    pub fn record(&self, outcomes: &[Outcome], inventory: &mut Inventory, selection: &Selection) {
        let deleted = || outcomes.iter().filter(|outcome| outcome.action == Action::Deleted);
        for scope in SCOPES.into_iter().filter(|scope| selection.has_share(*scope)) {
            let share = inventory.share_mut(scope);
            for object in deleted().map(|outcome| &outcome.subject.identity).chain(&self.forgotten)
            {
                share.remove(object);
            }
            for object in &self.kept {
                share.entry(object.clone()).and_modify(|entry| entry.is_kept = true);
            }
        }
    }

    /// The garbage collector would take an object that stays along with its owner, or its owner's.
    fn orphan_what_stays(&mut self, survey: &Survey) {
        let uid = |deletion: &Deletion| deletion.live.uid.clone();
        let places: FxHashMap<_, _> = self.deletions.iter().map(uid).zip(0..).collect();
        let staying = survey.present().filter(|(_, live)| !places.contains_key(&live.uid));
        let mut owners: Vec<_> = staying.flat_map(|(_, live)| owner_uids(live)).collect();
        while let Some(owner) = owners.pop() {
            if let Some(deletion) =
                places.get(&Some(owner)).map(|&place: &usize| &mut self.deletions[place])
                && deletion.propagation != Propagation::Orphan
            {
                deletion.propagation = Propagation::Orphan;
                owners.extend(owner_uids(&deletion.live));
            }
        }
    }
}

fn owner_uids(live: &ObjectMeta) -> impl Iterator<Item = String> {
    live.owner_references.iter().flatten().map(|owner| owner.uid.clone())
}

/// The Namespaces and CRDs whose deletion would take objects that stay.
#[derive(Default)]
struct Holders {
    namespaces: FxHashSet<String>,
    definitions: FxHashSet<String>,
}

impl Holders {
    fn of<'a>(
        staying: impl Iterator<Item = &'a Identity>,
        discovery: &Discovery,
        installation: &Installation,
    ) -> Self {
        let mut holders = Self::default();
        for object in staying {
            // Its entry is in the installation's namespace.
            let namespaces = object.namespace.iter().chain([&installation.namespace]);
            holders.namespaces.extend(namespaces.map(ToString::to_string));
            holders.definitions.extend(discovery.preferred(object).map(Resource::qualified));
        }
        holders
    }

    fn contains(&self, object: &Identity) -> bool {
        let name = object.name.as_str();
        stands_for_namespace(object) && self.namespaces.contains(name)
            || is_definition(object) && self.definitions.contains(name)
    }
}
