//! Edits that leave a malformed object as it is, for the API server to refuse in its own words.

use kfx_sdk::prelude::*;

/// Removes a field, and returns it unless it was null.
pub fn take(value: &mut Value, at: &str) -> Option<Value> {
    pointer::unset(value, at).filter(|taken| !taken.is_null())
}

pub fn set(value: &mut Value, at: &str, new: impl Into<Value>) {
    pointer::set(value, at, new).ok();
}

/// Sets a field that is absent or null.
pub fn default(value: &mut Value, at: &str, default: impl Into<Value>) {
    if value.pointer(at).is_none_or(Value::is_null) {
        set(value, at, default);
    }
}

pub fn rename(value: &mut Value, from: &str, to: &str) {
    if let Some(moved) = take(value, from) {
        set(value, to, moved);
    }
}

/// The items of a list, or none if there is no list.
pub fn each<'a>(value: &'a mut Value, at: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    value.pointer_mut(at).and_then(Value::as_array_mut).into_iter().flatten()
}

/// Null, or a collection with nothing in it.
pub fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Array(list) => list.is_empty(),
        Value::Object(map) => map.is_empty(),
        _ => false,
    }
}
