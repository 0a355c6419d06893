//! What an object should be after an apply, where the server's own merge falls short of that.
//!
//! The server keeps a dropped field if kubectl shares it, and turns a map into null when it removes
//! the last key. And it shows no result that it finds invalid, so kfx must work that one out.

use serde_json::Value;

use super::fields::{self, follow, follow_mut, is_empty, place_of, steps};
use super::owners::{Owner, Owners};
use crate::resource::{Map, Node};

/// `applied`, the server's result of applying `body`, with those two faults mended.
pub fn mend(applied: &Node, body: &Node, owners: &Owners) -> Node {
    let mut object = applied.clone();
    prune(&mut object, Some(body), &owners.own, &owners.held_by_others());
    for (path, _) in fields::paths(&owners.own) {
        let is_wanted_empty = path.get(body).and_then(Node::as_map).is_some_and(Map::is_empty);
        if is_wanted_empty && path.get(&object).is_none_or(Node::is_null) {
            path.set(&mut object, Map::new().into());
        }
    }
    object
}

/// The result of applying `body` to `live`, before the server fills in defaults.
pub fn apply(live: &Node, body: &Node, owners: &Owners) -> Node {
    let mut object = live.clone();
    prune(&mut object, Some(body), &owners.own, &owners.held_by_others());
    overlay(&object, body, &owners.all)
}

/// Removes the hand edits in whose place `manifest` has a null.
pub fn unset_nulls(object: &mut Node, manifest: &Node, body: &Node, owners: &Owners) {
    for path in owners.beyond(object, body) {
        if owners.owner(&path) == Owner::Hand && path.get(manifest).is_some_and(Node::is_null) {
            path.remove(object);
        }
    }
}

/// Removes what kfx owns and `body` lacks. A field stays for anything that is held within it, and
/// a list item only if it is held itself.
fn prune(node: &mut Node, body: Option<&Node>, own: &Value, held: &Value) {
    for (planned, below) in steps(own) {
        let wanted = body.and_then(|body| follow(body, planned));
        let is_held = held.get(planned).is_some_and(|held| {
            planned.starts_with("f:") || is_empty(held) || held.get(".").is_some()
        });
        if wanted.is_none() && !is_held {
            fields::remove(node, planned);
        } else if !is_empty(below)
            && let Some(child) = follow_mut(node, planned)
        {
            prune(child, wanted, below, &held[planned]);
        }
    }
}

/// `set` is all that anyone owns here. It tells which maps and lists merge, and by which keys.
fn overlay(live: &Node, body: &Node, set: &Value) -> Node {
    let is_atomic = set.is_object() && is_empty(set);
    match (live.as_map(), body.as_map()) {
        (Some(live), Some(body)) if !is_atomic || body.is_empty() => {
            let mut merged = live.clone();
            for (key, value) in body.iter() {
                let old = live.get(key).cloned().unwrap_or_default();
                merged.insert(key, overlay(&old, value, &set[format!("f:{key}")]));
            }
            merged.into()
        }
        _ if live.as_list().is_some() && !is_empty(set) => overlay_items(live, body, set),
        _ => body.clone(),
    }
}

/// The body's items in its order, with the others near their old places.
fn overlay_items(live: &Node, body: &Node, set: &Value) -> Node {
    let mut merged = body.as_list().cloned().unwrap_or_default();
    let mut others = Vec::from_iter(live.items().iter().map(Some));
    for (planned, below) in steps(set) {
        if let (Some(old), Some(new)) = (place_of(planned, live), place_of(planned, body)) {
            merged.make_mut()[new] = overlay(&live.items()[old], &body.items()[new], below);
            others[old] = None;
        }
    }
    for (place, item) in others.into_iter().enumerate() {
        if let Some(item) = item {
            merged.insert(place.min(merged.len()), item.clone());
        }
    }
    merged.into()
}
