//! The one answer to "what would go with this?", for pruning, `delete` and `--recreate`.
//!
//! Listing every kind to find an object's dependents would take too long. So this starts from what
//! must stay, and climbs to whatever would take it along: its owners and theirs, its Namespace, and
//! its CRD.

mod data;
mod graph;
mod installations;

use std::fmt;

use futures::future::join_all;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use rustc_hash::{FxHashMap, FxHashSet};

use self::graph::{Graph, Link};
use crate::cluster::api::{Api, ApiError};
use crate::cluster::installation::Installation;
use crate::cluster::live::metadata_cache::MetadataCache;
use crate::cluster::live::stateful_set::{deletes_claims, is_stateful_set};
use crate::cluster::snapshot::Snapshot;
use crate::cluster::well_known::{holds_data, is_claim};
use crate::resource::{Identity, Node, is_custom_group};

const A_CLAIM: &str = "a volume claim";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decision {
    /// It is deleted with its dependents.
    Delete,
    /// It is deleted without its dependents, for the sake of this one.
    Orphan(String),
    Keep(Keep),
}

/// Why an object is not deleted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Keep {
    /// `--delete-data` would delete it.
    Data,
    /// Something that stays would lose it, as this says.
    InUse(String),
}

impl fmt::Display for Keep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Data => "it holds data",
            Self::InUse(reason) => reason,
        })
    }
}

/// The objects that a command would like to delete.
pub type Candidates<'a> = FxHashMap<&'a Identity, &'a ObjectMeta>;

pub struct Cascade<'a> {
    pub api: &'a Api,
    pub installation: &'a Installation,
    pub snapshot: &'a Snapshot,
    pub metadata_cache: &'a MetadataCache,
    pub delete_data: bool,
}

#[derive(Default)]
pub struct Decisions {
    /// Of each candidate that is not simply deleted.
    decisions: FxHashMap<Identity, Decision>,
    /// What is deleted and holds data, directly or with its owner.
    pub data: Vec<Identity>,
}

impl Decisions {
    pub fn decision(&self, object: &Identity) -> Decision {
        self.decisions.get(object).cloned().unwrap_or(Decision::Delete)
    }

    fn is_kept(&self, object: &Identity) -> bool {
        matches!(self.decisions.get(object), Some(Decision::Keep(_)))
    }

    fn spare(&mut self, object: &Identity, decision: Decision) {
        if !self.is_kept(object) {
            self.decisions.insert(object.clone(), decision);
        }
    }
}

