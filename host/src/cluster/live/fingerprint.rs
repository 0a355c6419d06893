//! Tells from an object's metadata alone that applying it again would change nothing.
//!
//! Whoever changes or removes a field takes it out of kfx's entry in `managedFields`. A mutating
//! webhook does not, nor does a write through a Secret's `stringData`, so the object's `generation`
//! or `resourceVersion` counts too.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::current::Current;
use super::{managers, stored};
use crate::cluster::desired::Item;
use crate::cluster::well_known::is_crd;
use crate::resource::{Node, Text};

/// The digests are salted with the object's random `uid`, which the inventory does not hold: to
/// test a guess at a Secret, one must be able to read that Secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    /// Of what kfx was asked to apply.
    pub content: Text,
    /// Of the fields that kfx owns.
    pub fields: Text,
    /// Of what changes with every write to the content. The first release did not store it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<Text>,
    /// Of the object's CRD, if the config has that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub definition: Option<Text>,
}

impl Fingerprint {
    pub fn of(item: &Item, live: &ObjectMeta) -> Self {
        // Before Kubernetes 1.22, scaling left `managedFields` as it was.
        let generation = (item.manifest.find(&["spec", "replicas"])).and(live.generation);
        Self {
            content: salted(live, &item.digest),
            fields: salted(live, &json(&(managers::own_entry(live), generation))),
            revision: Some(salted(live, &revision(item, live))),
            definition: item.crd_digest.map(|digest| salted(live, &digest)),
        }
    }

    /// For `current`, which is the server's answer to `body`. If a webhook has changed what was
    /// sent, it may not do so next time, so the fingerprint matches no revision.
    pub fn of_answer(item: &Item, body: &Node, current: &Current) -> Self {
        let fingerprint = Self::of(item, &current.metadata);
        match stored::has_values(&current.body, body) {
            true => fingerprint,
            false => Self { revision: Some("mutated".into()), ..fingerprint },
        }
    }

    /// Whether the config wanted the same then as `now`.
    pub fn has_same_config(&self, now: &Self) -> bool {
        self.content == now.content
            && (self.revision.is_none() || self.definition == now.definition)
    }
}

/// A workload's status is written all the time, and its `generation` covers all but its metadata.
/// Of other kinds that is not known.
fn revision(item: &Item, live: &ObjectMeta) -> Vec<u8> {
    let object = &item.identity;
    let counts_generations = matches!(&*object.group, "apps" | "batch") || is_crd(object);
    let Some(generation) = live.generation.filter(|_| counts_generations) else {
        return json(&live.resource_version);
    };
    let wanted = |field| item.manifest.find(&["metadata", field]);
    let values =
        [("labels", &live.labels), ("annotations", &live.annotations)].map(|(field, map)| {
            let keys = wanted(field).into_iter().flat_map(Node::entries);
            Vec::from_iter(keys.map(|(key, _)| map.as_ref()?.get(key.as_str())))
        });
    let finalizers = wanted("finalizers").and(live.finalizers.as_ref());
    let owners = wanted("ownerReferences").and(live.owner_references.as_ref());
    json(&(generation, values, finalizers, owners))
}

fn json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).unwrap_or_default()
}

fn salted(live: &ObjectMeta, bytes: &[u8]) -> Text {
    let salt = live.uid.as_deref().unwrap_or_default();
    let digest = Sha256::new_with_prefix(salt).chain_update(bytes).finalize();
    hex::encode(&digest[..7]).into()
}
