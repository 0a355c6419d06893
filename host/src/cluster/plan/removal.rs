//! Decides the fate of the objects that the inventory lists and nobody wants any more.
//!
//! The inventory is only a list of candidates. An object is deleted if the live one also carries
//! this installation's annotation, and holds no data.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use rustc_hash::FxHashMap;

use super::guard::Guard;
use crate::cluster::api::Collection;
use crate::cluster::desired::Desired;
use crate::cluster::inventory::{Entries, Inventory, SCOPES};
use crate::cluster::live::survey::{Live, Survey};
use crate::cluster::report::{Action, Outcome, Subject, Trouble};
use crate::cluster::session::Snapshot;
use crate::cluster::well_known::holds_data;
use crate::cluster::{Installation, Options, Selection};
use crate::resource::Identity;

pub struct Deletion {
    pub subject: Subject,
    pub needs: Vec<Identity>,
    pub from: Collection,
    pub live: ObjectMeta,
    pub dependents: Dependents,
}

/// What becomes of the objects that a deleted one owns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dependents {
    Go,
    /// They all stay if a volume claim is among them.
    GoUnlessClaims,
    Stay,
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
        options: &Options,
    ) -> Self {
        let guard = Guard::new(&unwanted, desired, snapshot, installation, options);
        let dependents =
            if options.delete_data { Dependents::Go } else { Dependents::GoUnlessClaims };
        let mut removals = Self::default();
        for (object, entry) in unwanted {
            let subject = entry.subject(object);
            let is_news = !entry.is_kept || desired.is_none() || options.delete_data;
            let (live, resource) = match (survey.live(object), snapshot.discovery.preferred(object))
            {
                (Live::Present(live), Some(resource)) => (live, resource),
                (Live::Unknown(fault), _) => {
                    if is_news {
                        let reason = format!("cannot tell whether it exists: {fault}");
                        removals.spare(subject, Action::Failed, reason);
                    }
                    continue;
                }
                (Live::Absent, _) | (_, None) => {
                    removals.forgotten.push(object.clone());
                    continue;
                }
            };
            if !installation.owns(live) {
                removals.forgotten.push(object.clone());
                removals.spare(subject, Action::Kept, "it does not belong to this installation");
                continue;
            }
            removals.dropped += usize::from(!entry.is_kept);
            if let Some(reason) = guard.reason_to_keep(object, live) {
                removals.kept.push(object.clone());
                if is_news {
                    removals.spare(subject, Action::Kept, reason);
                }
                continue;
            }
            let resource = desired.map_or(resource, |desired| desired.serving(object, resource));
            removals.deletions.push(Deletion {
                subject,
                needs: entry.needs.clone(),
                from: resource.holding(object),
                live: ObjectMeta::clone(live),
                dependents,
            });
        }
        removals.orphan_what_stays(survey);
        removals
    }

    fn spare(&mut self, subject: Subject, action: Action, reason: impl Into<String>) {
        self.spared.push(Outcome::new(subject, action, Some(Trouble::new(reason))));
    }

    pub fn loss(&self, snapshot: &Snapshot, selection: &Selection) -> Loss {
        let installed = snapshot.store.inventory.entries().filter(|(share, object, entry)| {
            selection.has_share(*share)
                && !entry.is_kept
                && snapshot.survey.metadata(object).is_some()
        });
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
                && deletion.dependents != Dependents::Stay
            {
                deletion.dependents = Dependents::Stay;
                owners.extend(owner_uids(&deletion.live));
            }
        }
    }
}

fn owner_uids(live: &ObjectMeta) -> impl Iterator<Item = String> {
    live.owner_references.iter().flatten().map(|owner| owner.uid.clone())
}
