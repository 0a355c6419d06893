//! Names the field manager that has taken fields of a manifest.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::{Map, Value};

use super::managers::{entries, field_set, manager, own_entry};
use crate::resource::Node;

/// The last to write, of the managers that own a value which `manifest` sets and kfx does not own.
pub fn conflicting_manager<'a>(manifest: &Node, live: &'a ObjectMeta) -> Option<&'a str> {
    let own = own_entry(live).map_or(&Value::Null, field_set);
    let conflicting = entries(live).filter(|entry| has_taken(field_set(entry), own, manifest));
    conflicting.max_by_key(|entry| &entry.time).map(manager)
}

/// `theirs` and `own` are the `fieldsV1` trees at `node`.
fn has_taken(theirs: &Value, own: &Value, node: &Node) -> bool {
    match theirs.as_object() {
        Some(steps) if steps.is_empty() => own.is_null(),
        Some(steps) => steps.iter().any(|(planned, theirs)| {
            follow(node, planned).is_some_and(|node| has_taken(theirs, &own[planned], node))
        }),
        None => false,
    }
}

/// A step is `f:KEY` for a field, or `k:{…}` for the item of a list that has those keys.
fn follow<'a>(node: &'a Node, planned: &str) -> Option<&'a Node> {
    match planned.split_once(':')? {
        // The server moves a Secret's `stringData` into its `data`.
        ("f", "data") => node.get("data").or_else(|| node.get("stringData")),
        ("f", key) => node.get(key),
        ("k", keys) => {
            let keys: Map<_, _> = serde_json::from_str(keys).ok()?;
            node.items().iter().find(|item| has_keys(item, &keys))
        }
        _ => None,
    }
}

/// A key that the item lacks, such as a port's `protocol`, has its default.
fn has_keys(item: &Node, keys: &Map<String, Value>) -> bool {
    keys.iter().all(|(key, value)| item.get(key).is_none_or(|own| serde_json::json!(own) == *value))
}
