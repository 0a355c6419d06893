//! Asks the server what it would make of one live object, were that patched to some other form.

use serde_json::{Value, json};

use crate::cluster::api::{Api, ApiError, Collection};
use crate::cluster::desired::body::SERVER_FIELDS;
use crate::cluster::live::fields::{self, FieldPath};
use crate::resource::Node;

#[derive(Clone, Copy)]
pub struct Probe<'a> {
    pub api: &'a Api,
    pub collection: &'a Collection,
    pub name: &'a str,
    pub live: &'a Node,
}

impl Probe<'_> {
    pub async fn patch_to(self, target: &Node) -> Result<Node, ApiError> {
        self.api.json_patch(self.collection, self.name, &operations(self.live, target), true).await
    }

    /// The result for `base` less `paths`, or `None` if the server refuses that.
    pub async fn without(
        self,
        base: &Node,
        paths: impl IntoIterator<Item = &FieldPath>,
    ) -> Result<Option<Node>, ApiError> {
        match self.patch_to(&fields::without(base, paths)).await {
            Ok(result) => Ok(Some(result)),
            Err(fault) if fault.may_heal() => Err(fault),
            Err(_) => Ok(None),
        }
    }
}

/// The JSON patch that makes `target` of `live`, apart from what the server writes.
pub fn operations(live: &Node, target: &Node) -> Vec<Value> {
    let mut operations = replacements("", live, target, &["metadata", "status"]);
    if let Some((live, target)) = live.get("metadata").zip(target.get("metadata")) {
        operations.extend(replacements("/metadata", live, target, &SERVER_FIELDS));
    }
    operations
}

fn replacements(parent: &str, live: &Node, target: &Node, skipped: &[&str]) -> Vec<Value> {
    let gone = live.entries().filter(|(key, _)| target.get(key).is_none());
    let changed = target.entries().filter(|(key, value)| live.get(key) != Some(value));
    let keys =
        gone.chain(changed).map(|(key, _)| key.as_str()).filter(|key| !skipped.contains(key));
    let operation = |key: &str| {
        let path = format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"));
        match target.get(key) {
            Some(value) => json!({"op": "add", "path": path, "value": value}),
            None => json!({"op": "remove", "path": path}),
        }
    };
    keys.map(operation).collect()
}
