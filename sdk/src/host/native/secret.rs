//! The part of a Secret that a transformer sees without the `Secrets` capability.

use super::identity::reference;
use crate::{Value, pointer};

const PUBLIC_FIELDS: [&str; 5] = ["apiVersion", "immutable", "kind", "metadata", "type"];

/// Annotations in which other tools keep a copy of the whole object.
const COPIES: [&str; 2] =
    ["kubectl.kubernetes.io/last-applied-configuration", "kapp.k14s.io/original"];

/// Any other key under `metadata` may be data that was indented wrongly.
const METADATA_KEYS: &str = "annotations clusterName creationTimestamp deletionGracePeriodSeconds \
    deletionTimestamp finalizers generateName generation labels managedFields name namespace \
    ownerReferences resourceVersion selfLink uid";

/// A custom resource may be called Secret too, but its group has a dot.
pub(super) fn is_secret(object: &Value) -> bool {
    let name = reference(object);
    name.kind.eq_ignore_ascii_case("Secret") && !name.group().contains('.')
}

pub(super) fn is_public(field: &str) -> bool {
    PUBLIC_FIELDS.contains(&field)
}

pub(super) fn public_part(secret: &Value) -> Value {
    let fields = PUBLIC_FIELDS.iter().filter_map(|&key| Some((key, secret.get(key)?.clone())));
    let mut public = Value::from_iter(fields);
    for (at, _) in hidden_in_public_fields(secret) {
        pointer::unset(&mut public, &at);
    }
    public
}

/// `secret` with the metadata of its `edited` public part. None if anything else was edited.
pub(super) fn with_metadata_of(secret: &Value, edited: &Value) -> Option<Value> {
    let mut merged = secret.clone();
    merged["metadata"] = edited.get("metadata")?.clone();
    if public_part(&merged) != *edited {
        return None;
    }
    for (at, value) in hidden_in_public_fields(secret) {
        pointer::set(&mut merged, &at, value.clone()).ok()?;
    }
    Some(merged)
}

/// Each value in a public field that may be secret all the same, with its pointer.
fn hidden_in_public_fields(secret: &Value) -> Vec<(String, &Value)> {
    let metadata = &secret["metadata"];
    let copies = COPIES.into_iter().filter_map(|key| {
        Some((pointer::join("/metadata/annotations", key), metadata["annotations"].get(key)?))
    });
    let unknown = (metadata.as_object().into_iter().flatten())
        .filter(|(key, _)| !METADATA_KEYS.split(' ').any(|known| known == *key))
        .map(|(key, value)| (pointer::join("/metadata", key), value));
    // An indented line after `type` continues its value.
    let kind = secret.get("type").filter(|kind| kind.as_str().is_some_and(|it| it.contains(' ')));
    copies.chain(unknown).chain(kind.map(|kind| ("/type".into(), kind))).collect()
}
