//! What a script changed in an object.
//!
//! A list that differs is one change. kfx pairs its items with the old ones, wherever they moved.

use kfx_sdk::{Value as Json, pointer};
use starlark::values::dict::DictRef;
use starlark::values::{Heap, Value};

use crate::convert::to_starlark;
use crate::tree;

pub struct Change<'v, 'a> {
    pub path: Vec<&'a str>,
    /// None if the field is gone.
    pub value: Option<Value<'v>>,
}

impl Change<'_, '_> {
    pub fn pointer(&self) -> String {
        self.path.iter().fold(String::new(), |parent, key| pointer::join(&parent, key))
    }
}

pub fn between<'v: 'a, 'a>(old: &'a Json, new: Value<'v>, heap: Heap<'v>) -> Vec<Change<'v, 'a>> {
    let mut changes = Vec::new();
    compare(old, new, &mut Vec::new(), &mut changes, heap);
    changes
}

fn compare<'v: 'a, 'a>(
    old: &'a Json,
    new: Value<'v>,
    path: &mut Vec<&'a str>,
    changes: &mut Vec<Change<'v, 'a>>,
    heap: Heap<'v>,
) {
    let dict = DictRef::from_value(new).filter(|it| it.keys().all(|k| k.unpack_str().is_some()));
    let (Json::Object(old), Some(dict)) = (old, dict) else {
        let change = || Change { path: path.clone(), value: Some(new) };
        return changes.extend((!is_same(old, new, heap)).then(change));
    };
    for key in old.keys().filter(|key| dict.get_str(key).is_none()) {
        changes.push(Change { path: [path, &[key.as_str()][..]].concat(), value: None });
    }
    for (key, value) in dict.iter() {
        let key = key.unpack_str().unwrap_or_default();
        path.push(key);
        match old.get(key) {
            Some(old) => compare(old, value, path, changes, heap),
            None => changes.push(Change { path: path.clone(), value: Some(value) }),
        }
        path.pop();
    }
}

fn is_same<'v>(old: &Json, new: Value<'v>, heap: Heap<'v>) -> bool {
    match old {
        Json::Object(map) => DictRef::from_value(new).is_some_and(|dict| {
            let is_kept = |(key, old): (&String, &Json)| {
                dict.get_str(key).is_some_and(|new| is_same(old, new, heap))
            };
            map.len() == dict.len() && map.iter().all(is_kept)
        }),
        Json::Array(old) => tree::items(new).is_some_and(|new| {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| is_same(old, *new, heap))
        }),
        Json::String(text) => new.unpack_str() == Some(text),
        scalar => to_starlark(scalar, heap).equals(new).unwrap_or(false),
    }
}
