//! A whole live object, and the part of it that is worth comparing.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::managers::LAST_APPLIED;
use crate::cluster::api::{ApiError, Reason};
use crate::cluster::desired::body::SERVER_FIELDS;
use crate::resource::{Map, Node};

pub struct Current {
    pub body: Node,
    pub metadata: ObjectMeta,
}

impl Current {
    pub fn new(body: Node) -> Result<Self, ApiError> {
        let malformed =
            || ApiError::new(Reason::Invalid, "the server sent an object without metadata");
        Ok(Self { metadata: metadata(&body).ok_or_else(malformed)?, body })
    }

    /// Whether `other` says the same.
    pub fn matches(&self, other: &Node) -> bool {
        comparable(&self.body) == comparable(other)
    }
}

pub fn metadata(object: &Node) -> Option<ObjectMeta> {
    serde_json::to_value(object.get("metadata")?).and_then(serde_json::from_value).ok()
}

/// `object` without what the server and other tools note on it.
pub fn comparable(object: &Node) -> Node {
    let mut object = object.clone();
    if let Some(root) = object.as_map_mut() {
        root.remove("status");
    }
    if let Some(metadata) = object.get_mut("metadata").and_then(Node::as_map_mut) {
        if let Some(annotations) = metadata.get_mut("annotations").and_then(Node::as_map_mut) {
            annotations.remove(LAST_APPLIED);
        }
        metadata.retain(|key, value| {
            !SERVER_FIELDS.contains(&key) && !value.as_map().is_some_and(Map::is_empty)
        });
    }
    object
}
