//! Keeps the old nodes, and so their origins and spelling, wherever a guest wrote the same value.

use std::cell::LazyCell;

use rustc_hash::FxHashMap;

use crate::diagnostic::Origin;
use crate::resource::{List, Map, Node, Value};

/// A node equal to `new`, made of the parts of `old` that did not change. The rest are at `origin`.
pub fn keep_origins(old: Option<&Node>, new: Node, origin: Origin) -> Node {
    if let Some(old) = old.filter(|old| **old == new) {
        return old.clone();
    }
    // A map or list that only gained, lost or changed members is still the one that was written.
    let kept = old.filter(|old| old.describe() == new.describe()).map_or(origin, |old| old.origin);
    match new.value {
        Value::Scalar(_) => new.at(origin),
        Value::List(list) => {
            Node::from(items(old.map_or(&[], Node::items), &list, origin)).at(kept)
        }
        Value::Map(map) => {
            let fields = map.iter().map(|(key, value)| {
                (key.clone(), keep_origins(old.and_then(|old| old.get(key)), value.clone(), origin))
            });
            Node::from(fields.collect::<Map>()).at(kept)
        }
    }
}

/// Pairs the lists' common tails, so that an insertion shifts nothing. Each other item is paired
/// with the old one in its place, unless that is another and its own is found elsewhere.
fn items(old: &[Node], new: &[Node], origin: Origin) -> List {
    let common = old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
    let (old, tail) = old.split_at(old.len() - common);
    let by_key = LazyCell::new(|| FxHashMap::from_iter(old.iter().rev().map(|it| (key(it), it))));
    let head = new[..new.len() - common].iter().enumerate().map(|(index, item)| {
        let is_own = |old: &&Node| *old == item || name(item).is_some() && name(old) == name(item);
        let moved = || by_key.get(&key(item)).copied();
        let earlier = old.get(index).filter(is_own).or_else(moved).or(old.get(index));
        keep_origins(earlier, item.clone(), origin)
    });
    head.chain(tail.iter().cloned()).collect()
}

fn name(item: &Node) -> Option<&str> {
    item.get("name")?.text()
}

/// What an item is known by when it has moved: its name, or else all of it.
fn key(item: &Node) -> String {
    name(item).map_or_else(|| item.to_json(), |name| format!("name={name}"))
}
