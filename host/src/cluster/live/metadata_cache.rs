//! Reads the metadata of many live objects, with one list for each kind and namespace.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::join_all;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use rustc_hash::FxHashMap;

use crate::cluster::api::{Api, ApiError, Collection, Discovery, Filter, Metadata, Reason};
use crate::cluster::well_known::is_crd;
use crate::resource::Identity;

#[derive(Clone)]
pub enum LiveState {
    Present(Box<ObjectMeta>),
    Absent,
    /// An API that fails says nothing about whether its objects exist.
    Unknown(ApiError),
}

#[derive(Clone, Default)]
pub struct MetadataCache(FxHashMap<Identity, LiveState>);

impl MetadataCache {
    /// Looks at those of `objects` that it has not seen yet.
    pub async fn extend(&mut self, api: &Api, discovery: &Discovery, objects: BTreeSet<&Identity>) {
        let mut collections: BTreeMap<Collection, Vec<&Identity>> = BTreeMap::new();
        for object in objects {
            match discovery.preferred(object) {
                _ if self.0.contains_key(object) => {}
                Some(resource) => {
                    collections.entry(resource.holding(object)).or_default().push(object)
                }
                None if discovery.is_silent(&object.group) => {
                    let fault = ApiError::new(
                        Reason::Busy,
                        format!("the API group {} does not answer", object.group),
                    );
                    self.0.insert(object.clone(), LiveState::Unknown(fault));
                }
                None => {}
            }
        }
        // A server may have to decode every schema to list the CRDs, so that list starts first.
        let mut collections = Vec::from_iter(collections);
        collections.sort_by_key(|(_, objects)| !is_crd(objects[0]));
        let lists: Vec<_> =
            collections.iter().map(|(from, objects)| look(api, from, objects)).collect();
        let found = join_all(lists).await.into_iter().flatten();
        self.0.extend(
            collections.iter().flat_map(|(_, objects)| objects).copied().cloned().zip(found),
        );
    }

    pub fn merge(&mut self, newer: Self) {
        self.0.extend(newer.0);
    }

    pub fn live(&self, object: &Identity) -> &LiveState {
        self.0.get(object).unwrap_or(&LiveState::Absent)
    }

    pub fn metadata(&self, object: &Identity) -> Option<&ObjectMeta> {
        match self.live(object) {
            LiveState::Present(metadata) => Some(metadata),
            LiveState::Absent | LiveState::Unknown(_) => None,
        }
    }

    pub fn present(&self) -> impl Iterator<Item = (&Identity, &ObjectMeta)> {
        self.0.keys().filter_map(|object| Some((object, self.metadata(object)?)))
    }
}

impl FromIterator<(Identity, ObjectMeta)> for MetadataCache {
    fn from_iter<I: IntoIterator<Item = (Identity, ObjectMeta)>>(found: I) -> Self {
        Self(
            found
                .into_iter()
                .map(|(object, live)| (object, LiveState::Present(live.into())))
                .collect(),
        )
    }
}

async fn look(api: &Api, from: &Collection, objects: &[&Identity]) -> Vec<LiveState> {
    let live = |found: Option<Metadata>| {
        found.map_or(LiveState::Absent, |found| LiveState::Present(found.metadata.into()))
    };
    let filter = match objects {
        [only] => Filter::Name(&only.name),
        _ => Filter::All,
    };
    match api.list::<Metadata>(from, filter).await {
        Ok(listing) => {
            let named = listing
                .items
                .into_iter()
                .filter_map(|found| Some((found.metadata.name.clone()?, found)));
            let by_name: FxHashMap<_, _> = named.collect();
            objects.iter().map(|object| live(by_name.get(object.name.as_str()).cloned())).collect()
        }
        Err(fault) if fault.reason == Reason::NotFound => vec![LiveState::Absent; objects.len()],
        // A role may allow some objects of a kind, by name.
        Err(fault) if fault.reason == Reason::Forbidden => {
            let gets: Vec<_> = objects.iter().map(|object| api.get(from, &object.name)).collect();
            let replies = join_all(gets).await.into_iter();
            replies.map(|reply| reply.map_or_else(LiveState::Unknown, live)).collect()
        }
        Err(fault) => vec![LiveState::Unknown(fault); objects.len()],
    }
}
