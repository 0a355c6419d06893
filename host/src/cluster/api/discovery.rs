//! Which kinds the server serves.
//!
//! Discovery fails in parts. The kinds of a group that does not answer, such as a dead
//! APIService's, are unknown rather than absent, and the other groups stay usable.

use futures::future::join_all;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResource;
use kube::client::{APIGroupDiscovery, APIResourceDiscovery};
use kube::core::discovery::v2::ACCEPT_AGGREGATED_DISCOVERY_V2;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use super::resource::version_path;
use super::transport::{Call, JSON};
use super::{Api, ApiError, Reason, Resource};
use crate::resource::{Identity, Scope, Text};

#[derive(Clone, Default)]
pub struct Discovery {
    /// By group and kind, with the preferred version first.
    kinds: FxHashMap<(Text, Text), Vec<Resource>>,
    /// Each resource as `plural.group`.
    crds: FxHashSet<String>,
    silent_groups: FxHashSet<Text>,
}

/// `/api` or `/apis`. A server has `items` if it aggregates, and else one of the other two.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Index {
    items: Vec<APIGroupDiscovery>,
    versions: Vec<Text>,
    groups: Vec<Group>,
}

#[derive(Deserialize)]
struct Group {
    name: Text,
    versions: Vec<Version>,
}

#[derive(Deserialize)]
struct Version {
    version: Text,
}

#[derive(Deserialize)]
struct Resources {
    resources: Option<Vec<APIResource>>,
}

impl Api {
    /// Discovery, from a server that has finished starting. Before that it may omit custom kinds.
    pub async fn discover_when_ready(&self) -> Result<Discovery, ApiError> {
        const TRIES: usize = 20;
        for _ in 0..TRIES {
            match self.send(Call::get("/readyz".into(), "*/*")).await {
                Err(fault) if fault.reason == Reason::Internal => {}
                _ => break,
            }
        }
        self.discover().await
    }

    pub async fn discover(&self) -> Result<Discovery, ApiError> {
        let index = async |path: &str| {
            let call = Call::get(path.into(), ACCEPT_AGGREGATED_DISCOVERY_V2);
            self.send(call).await?.json::<Index>()
        };
        let (core, named) = tokio::try_join!(index("/api"), index("/apis"))?;

        let mut discovery = Discovery::default();
        for group in core.items.into_iter().chain(named.items) {
            discovery.add_aggregated(group);
        }
        let mut versions: Vec<_> = (core.versions.into_iter().map(|v| (Text::new(), v))).collect();
        for Group { name, versions: of } in named.groups {
            versions.extend(of.into_iter().map(|v| (name.clone(), v.version)));
        }
        let calls = (versions.iter()).map(|(g, v)| self.send(Call::get(version_path(g, v), JSON)));
        let replies = join_all(calls.collect::<Vec<_>>()).await;
        for ((group, version), reply) in versions.into_iter().zip(replies) {
            match reply.and_then(|reply| reply.json()) {
                Ok(resources) => discovery.add_listed(&group, &version, resources),
                Err(fault) if group.is_empty() || fault.reason == Reason::Unreachable => {
                    return Err(fault);
                }
                Err(_) => drop(discovery.silent_groups.insert(group)),
            }
        }
        Ok(discovery)
    }
}

impl Discovery {
    /// The versions that serve a kind, with the preferred one first.
    pub fn versions(&self, group: &str, kind: &str) -> &[Resource] {
        let versions = self.kinds.get(&(group.into(), kind.into()));
        versions.map_or(&[], Vec::as_slice)
    }

    pub fn at_version(&self, group: &str, version: &str, kind: &str) -> Option<&Resource> {
        let mut versions = self.versions(group, kind).iter();
        versions.find(|resource| resource.version == version)
    }

    pub fn preferred(&self, object: &Identity) -> Option<&Resource> {
        self.versions(&object.group, &object.kind).first()
    }

    /// Each group, version and kind.
    pub fn served(&self) -> impl Iterator<Item = (&str, &str, &str)> {
        self.kinds.iter().flat_map(|((group, kind), versions)| {
            versions.iter().map(move |it| (group.as_str(), it.version.as_str(), kind.as_str()))
        })
    }

    /// Whether the CRD of this name is established.
    pub fn serves_crd(&self, name: &str) -> bool {
        self.crds.contains(name)
    }

    pub fn is_silent(&self, group: &str) -> bool {
        self.silent_groups.contains(group)
    }

    fn add_aggregated(&mut self, group: APIGroupDiscovery) {
        let name = group.metadata.and_then(|metadata| metadata.name);
        let name = name.unwrap_or_default();
        for version in group.versions {
            if version.freshness.as_deref() == Some("Stale") {
                self.silent_groups.insert(name.as_str().into());
            }
            for served in version.resources {
                if let APIResourceDiscovery {
                    resource: Some(plural),
                    response_kind: Some(kind),
                    scope,
                    ..
                } = served
                {
                    let version = version.version.as_deref().unwrap_or_default();
                    let kind = kind.kind.unwrap_or_default();
                    let namespaced = scope.as_deref() == Some("Namespaced");
                    self.add(&name, version, &kind, &plural, namespaced);
                }
            }
        }
    }

    fn add_listed(&mut self, group: &str, version: &str, list: Resources) {
        let resources = list.resources.into_iter().flatten();
        for served in resources.filter(|served| !served.name.contains('/')) {
            self.add(group, version, &served.kind, &served.name, served.namespaced);
        }
    }

    fn add(&mut self, group: &str, version: &str, kind: &str, plural: &str, namespaced: bool) {
        self.crds.insert(format!("{plural}.{group}"));
        let versions = self.kinds.entry((group.into(), kind.into())).or_default();
        versions.push(Resource {
            group: group.into(),
            version: version.into(),
            plural: plural.into(),
            scope: match namespaced {
                true => Scope::Namespaced,
                false => Scope::Cluster,
            },
        });
    }
}
