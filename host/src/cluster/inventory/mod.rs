//! What an installation has put in the cluster, or was about to.
//!
//! An object is recorded before it is created and forgotten after it is deleted, so a run that is
//! killed leaves no orphan. The inventory may therefore list what does not exist.

mod format;
mod store;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::installation::Selection;
use super::live::fingerprint::Fingerprint;
use super::report::ObjectRef;
use crate::resource::hook::Operation;
use crate::resource::{Identity, Scope, Text};
pub use store::Store;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct InventoryEntry {
    pub application: Option<Text>,
    /// The objects that must outlive this one.
    pub needs: Vec<Identity>,
    /// How kfx left the object. Absent while a change to it is under way.
    pub fingerprint: Option<Fingerprint>,
    /// No longer wanted, and left in place for the data that it holds.
    pub is_kept: bool,
    /// A Secret whose content a transformer made, and reads back on each run.
    pub is_generated: bool,
}

impl InventoryEntry {
    pub fn object_ref(&self, object: &Identity) -> ObjectRef {
        ObjectRef { identity: object.clone(), application: self.application.clone() }
    }
}

/// The entries that one scope's runs write.
pub type ScopeEntries = BTreeMap<Identity, InventoryEntry>;
pub type InventoryEntries<'a> = BTreeMap<&'a Identity, &'a InventoryEntry>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inventory {
    cluster: ScopeEntries,
    namespaced: ScopeEntries,
    releases: BTreeMap<Scope, Releases>,
}

/// The applications that have hooks, by name. Objects of no application are under the empty name.
pub type Releases = BTreeMap<Text, Option<HookProgress>>;

/// How far a release has got with an operation that is not finished.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HookProgress {
    pub operation: Operation,
    /// Each hook that has succeeded as `EVENT OBJECT`, and each event that is over as `EVENT`.
    pub finished: BTreeSet<String>,
    /// The Job or Pod that is being awaited.
    pub started: Option<String>,
    /// Of the release's objects and hooks. Its Secrets are left out, so that they cannot be guessed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
}

pub const SCOPES: [Scope; 2] = [Scope::Cluster, Scope::Namespaced];

impl Inventory {
    pub fn entries_of(&self, scope: Scope) -> &ScopeEntries {
        match scope {
            Scope::Cluster => &self.cluster,
            Scope::Namespaced => &self.namespaced,
        }
    }

    pub fn entries_of_mut(&mut self, scope: Scope) -> &mut ScopeEntries {
        match scope {
            Scope::Cluster => &mut self.cluster,
            Scope::Namespaced => &mut self.namespaced,
        }
    }

    pub fn releases(&self, scope: Scope) -> &Releases {
        const NONE: &Releases = &Releases::new();
        self.releases.get(&scope).unwrap_or(NONE)
    }

    pub fn set_releases(&mut self, scope: Scope, releases: Releases) {
        self.releases.insert(scope, releases);
        self.releases.retain(|_, releases| !releases.is_empty());
    }

    pub fn set_release(&mut self, scope: Scope, name: &Text, progress: Option<HookProgress>) {
        self.releases.entry(scope).or_default().insert(name.clone(), progress);
    }

    pub fn forget_release(&mut self, scope: Scope, name: &str) {
        self.releases.entry(scope).or_default().remove(name);
        self.releases.retain(|_, releases| !releases.is_empty());
    }

    pub fn has_releases(&self) -> bool {
        !self.releases.is_empty()
    }

    pub fn get(&self, object: &Identity) -> Option<&InventoryEntry> {
        self.namespaced.get(object).or_else(|| self.cluster.get(object))
    }

    pub fn entries(&self) -> impl Iterator<Item = (Scope, &Identity, &InventoryEntry)> {
        SCOPES.into_iter().flat_map(|scope| {
            let entries = self.entries_of(scope).iter();
            entries.map(move |(identity, entry)| (scope, identity, entry))
        })
    }

    pub fn selected<'a>(&'a self, selection: &Selection) -> InventoryEntries<'a> {
        let entries = self.entries();
        entries
            .filter(|(scope, _, entry)| selection.has(*scope, entry.application.as_deref()))
            .map(|(_, identity, entry)| (identity, entry))
            .collect()
    }

    /// Notes that the config now has `moved` in another application.
    pub fn reassign(&mut self, moved: &ObjectRef, selection: &Selection) {
        for scope in SCOPES.into_iter().filter(|scope| selection.has_scope(*scope)) {
            if let Some(entry) = self.entries_of_mut(scope).get_mut(&moved.identity) {
                entry.application = moved.application.clone();
            }
        }
    }

    /// Of what has been applied in `scope`, or in both. It shows a run even if that kept no history.
    pub fn digest(&self, scope: Option<Scope>) -> String {
        let entries = self.entries().filter(|(own, ..)| scope.is_none_or(|scope| scope == *own));
        let applied = Vec::from_iter(entries.map(|(_, object, entry)| {
            (object, entry.is_kept, entry.fingerprint.as_ref().map(|it| &it.content))
        }));
        hex::encode(&Sha256::digest(serde_json::to_vec(&applied).unwrap_or_default())[..16])
    }

    pub fn is_empty(&self) -> bool {
        self.entries().next().is_none() && !self.has_releases()
    }
}
