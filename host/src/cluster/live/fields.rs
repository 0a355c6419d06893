//! Sets of fields, as `managedFields` spells them in `fieldsV1`.
//!
//! A set is a tree of steps: `f:` and a key, `k:` and the keys of a list item, or `v:` and its
//! value. A step is a member itself if nothing is beneath it, or `.` is.

use serde_json::{Value, json};

use crate::resource::Node;

pub fn steps(set: &Value) -> impl Iterator<Item = (&String, &Value)> {
    set.as_object().into_iter().flatten()
}

pub fn is_empty(set: &Value) -> bool {
    steps(set).next().is_none()
}

pub fn unite(into: &mut Value, from: &Value) {
    for (step, below) in steps(from) {
        if let Some(steps) = into.as_object_mut() {
            unite(steps.entry(step).or_insert(json!({})), below);
        }
    }
}

/// What `step` leads to from `node`.
pub fn follow<'a>(node: &'a Node, step: &str) -> Option<&'a Node> {
    match step.strip_prefix("f:") {
        Some(key) => node.get(key),
        None => node.items().get(place_of(step, node)?),
    }
}

/// Removes from `node` what `abandoned` has and `held` lacks, as an apply would: a field stays for
/// anything held within it, and a list item only if it is held itself.
pub fn strip(node: &mut Node, abandoned: &Value, held: &Value) {
    for (step, below) in steps(abandoned) {
        let held = held.get(step);
        if let (Some(key), Some(map)) = (step.strip_prefix("f:"), node.as_map_mut()) {
            match map.get_mut(key).zip(held) {
                Some((field, held)) => strip(field, below, held),
                None => drop(map.remove(key)),
            }
        } else if let (Some(place), Some(list)) = (place_of(step, node), node.as_list_mut()) {
            match held.filter(|held| is_empty(held) || held.get(".").is_some()) {
                Some(held) => strip(&mut list.make_mut()[place], below, held),
                None => drop(list.remove(place)),
            }
        }
    }
}

/// A manifest may leave one of an item's keys to its default, as with a port's protocol.
fn place_of(step: &str, list: &Node) -> Option<usize> {
    let (how, json) = step.split_once(':')?;
    let named: Node = serde_json::from_str(json).ok()?;
    list.items().iter().position(|item| match (how, named.as_map()) {
        ("k", Some(keys)) => {
            keys.iter().all(|(key, value)| item.get(key).is_none_or(|own| own == value))
        }
        _ => how == "v" && *item == named,
    })
}
