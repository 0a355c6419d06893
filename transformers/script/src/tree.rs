//! Reads nested Starlark values, which may be of any type and may hold themselves.

use kfx_sdk::pointer;
use starlark::values::Value;
use starlark::values::dict::DictRef;
use starlark::values::list::ListRef;
use starlark::values::tuple::TupleRef;

/// As deep as kfx lets an object be. It also ends a walk round a cycle.
pub const NESTING: usize = 120;

pub fn field<'v>(value: Value<'v>, key: &str) -> Option<Value<'v>> {
    DictRef::from_value(value)?.get_str(key)
}

pub fn find<'v>(value: Value<'v>, keys: &[&str]) -> Option<Value<'v>> {
    keys.iter().try_fold(value, |value, key| field(value, key))
}

pub fn text<'v>(value: Value<'v>, keys: &[&str]) -> Option<&'v str> {
    find(value, keys)?.unpack_str()
}

/// The items of a list or a tuple.
pub fn items(value: Value<'_>) -> Option<&[Value<'_>]> {
    let tuple = || TupleRef::from_value(value).map(TupleRef::content);
    ListRef::from_value(value).map(ListRef::content).or_else(tuple)
}

/// Where a value is in its parent.
#[derive(Clone, Copy)]
pub enum Key<'v> {
    Field(&'v str),
    Index(usize),
}

impl Key<'_> {
    pub fn below(self, parent: &str) -> String {
        match self {
            Self::Field(key) => pointer::join(parent, key),
            Self::Index(index) => pointer::join(parent, index),
        }
    }
}

/// The dicts, lists and tuples directly inside `value`.
pub fn collections(value: Value<'_>) -> Vec<(Key<'_>, Value<'_>)> {
    let is_collection = |(_, child): &(Key, Value)| {
        DictRef::from_value(*child).is_some() || items(*child).is_some()
    };
    match DictRef::from_value(value) {
        Some(dict) => (dict.iter())
            .filter_map(|(key, child)| Some((Key::Field(key.unpack_str()?), child)))
            .filter(is_collection)
            .collect(),
        None => (items(value).unwrap_or_default().iter().enumerate())
            .map(|(index, child)| (Key::Index(index), *child))
            .filter(is_collection)
            .collect(),
    }
}

/// The JSON pointer at which `root` holds that very `part`.
pub fn pointer_to<'v>(root: Value<'v>, part: Value<'v>) -> Option<String> {
    fn search<'v>(value: Value<'v>, part: Value<'v>, depth: usize) -> Option<String> {
        if value.ptr_eq(part) {
            return Some(String::new());
        }
        let mut inner = collections(value).into_iter().filter(|_| depth < NESTING);
        inner.find_map(|(key, child)| Some(key.below("") + &search(child, part, depth + 1)?))
    }
    search(root, part, 0)
}
