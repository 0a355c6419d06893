//! The fewest writes that turn one value into another, so that `kfx explain` credits a
//! transformer with only the fields that it changed.

use crate::{Value, pointer};

/// Calls `write` with each pointer and its new value, or none where the field is gone.
pub(crate) fn diff(
    old: &Value,
    new: &Value,
    at: &str,
    write: &mut dyn FnMut(&str, Option<&Value>),
) {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            for key in old.keys().filter(|key| !new.contains_key(*key)) {
                write(&pointer::join(at, key), None);
            }
            for (key, new) in new {
                match old.get(key) {
                    Some(old) if old == new => {}
                    Some(old) => diff(old, new, &pointer::join(at, key), write),
                    None => write(&pointer::join(at, key), Some(new)),
                }
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() <= new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                if old != new {
                    diff(old, new, &pointer::join(at, index), write);
                }
            }
            for item in &new[old.len()..] {
                write(&pointer::join(at, '-'), Some(item));
            }
        }
        _ if old == new => {}
        _ => write(at, Some(new)),
    }
}
