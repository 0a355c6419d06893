//! A Secret as it looks without the `secrets` capability.
//!
//! The visible fields are listed and not the hidden ones, so a misspelt `stringdata` stays hidden.

use crate::resource::{Map, Node};

const VISIBLE: [&str; 5] = ["apiVersion", "immutable", "kind", "metadata", "type"];

/// Annotations in which other tools keep a copy of the whole object.
const COPIES: [&str; 2] =
    ["kubectl.kubernetes.io/last-applied-configuration", "kapp.k14s.io/original"];

const ANNOTATIONS: &[&str] = &["metadata", "annotations"];

pub fn is_visible(field: &str) -> bool {
    VISIBLE.contains(&field)
}

pub fn view(secret: &Node) -> Node {
    let fields = VISIBLE.iter().filter_map(|&key| Some((key, secret.get(key)?.clone())));
    let mut view = Node::from(fields.collect::<Map>()).at(secret.origin);
    if let Some(annotations) = view.find_mut(ANNOTATIONS).and_then(Node::as_map_mut) {
        annotations.retain(|key, _| !COPIES.contains(&key));
    }
    view
}

/// `secret` with the metadata of an `edited` view of it. None if anything else was edited.
pub fn with_metadata_of(secret: &Node, edited: &Node) -> Option<Node> {
    let mut merged = secret.clone();
    merged.as_map_mut()?.insert("metadata", edited.get("metadata")?.clone());
    if view(&merged) != *edited {
        return None;
    }
    for key in COPIES {
        if let Some(copy) = secret.find(ANNOTATIONS).and_then(|annotations| annotations.get(key)) {
            let annotations = merged.get_mut("metadata")?.as_map_mut()?.entry("annotations");
            if annotations.is_null() {
                *annotations = Map::new().into();
            }
            annotations.as_map_mut()?.insert(key, copy.clone());
        }
    }
    Some(merged)
}
