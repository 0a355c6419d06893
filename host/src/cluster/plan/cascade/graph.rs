//! What would take an object along if it were deleted.

use std::collections::BTreeSet;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Candidates;
use crate::cluster::api::{Api, Discovery};
use crate::cluster::live::metadata_cache::{LiveState, MetadataCache};
use crate::cluster::well_known::{
    account_of_token, crd_of, is_claim, is_marked, is_namespace, namespace, stands_for_namespace,
};
use crate::resource::{Identity, Scope, is_custom_group, split_api_version};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Link {
    /// By an owner reference, which the garbage collector can be told to ignore.
    Owns,
    /// The user may not read some owner, which this may own in turn.
    MayOwn,
    /// As a Namespace holds its objects, a CRD its resources, a Profile its Namespace, and an
    /// account its tokens.
    Contains,
}

pub struct Graph<'a> {
    discovery: &'a Discovery,
    objects: MetadataCache,
    /// Of the candidates for deletion, the Profiles by name and all custom resources.
    profiles: FxHashMap<&'a str, &'a Identity>,
    custom: Vec<&'a Identity>,
}

impl<'a> Graph<'a> {
    /// Reads the owners of what `known` and `data` have, and then theirs, to any depth.
    pub async fn read(
        api: &Api,
        discovery: &'a Discovery,
        known: &MetadataCache,
        data: MetadataCache,
        candidates: &Candidates<'a>,
    ) -> Self {
        let candidates = || candidates.keys().copied();
        let profiles =
            candidates().filter(|object| stands_for_namespace(object) && !is_namespace(object));
        let mut graph = Self {
            discovery,
            objects: known.clone(),
            profiles: profiles.map(|profile| (profile.name.as_str(), profile)).collect(),
            custom: candidates().filter(|object| is_custom_group(&object.group)).collect(),
        };
        graph.objects.merge(data);
        let mut newest =
            BTreeSet::from_iter(graph.objects.present().map(|(object, _)| object.clone()));
        let mut seen = newest.clone();
        while !newest.is_empty() {
            let owners = newest.iter().flat_map(|object| graph.references(object));
            newest =
                owners.map(|(owner, _)| owner).filter(|owner| seen.insert(owner.clone())).collect();
            graph.objects.extend(api, discovery, newest.iter().collect()).await;
        }
        graph
    }

    pub fn parents(&self, object: &Identity) -> Vec<(Identity, Link)> {
        let crd = self.discovery.preferred(object).map(crd_of);
        let profile = self.profiles.get(object.name.as_str()).filter(|_| is_namespace(object));
        let containers = (object.namespace.as_deref().map(namespace).into_iter())
            .chain(crd.filter(|_| is_custom_group(&object.group)))
            .chain(profile.map(|&profile| profile.clone()))
            .chain(self.objects.metadata(object).and_then(|live| account_of_token(object, live)));
        let mut parents = Vec::from_iter(containers.map(|container| (container, Link::Contains)));
        for (owner, reference) in self.references(object) {
            match self.objects.live(&owner) {
                LiveState::Present(live) if live.uid.as_ref() == Some(&reference.uid) => {
                    parents.push((owner, Link::Owns));
                }
                LiveState::Unknown(_) => {
                    let is_near = |other: &&&Identity| {
                        other.namespace.is_none() || other.namespace == owner.namespace
                    };
                    let suspects = self.custom.iter().filter(is_near);
                    parents.extend(suspects.map(|&other| (other.clone(), Link::MayOwn)));
                }
                LiveState::Present(_) | LiveState::Absent => {}
            }
        }
        parents
    }

    pub fn all_owners(&self, object: &Identity) -> FxHashSet<Identity> {
        let (mut found, mut pending) = (FxHashSet::default(), vec![object.clone()]);
        while let Some(object) = pending.pop() {
            let owners = self.parents(&object).into_iter().filter(|(_, link)| *link == Link::Owns);
            pending
                .extend(owners.map(|(owner, _)| owner).filter(|owner| found.insert(owner.clone())));
        }
        found
    }

    fn references(&self, object: &Identity) -> Vec<(Identity, &OwnerReference)> {
        let Some(live) = self.objects.metadata(object) else { return Vec::new() };
        // An ephemeral volume is called `POD-VOLUME`, and one that is being scaled away `TEMPLATE-POD`.
        let goes_with_pod = |owner: &OwnerReference| {
            let (claim, pod) = (&object.name, &owner.name);
            (owner.kind == "Pod" && is_claim(object) && !is_marked(live))
                && (claim.starts_with(&format!("{pod}-")) || claim.ends_with(&format!("-{pod}")))
        };
        let lasting = live.owner_references.iter().flatten().filter(|to| !goes_with_pod(to));
        lasting.map(|reference| (self.owner(object, reference), reference)).collect()
    }

    fn owner(&self, dependent: &Identity, reference: &OwnerReference) -> Identity {
        let (group, kind) = (split_api_version(&reference.api_version).0, reference.kind.as_str());
        let served = self.discovery.versions(group, kind).first();
        let is_global = served.is_some_and(|resource| resource.scope == Scope::Cluster);
        let namespace = dependent.namespace.clone().filter(|_| !is_global);
        Identity {
            group: group.into(),
            kind: kind.into(),
            namespace,
            name: reference.name.as_str().into(),
        }
    }
}
