//! What in a Secret is secret. Guests, `explain`, diffs and messages all go by this.
//!
//! The public fields are listed and not the secret ones, so a misspelt `stringdata` stays hidden.
//! Keys are public, unless a typo may have put a value into one.

use super::{Identity, Map, Node, Pointer, Text, key, split_api_version};
use crate::diagnostic::Diagnostic;

const PUBLIC: [&str; 5] = ["apiVersion", "immutable", "kind", "metadata", "type"];

/// Annotations in which other tools keep a copy of the whole object.
const COPIES: [&str; 2] =
    ["kubectl.kubernetes.io/last-applied-configuration", "kapp.k14s.io/original"];

/// Anything else under `metadata` has slipped there, by its indentation or a misplaced brace.
const METADATA: [&str; 16] = [
    "annotations",
    "clusterName",
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generateName",
    "generation",
    "labels",
    "managedFields",
    "name",
    "namespace",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
];

const ANNOTATIONS: &[&str] = &["metadata", "annotations"];

/// A custom resource may be called Secret too, but its group has a dot. `core/v1` is only a slip.
pub fn is_secret(body: &Node) -> bool {
    let text = |key| body.get(key).and_then(Node::text).unwrap_or_default();
    text("kind").eq_ignore_ascii_case("Secret")
        && !split_api_version(text("apiVersion")).0.contains('.')
}

pub fn is_public(field: &str) -> bool {
    PUBLIC.contains(&field)
}

/// Says what is wrong with one of the [`hidden_keys`] of `secret`, without quoting it.
pub fn key_fault(secret: &Identity, key: &str, value: &Node) -> Diagnostic {
    let fault = if key::is_valid(key) {
        Diagnostic::new(format!("{secret} has a key with no `:` after it"))
            .hint("if it is the rest of the value before it, put that value in quotes")
    } else {
        Diagnostic::new(format!("{secret} has a key that Kubernetes refuses"))
            .hint("put a space after the `:`; a key has only letters, digits, `-`, `_` and `.`")
    };
    fault.at(value.origin)
}

fn may_hold_a_value(key: &str, value: &Node) -> bool {
    !key::is_valid(key) || value.origin.has_lone_key()
}

/// The keys that are as secret as a value.
pub fn hidden_keys(secret: &Node) -> impl Iterator<Item = (&Text, &Node)> {
    let fields = secret.entries().filter(|(field, _)| !is_public(field));
    let entries = fields.flat_map(|(field, node)| node.entries().chain([(field, node)]));
    entries.filter(|(key, value)| may_hold_a_value(key, value))
}

/// Each secret value, and where it is.
pub fn values(secret: &Node) -> Vec<(Pointer, &Node)> {
    let mut values = Vec::from_iter(secret_in_public_fields(secret));
    let fields = secret.entries();
    for (field, node) in fields.filter(|(field, node)| !is_public(field) && !node.is_null()) {
        match node.as_map() {
            Some(map) => values.extend(
                map.iter().map(|(key, value)| (Pointer(vec![field.clone(), key.clone()]), value)),
            ),
            None => values.push((Pointer(vec![field.clone()]), node)),
        }
    }
    values
}

/// Annotations that copy the data, and data that wrong indentation put in `metadata` or `type`.
fn secret_in_public_fields(secret: &Node) -> impl Iterator<Item = (Pointer, &Node)> {
    let place = |path: &[&str]| Pointer(path.iter().copied().map(Into::into).collect());
    let annotations = COPIES.into_iter().filter_map(move |key| {
        Some((place(&[ANNOTATIONS, &[key]].concat()), secret.find(ANNOTATIONS)?.get(key)?))
    });
    let metadata = secret.get("metadata").into_iter().flat_map(Node::entries);
    let slipped = metadata.filter(|(key, _)| !METADATA.contains(&key.as_str()));
    // An indented line after `type` continues its value.
    let kind = secret.get("type").filter(|kind| kind.text().is_some_and(|it| it.contains(' ')));
    annotations
        .chain(slipped.map(move |(key, value)| (place(&["metadata", key]), value)))
        .chain(kind.map(move |kind| (place(&["type"]), kind)))
}

