//! The `patches` that turn what a copy builds into what the KfDef rendered.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow};
use serde_json::{Value, json};

use crate::resource::{Identity, List, Map, Node, Object, Pointer, Text};

pub struct Fix {
    pub object: Identity,
    pub target: Value,
    pub patch: Node,
    /// The values that it overwrites.
    old: Vec<Node>,
}

impl Fix {
    pub fn replaces(&self, text: &str) -> bool {
        self.old.iter().any(|value| value.text() == Some(text))
    }
}

pub fn check(built: &[Object], wanted: &[Object]) -> Result<()> {
    between(built, wanted)?.first().map_or(Ok(()), |fix| Err(anyhow!("{} differs", fix.object)))
}

/// Fails if a wanted object has no likeness among those built.
pub fn between(built: &[Object], wanted: &[Object]) -> Result<Vec<Fix>> {
    let mut spare: BTreeMap<Identity, &Object> =
        built.iter().map(|object| (object.identity(), object)).collect();
    let namesakes: Vec<_> =
        wanted.iter().map(|object| (spare.remove(&object.identity()), object)).collect();
    let mut patches = Vec::new();
    for (namesake, wanted) in namesakes {
        // Its name has a hash, or its name or namespace had a var.
        let renamed = || {
            let of_its_kind =
                spare.values().filter(|other| other.is(wanted.group(), wanted.kind()));
            let nearest = of_its_kind.min_by_key(|other| {
                (
                    !wanted.name().starts_with(other.name()),
                    difference(other, wanted).operations.len(),
                )
            })?;
            spare.remove(&nearest.identity())
        };
        let from =
            namesake.or_else(renamed).with_context(|| format!("it does not yield {wanted}"))?;
        let Difference { operations, old } = difference(from, wanted);
        if !operations.is_empty() {
            patches.push(Fix {
                object: from.identity(),
                target: target(from, built),
                patch: operations.into(),
                old,
            });
        }
    }
    // A later application makes these too, or they are to be written as finished objects.
    let deletions = spare.values().map(|object| {
        let metadata = Map::from_iter([("name", object.name())]);
        let mut patch = Map::from_iter([
            ("$patch", "delete"),
            ("apiVersion", object.api_version()),
            ("kind", object.kind()),
        ]);
        patch.insert("metadata", metadata);
        Fix {
            object: object.identity(),
            target: target(object, built),
            patch: patch.into(),
            old: Vec::new(),
        }
    });
    Ok(deletions.chain(patches).collect())
}

/// kustomize 5 never prints `annotations` that are empty, and to a cluster they are the same as none.
fn body(object: &Object) -> Node {
    let mut body = object.body().clone();
    if object.annotations().is_none_or(Map::is_empty)
        && let Some(metadata) = body.get_mut("metadata").and_then(Node::as_map_mut)
    {
        metadata.remove("annotations");
    }
    body
}

fn target(object: &Object, built: &[Object]) -> Value {
    let is_namesake =
        |other: &&Object| other.kind() == object.kind() && other.name() == object.name();
    let is_ambiguous = built.iter().filter(is_namesake).count() > 1;
    let pattern = |text: &str| regex::escape(text).replace(r"\-", "-");
    json!({
        "kind": object.kind(),
        "name": pattern(object.name()),
        "group": is_ambiguous.then(|| pattern(object.group())),
        "namespace": object.namespace().filter(|_| is_ambiguous).map(pattern),
    })
}

#[derive(Default)]
struct Difference {
    /// A JSON patch.
    operations: List,
    old: Vec<Node>,
}

fn difference(from: &Object, to: &Object) -> Difference {
    let mut found = Difference::default();
    compare(&mut Pointer::default(), Some(&body(from)), Some(&body(to)), &mut found);
    found
}

fn compare(path: &mut Pointer, from: Option<&Node>, to: Option<&Node>, found: &mut Difference) {
    if from == to {
        return;
    }
    let mut descend = |step: Text, from: Option<&Node>, to: Option<&Node>| {
        path.0.push(step);
        compare(path, from, to, found);
        path.0.pop();
    };
    if let (Some(old), Some(new)) = (from.and_then(Node::as_map), to.and_then(Node::as_map)) {
        for key in new.keys().chain(old.keys().filter(|key| new.get(key).is_none())) {
            descend(key.into(), old.get(key), new.get(key));
        }
    } else if let (Some(old), Some(new)) =
        (from.and_then(Node::as_list), to.and_then(Node::as_list))
        && old.len() == new.len()
    {
        for (index, (old, new)) in old.iter().zip(new).enumerate() {
            descend(index.to_string().into(), Some(old), Some(new));
        }
    } else {
        let verb = match (from, to) {
            (None, _) => "add",
            (_, None) => "remove",
            _ => "replace",
        };
        let mut operation = Map::from_iter([("op", verb), ("path", &path.to_string())]);
        if let Some(value) = to {
            operation.insert("value", value.clone());
        }
        found.operations.push(operation.into());
        found.old.extend(from.cloned());
    }
}
