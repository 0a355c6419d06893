//! JSON merge patch (RFC 7386), but a list of maps merges item by item.

use std::collections::BTreeSet;

use kfx_sdk::{Map, Value, pointer};

/// The keys that identify an item of a list, best first.
const IDENTITIES: [&str; 2] = ["id", "name"];
const DIRECTIVE: &str = "$patch";

/// Calls `missed` with the pointer of each deletion that finds nothing to delete.
pub fn merge(value: &mut Value, patch: &Value, at: &str, missed: &mut dyn FnMut(&str)) {
    match patch {
        Value::Object(fields) => {
            let mut map = match value.take() {
                Value::Object(map) => map,
                _ => Map::new(),
            };
            for (key, patch) in fields {
                let at = pointer::join(at, key);
                if !patch.is_null() {
                    merge(map.entry(key).or_insert(Value::Null), patch, &at, missed);
                } else if map.remove(key).is_none() {
                    missed(&at);
                }
            }
            *value = map.into();
        }
        Value::Array(patches) if let Some(identity) = identity(patches) => {
            let mut list = match value.take() {
                Value::Array(list) => list,
                _ => Vec::new(),
            };
            patches.iter().for_each(|patch| merge_item(&mut list, patch, identity, at, missed));
            *value = list.into();
        }
        _ => *value = patch.clone(),
    }
}

/// Whether the patch has a `$patch` that [`merge`] would not obey, and so would copy.
pub fn has_stray_directive(patch: &Value) -> bool {
    match patch {
        Value::Object(fields) => {
            fields.contains_key(DIRECTIVE) || fields.values().any(has_stray_directive)
        }
        Value::Array(patches) if identity(patches).is_some() => {
            patches.iter().filter(|patch| !is_deletion(patch)).any(has_stray_directive)
        }
        _ => pointer::scalars(patch).iter().any(|(at, _)| at.ends_with("/$patch")),
    }
}

/// The key in which every item has a value of its own.
fn identity(patches: &[Value]) -> Option<&'static str> {
    let tells_apart = |key: &&str| {
        let values = patches.iter().map(|patch| &patch[key]).filter(|value| !value.is_null());
        BTreeSet::from_iter(values.map(Value::to_string)).len() == patches.len()
    };
    IDENTITIES.into_iter().find(tells_apart).filter(|_| !patches.is_empty())
}

fn is_deletion(item: &Value) -> bool {
    item[DIRECTIVE] == "delete"
}

fn merge_item(
    list: &mut Vec<Value>,
    patch: &Value,
    identity: &str,
    at: &str,
    missed: &mut dyn FnMut(&str),
) {
    let at = format!("{at}[{identity}={}]", patch[identity]);
    let is_namesake = |item: &Value| item[identity] == patch[identity];
    match (list.iter().position(is_namesake), is_deletion(patch)) {
        (Some(_), true) => list.retain(|item| !is_namesake(item)),
        (None, true) => missed(&at),
        (Some(index), false) => merge(&mut list[index], patch, &at, missed),
        (None, false) => merge(list.push_mut(Value::Null), patch, &at, missed),
    }
}
