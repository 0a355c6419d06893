//! Tells from an object's metadata alone that applying it again would change nothing.
//!
//! Whoever changes or removes a field takes it out of kfx's entry in `managedFields`. So while
//! that entry stays as kfx left it, none of kfx's fields has drifted, however often a controller
//! has written the status.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::ownership;
use crate::cluster::desired::Item;
use crate::resource::Text;

/// Both digests are salted with the object's random `uid`, which the inventory does not hold: to
/// test a guess at a Secret, one must be able to read that Secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seal {
    /// Of what kfx was asked to apply.
    pub content: Text,
    /// Of the fields that kfx owns.
    pub fields: Text,
}

impl Seal {
    pub fn of(item: &Item, live: &ObjectMeta) -> Self {
        // Before Kubernetes 1.22, scaling left `managedFields` as it was.
        let generation = (item.body.find(&["spec", "replicas"])).and(live.generation);
        let state = (ownership::own_entry(live), generation);
        Self {
            content: salted(live, &item.digest),
            fields: salted(live, &serde_json::to_vec(&state).unwrap_or_default()),
        }
    }
}

fn salted(live: &ObjectMeta, bytes: &[u8]) -> Text {
    let salt = live.uid.as_deref().unwrap_or_default();
    let digest = Sha256::new_with_prefix(salt).chain_update(bytes).finalize();
    hex::encode(&digest[..7]).into()
}
