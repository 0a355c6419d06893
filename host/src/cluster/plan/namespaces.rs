//! The namespaces that a run creates without their being in the list: the installation's, which
//! must exist before its Lease can, and each KfDef's. They are in no inventory and never deleted.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::json;

use super::permissions::Needs;
use crate::cluster::Cluster;
use crate::cluster::api::{Collection, Metadata, Reason, Resource};
use crate::cluster::desired::Desired;
use crate::cluster::live::survey::{Live, Survey};
use crate::cluster::well_known::namespace;
use crate::resource::{Identity, Scope};

/// For each namespace, the labels that it should have, unless it has their keys.
pub struct Homes(BTreeMap<Identity, BTreeMap<String, String>>);

impl Homes {
    pub fn new(cluster: &Cluster, desired: &Desired) -> Self {
        let mut homes =
            BTreeMap::from([(namespace(&cluster.installation.namespace), BTreeMap::new())]);
        if cluster.selection.has_share(Scope::Cluster) {
            homes.extend(
                desired
                    .home_namespaces
                    .iter()
                    .map(|name| (namespace(name), desired.home_labels(name))),
            );
        }
        Self(homes)
    }

    pub fn identities(&self) -> impl Iterator<Item = &Identity> {
        self.0.keys()
    }

    /// Leaves only what is still to do. A namespace that the user may not see is taken to exist.
    pub fn subtract(&mut self, survey: &Survey) {
        self.0.retain(|home, labels| match survey.live(home) {
            Live::Absent => true,
            Live::Unknown(_) => false,
            Live::Present(live) => {
                labels
                    .retain(|key, _| live.labels.as_ref().is_none_or(|has| !has.contains_key(key)));
                !labels.is_empty()
            }
        });
    }

    pub fn add_needs(&self, survey: &Survey, needs: &mut Needs) {
        for home in self.0.keys() {
            let verb = survey.metadata(home).map_or("create", |_| "patch");
            needs.add(&namespaces(), &[verb], Some(&home.name));
        }
    }

    pub async fn ensure(&self, cluster: &Cluster, survey: &Survey) -> Result<()> {
        let api = &cluster.api;
        for (home, labels) in &self.0 {
            let metadata = json!({"name": home.name, "labels": labels});
            let written = match survey.metadata(home) {
                Some(_) => api.patch_metadata(&namespaces(), &home.name, metadata).await,
                None => {
                    api.put::<Metadata>(&namespaces(), None, &json!({"metadata": metadata})).await
                }
            };
            if let Err(fault) = written
                && fault.reason != Reason::Stale
            {
                return Err(fault.during(format_args!("set up {home}")).into());
            }
        }
        Ok(())
    }
}

fn namespaces() -> Collection {
    Resource::built_in("", "namespaces", Scope::Cluster).within(None)
}
