//! JSON merge patch (RFC 7386), but a list of maps merges item by item.

use kfx_sdk::{Map, Value, pointer};

/// The keys that identify an item of a list, best first.
const IDENTITIES: [&str; 2] = ["id", "name"];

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

fn identity(patches: &[Value]) -> Option<&'static str> {
    let all_have = |key: &&str| patches.iter().all(|patch| !patch[key].is_null());
    IDENTITIES.into_iter().find(all_have).filter(|_| !patches.is_empty())
}

fn merge_item(
    list: &mut Vec<Value>,
    patch: &Value,
    identity: &str,
    at: &str,
    missed: &mut dyn FnMut(&str),
) {
    let at = format!("{at}[{identity}={}]", patch[identity]);
    let found = list.iter().position(|item| item[identity] == patch[identity]);
    match (found, patch["$patch"] == "delete") {
        (Some(index), true) => drop(list.remove(index)),
        (None, true) => missed(&at),
        (Some(index), false) => merge(&mut list[index], patch, &at, missed),
        (None, false) => merge(list.push_mut(Value::Null), patch, &at, missed),
    }
}
