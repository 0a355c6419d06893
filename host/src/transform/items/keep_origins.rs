//! Keeps the old nodes, and so their origins and spelling, wherever a guest wrote the same value.

use crate::diagnostic::Origin;
use crate::resource::{List, Map, Node, Value, align};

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

fn items(old: &[Node], new: &[Node], origin: Origin) -> List {
    let earlier = if old.is_empty() { vec![None; new.len()] } else { align(old, new) };
    let kept = |(item, was): (&Node, Option<usize>)| {
        keep_origins(was.map(|index| &old[index]), item.clone(), origin)
    };
    new.iter().zip(earlier).map(kept).collect()
}