impl Cascade<'_> {
    /// `wanted` are objects that stay, besides all others that the metadata cache has.
    pub async fn decide(
        &self,
        mut candidates: Candidates<'_>,
        wanted: Vec<&Identity>,
    ) -> Result<Decisions, ApiError> {
        let Self {
            api, installation, snapshot: Snapshot { discovery, .. }, metadata_cache, ..
        } = *self;
        let mut decisions = Decisions::default();
        if !self.delete_data {
            for (object, _) in candidates.extract_if(|object, live| self.is_data(object, live)) {
                decisions.spare(object, Decision::Keep(Keep::Data));
            }
        }
        if candidates.is_empty() {
            return Ok(decisions);
        }
        let (used, owned_data) = tokio::try_join!(
            installations::in_use(api, installation, discovery, &candidates),
            data::near(api, discovery, &candidates),
        )?;
        let data = Vec::from_iter(owned_data.present().map(|(object, _)| object.clone()));
        let graph = Graph::read(api, discovery, metadata_cache, owned_data, &candidates).await;
        let mut guard =
            Guard { graph: &graph, candidates: &candidates, decisions, seen: FxHashSet::default() };

        if !self.delete_data {
            data.iter().for_each(|object| guard.protect(object, &Keep::Data));
            for set in self.sets_that_delete_claims(&candidates).await {
                guard.decisions.spare(set, Decision::Orphan(A_CLAIM.into()));
            }
        }
        for (object, user) in &used {
            guard.protect(object, &Keep::InUse(format!("the installation {user} uses it")));
        }
        let still_wanted = Keep::InUse("it holds objects that are still wanted".into());
        let staying =
            wanted.iter().copied().chain(metadata_cache.present().map(|(object, _)| object));
        for object in staying.filter(|object| !candidates.contains_key(object)) {
            guard.protect(object, &still_wanted);
        }
        if !wanted.is_empty() || candidates.keys().any(|object| guard.decisions.is_kept(object)) {
            guard.protect(&installation.inventory(), &Keep::InUse("it holds the inventory".into()));
        }

        let decisions = guard.decisions;
        Ok(Decisions { data: self.lost_data(&candidates, data, &graph, &decisions), ..decisions })
    }

    /// `owned` is the data that has an owner.
    fn lost_data(
        &self,
        candidates: &Candidates<'_>,
        mut owned: Vec<Identity>,
        graph: &Graph<'_>,
        decisions: &Decisions,
    ) -> Vec<Identity> {
        let cascades = |object: &Identity| {
            candidates.contains_key(object) && decisions.decision(object) == Decision::Delete
        };
        owned.retain(|object| {
            !candidates.contains_key(object) && graph.all_owners(object).iter().any(cascades)
        });
        let own = candidates
            .iter()
            .filter(|(object, live)| !decisions.is_kept(object) && self.is_data(object, live));
        let mut lost = Vec::from_iter(own.map(|(&object, _)| object.clone()).chain(owned));
        lost.sort();
        lost
    }

    fn is_data(&self, object: &Identity, live: &ObjectMeta) -> bool {
        holds_data(object, Some(live))
            || data::is_generated_key(object, live, &self.snapshot.store.inventory)
    }

    /// Under `whenDeleted: Delete`, a StatefulSet may come to own a claim at any moment.
    async fn sets_that_delete_claims<'a>(&self, candidates: &Candidates<'a>) -> Vec<&'a Identity> {
        let sets = candidates.keys().copied().filter(|object| is_stateful_set(object));
        let found = join_all(sets.map(async |set| {
            let from = self.snapshot.discovery.preferred(set)?.holding(set);
            let live = self.api.get::<Node>(&from, &set.name).await.ok()??;
            deletes_claims(&live, "whenDeleted").then_some(set)
        }));
        found.await.into_iter().flatten().collect()
    }
}

struct Guard<'a> {
    graph: &'a Graph<'a>,
    candidates: &'a Candidates<'a>,
    decisions: Decisions,
    /// The objects whose parents have been dealt with.
    seen: FxHashSet<Identity>,
}

impl Guard<'_> {
    /// Spares `protected`, and each candidate that would take it along.
    fn protect(&mut self, protected: &Identity, reason: &Keep) {
        if self.candidates.contains_key(protected) {
            self.decisions.spare(protected, Decision::Keep(reason.clone()));
        }
        let mut pending = vec![protected.clone()];
        while let Some(object) = pending.pop() {
            if !self.seen.insert(object.clone()) {
                continue;
            }
            for (parent, link) in self.graph.parents(&object) {
                if let Some(live) = self.candidates.get(&parent) {
                    // An operator gets to clean up, whatever the garbage collector is told.
                    let is_finalized = link == Link::Owns
                        && *reason == Keep::Data
                        && awaits_operator(&parent, live);
                    let decision = match protected {
                        _ if link == Link::Contains || is_finalized => {
                            Decision::Keep(reason.clone())
                        }
                        claim if is_claim(claim) => Decision::Orphan(A_CLAIM.into()),
                        other => Decision::Orphan(other.to_string()),
                    };
                    self.decisions.spare(&parent, decision);
                }
                pending.push(parent);
            }
        }
    }
}

fn awaits_operator(object: &Identity, live: &ObjectMeta) -> bool {
    is_custom_group(&object.group) && live.finalizers.iter().flatten().next().is_some()
}