/// `secret` with a stand-in for each of its [`values`] and [`hidden_keys`].
pub fn masked(secret: &Node, mut stand_in: impl FnMut(&Pointer, &Node) -> Node) -> Node {
    let mut masked = secret.clone();
    for (place, value) in values(secret) {
        let stand_in = stand_in(&place, value).at(value.origin);
        place.set(&mut masked, stand_in).expect("the place is in this body");
    }
    if let Some(fields) = masked.as_map_mut() {
        for (_, node) in fields.iter_mut().filter(|(field, _)| !is_public(field)) {
            node.as_map_mut().into_iter().for_each(mask_keys);
        }
        mask_keys(fields);
    }
    masked
}

/// Two forms of an object. If it is a Secret, they show which of its values differ, and never how.
pub fn masked_pair(before: Option<&Node>, after: Option<&Node>) -> [Option<Node>; 2] {
    [(before, after, "*** (before)"), (after, before, "*** (after)")].map(
        |(side, other, changed)| {
            let stand_in = |place: &Pointer, value: &Node| {
                let counterpart = other.and_then(|other| place.get(other));
                if counterpart.is_some_and(|other| other != value) { changed } else { "***" }.into()
            };
            side.map(|side| if is_secret(side) { masked(side, stand_in) } else { side.clone() })
        },
    )
}

fn mask_keys(map: &mut Map) {
    let mut hidden = 0;
    let masked = map.iter().map(|(key, value)| {
        if !may_hold_a_value(key, value) {
            return (key.clone(), value.clone());
        }
        hidden += 1;
        (format!("(hidden key {hidden})").into(), value.clone())
    });
    *map = masked.collect();
}

/// `secret` without the fields and annotations that hold its values.
pub fn public_part(secret: &Node) -> Node {
    let fields = PUBLIC.iter().filter_map(|&key| Some((key, secret.get(key)?.clone())));
    let mut public = Node::from(fields.collect::<Map>()).at(secret.origin);
    for (place, _) in secret_in_public_fields(secret) {
        place.remove(&mut public);
    }
    public
}

/// `secret` with the metadata of its `edited` public part. None if anything else was edited.
pub fn with_metadata_of(secret: &Node, edited: &Node) -> Option<Node> {
    let mut merged = secret.clone();
    merged.as_map_mut()?.insert("metadata", edited.get("metadata")?.clone());
    if public_part(&merged) != *edited {
        return None;
    }
    for (place, copy) in secret_in_public_fields(secret) {
        place.set(&mut merged, copy.clone()).ok()?;
    }
    Some(merged)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::resource::Redactor;

    const SECRET: &str = r#"{
        "apiVersion": "v1", "kind": "Secret", "type": "Opaque",
        "metadata": {"name": "db", "annotations": {
            "kapp.k14s.io/original": "hidden-1",
            "kubectl.kubernetes.io/last-applied-configuration": "hidden-2",
            "team": "payments"
        }},
        "data": {"a": "hidden-3", "c:hidden-6": null}, "stringData": "hidden-4",
        "stringdata": {"b": "hidden-5", "d hidden-7": "x"}, "e=hidden-8": null
    }"#;

    #[test]
    fn every_way_of_hiding_hides_the_same() {
        let secret = Node::from_json(SECRET).unwrap();
        for shown in [
            public_part(&secret).to_json(),
            masked(&secret, |_, _| "***".into()).to_json(),
            Redactor::new([&secret]).redact(SECRET),
        ] {
            assert!(!shown.contains("hidden-"), "{shown}");
            assert!(shown.contains("payments") && shown.contains("Opaque"), "{shown}");
        }
    }

    #[test]
    fn a_custom_resource_called_secret_is_none() {
        let of = |version| is_secret(&Node::from_json(&SECRET.replace("v1", version)).unwrap());
        assert_eq!(["v1", "core/v1", "vault.example/v1"].map(of), [true, true, false]);
    }
}
