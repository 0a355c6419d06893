//! JSON pointers (RFC 6901), and edits of a [`Value`] by them.
//!
//! A pointer such as `/spec/ports/0` names a field. Build one with [`join`] when a key may hold a
//! slash, as the keys of labels do.

use std::fmt::Display;

use crate::{Context, Map, Result, Value, bail};

/// The pointer to `key`, or to an index, under `parent`.
///
/// ```
/// let pointer = kfx_sdk::pointer::join("/metadata/labels", "example.com/team");
/// assert_eq!(pointer, "/metadata/labels/example.com~1team");
/// ```
pub fn join(parent: &str, key: impl Display) -> String {
    let mut pointer = parent.to_owned();
    append(&mut pointer, &key.to_string());
    pointer
}

/// Makes `pointer` that of `key` under it.
pub(crate) fn append(pointer: &mut String, key: &str) {
    pointer.push('/');
    for c in key.chars() {
        match c {
            '~' => pointer.push_str("~0"),
            '/' => pointer.push_str("~1"),
            c => pointer.push(c),
        }
    }
}

/// Writes `value` at `pointer`, making any missing maps on the way. In a list, an index replaces
/// an item and `-` appends one. Where `-` finds neither a list nor a map, it starts a list.
///
/// Fails if the way leads through a scalar, or past the end of a list.
pub fn set(root: &mut Value, pointer: &str, value: impl Into<Value>) -> Result<()> {
    *make(root, pointer)? = value.into();
    Ok(())
}

/// Appends `value` to the list at `pointer`, making the list if there is none.
pub fn push(root: &mut Value, pointer: &str, value: impl Into<Value>) -> Result<()> {
    match make(root, pointer)? {
        Value::Array(list) => list.push(value.into()),
        absent @ Value::Null => *absent = Value::Array(vec![value.into()]),
        _ => bail!("{pointer} is not a list"),
    }
    Ok(())
}

/// Removes and returns the field or list item at `pointer`, if there is one.
pub fn unset(root: &mut Value, pointer: &str) -> Option<Value> {
    let (parent, key) = pointer.rsplit_once('/')?;
    match keys(parent)?.try_fold(root, existing_child)? {
        Value::Object(map) => map.remove(&unescape(key)),
        Value::Array(list) => {
            let index = key.parse().ok().filter(|&index| index < list.len())?;
            Some(list.remove(index))
        }
        _ => None,
    }
}

/// Every value under `root` that is neither a map nor a list, with its pointer.
pub fn scalars(root: &Value) -> Vec<(String, &Value)> {
    fn walk<'a>(value: &'a Value, at: String, found: &mut Vec<(String, &'a Value)>) {
        match value {
            Value::Object(map) => map.iter().for_each(|(key, v)| walk(v, join(&at, key), found)),
            Value::Array(list) => (0..).zip(list).for_each(|(i, v)| walk(v, join(&at, i), found)),
            _ => found.push((at, value)),
        }
    }
    let mut found = Vec::new();
    walk(root, String::new(), &mut found);
    found
}

/// The value at `pointer`. As in kfx, and unlike in [`Value::pointer`], an index may be `01`.
#[cfg(not(target_family = "wasm"))]
pub(crate) fn get<'a>(root: &'a Value, pointer: &str) -> Option<&'a Value> {
    keys(pointer)?.try_fold(root, |parent, key| match parent {
        Value::Array(list) => list.get(key.parse::<usize>().ok()?),
        _ => parent.get(unescape(key)),
    })
}

/// Still escaped. None if `pointer` is not a JSON pointer.
fn keys(pointer: &str) -> Option<impl Iterator<Item = &str>> {
    let mut keys = pointer.split('/');
    (keys.next() == Some("")).then_some(keys)
}

fn existing_child<'a>(parent: &'a mut Value, key: &str) -> Option<&'a mut Value> {
    match parent {
        Value::Array(list) => list.get_mut(key.parse::<usize>().ok()?),
        _ => parent.get_mut(unescape(key)),
    }
}

fn make<'a>(root: &'a mut Value, pointer: &str) -> Result<&'a mut Value> {
    let not_one = || format!("`{pointer}` is not a JSON pointer, which starts with `/`");
    keys(pointer).with_context(not_one)?.try_fold(root, |parent, key| {
        child(parent, key).with_context(|| format!("{pointer} has no place for `{key}`"))
    })
}

fn child<'a>(parent: &'a mut Value, key: &str) -> Option<&'a mut Value> {
    if parent.is_null() {
        *parent = if key == "-" { Value::Array(Vec::new()) } else { Map::new().into() };
    }
    match parent {
        Value::Object(map) => Some(map.entry(unescape(key)).or_insert(Value::Null)),
        Value::Array(list) => match key {
            "-" => Some(list.push_mut(Value::Null)),
            index => list.get_mut(index.parse::<usize>().ok()?),
        },
        _ => None,
    }
}

fn unescape(key: &str) -> String {
    key.replace("~1", "/").replace("~0", "~")
}
