//! The namespaces that a run creates without their being in the list: the installation's, which
//! must exist before its Lease can, each KfDef's and each chart's. They are in no inventory and never deleted.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::json;

use super::permissions::RequiredPermissions;
use crate::cluster::Cluster;
use crate::cluster::api::{Collection, Metadata, Reason, Resource};
use crate::cluster::desired::Desired;
use crate::cluster::live::metadata_cache::{LiveState, MetadataCache};
use crate::cluster::well_known::namespace;
use crate::resource::{Identity, Scope};

/// For each namespace, the labels that it should have, unless it has their keys.
pub struct ImplicitNamespaces(BTreeMap<Identity, BTreeMap<String, String>>);

impl ImplicitNamespaces {
    pub fn new(cluster: &Cluster, desired: &Desired) -> Self {
        let mut labels_by_namespace =
            BTreeMap::from([(namespace(&cluster.installation.namespace), BTreeMap::new())]);
        if cluster.selection.has_scope(Scope::Cluster) {
            let all = || desired.items.iter().chain(&desired.hooks);
            let of_charts = desired.renderings.iter().filter(|chart| {
                chart.is_helm_source
                    && !desired.is_in_config(&namespace(&chart.release.namespace))
                    && all().any(|item| {
                        item.identity.namespace.as_ref() == Some(&chart.release.namespace)
                    })
            });
            labels_by_namespace.extend(
                of_charts.map(|chart| (namespace(&chart.release.namespace), BTreeMap::new())),
            );
            labels_by_namespace.extend(
                desired
                    .kfdef_namespaces
                    .iter()
                    .map(|name| (namespace(name), desired.kfdef_namespace_labels(name))),
            );
        }
        Self(labels_by_namespace)
    }

    pub fn identities(&self) -> impl Iterator<Item = &Identity> {
        self.0.keys()
    }

    /// Leaves only what is still to do. A namespace that the user may not see is taken to exist.
    pub fn subtract(&mut self, metadata_cache: &MetadataCache) {
        self.0.retain(|object, labels| match metadata_cache.live(object) {
            LiveState::Absent => true,
            LiveState::Unknown(_) => false,
            LiveState::Present(live) => {
                labels
                    .retain(|key, _| live.labels.as_ref().is_none_or(|has| !has.contains_key(key)));
                !labels.is_empty()
            }
        });
    }

    pub fn add_permissions(&self, metadata_cache: &MetadataCache, needs: &mut RequiredPermissions) {
        for object in self.0.keys() {
            let verb = metadata_cache.metadata(object).map_or("create", |_| "patch");
            needs.add(&namespaces(), &[verb], Some(&object.name));
        }
    }

    pub async fn ensure(&self, cluster: &Cluster, metadata_cache: &MetadataCache) -> Result<()> {
        let api = &cluster.api;
        for (object, labels) in &self.0 {
            let metadata = json!({"name": object.name, "labels": labels});
            let written = match metadata_cache.metadata(object) {
                Some(_) => api.patch_metadata(&namespaces(), &object.name, metadata).await,
                None => {
                    api.create_urgently::<Metadata>(&namespaces(), &json!({"metadata": metadata}))
                        .await
                }
            };
            if let Err(fault) = written
                && fault.reason != Reason::Stale
            {
                return Err(fault.during(format_args!("set up {object}")).into());
            }
        }
        Ok(())
    }
}

fn namespaces() -> Collection {
    Resource::built_in("", "namespaces", Scope::Cluster).within(None)
}
