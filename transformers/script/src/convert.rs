//! JSON to Starlark's dicts and lists, and back.

use kfx_sdk::{Map, Result, Value as Json, anyhow};
use starlark::values::dict::{AllocDict, DictRef};
use starlark::values::float::StarlarkFloat;
use starlark::values::list::AllocList;
use starlark::values::{Heap, UnpackValue, Value, ValueLike};

use crate::tree::{self, NESTING};

pub fn to_starlark<'v>(json: &Json, heap: Heap<'v>) -> Value<'v> {
    match json {
        Json::Array(items) => heap.alloc(AllocList(items.iter().map(|it| to_starlark(it, heap)))),
        Json::Object(map) => heap.alloc(AllocDict(
            map.iter().map(|(key, value)| (heap.alloc_str_intern(key), to_starlark(value, heap))),
        )),
        // The crate's own conversion panics on a number such as `1e999`.
        Json::Number(number) if number.as_f64().is_none() => {
            heap.alloc(number.to_string().parse().unwrap_or(f64::NAN))
        }
        scalar => heap.alloc(scalar),
    }
}

/// `path` leads to `value`, for the message about a part that JSON cannot hold.
pub fn to_json(value: Value, path: &[&str]) -> Result<Json> {
    convert(value, path.len()).map_err(|Misfit { mut keys, reason }| {
        keys.extend(path.iter().rev().map(|key| format!(".{key}")));
        let path = String::from_iter(keys.into_iter().rev());
        match path.strip_prefix('.').unwrap_or(&path) {
            "" => anyhow!("this value {reason}"),
            path => anyhow!("`{path}` {reason}"),
        }
    })
}

struct Misfit {
    /// From the inside out, each as `.key` or `[index]`.
    keys: Vec<String>,
    reason: String,
}

impl Misfit {
    fn new(reason: impl Into<String>) -> Self {
        Self { keys: Vec::new(), reason: reason.into() }
    }

    fn within(mut self, key: String, depth: usize) -> Self {
        // The path round a cycle has no end.
        const SHOWN: usize = 16;

        self.keys.extend((depth < SHOWN).then_some(key));
        self
    }
}

fn convert(value: Value, depth: usize) -> Result<Json, Misfit> {
    if depth > NESTING {
        return Err(Misfit::new(format!("holds itself, or is more than {NESTING} levels deep")));
    }
    if let Some(dict) = DictRef::from_value(value) {
        let mut map = Map::new();
        for (key, value) in dict.iter() {
            let key = key.unpack_str().ok_or_else(|| {
                Misfit::new(format!("has a key of type {}, and not a string", key.get_type()))
            })?;
            let json = convert(value, depth + 1).map_err(|e| e.within(format!(".{key}"), depth));
            map.insert(key.to_owned(), json?);
        }
        return Ok(map.into());
    }
    let Some(items) = tree::items(value) else { return scalar(value) };
    let item = |(index, item): (usize, &Value)| {
        convert(*item, depth + 1).map_err(|misfit| misfit.within(format!("[{index}]"), depth))
    };
    items.iter().enumerate().map(item).collect()
}

fn scalar(value: Value) -> Result<Json, Misfit> {
    if let Some(text) = value.unpack_str() {
        Ok(text.into())
    } else if let Some(truth) = value.unpack_bool() {
        Ok(truth.into())
    } else if value.is_none() {
        Ok(Json::Null)
    } else if let Some(&StarlarkFloat(number)) = value.downcast_ref() {
        let finite = number.is_finite().then(|| number.into());
        finite.ok_or_else(|| Misfit::new("is not a finite number"))
    } else if let Ok(Some(number)) = i64::unpack_value(value) {
        Ok(number.into())
    } else if let Ok(Some(number)) = u64::unpack_value(value) {
        Ok(number.into())
    } else {
        Err(Misfit::new(match value.get_type() {
            "int" => "is an integer of more than 64 bits".to_owned(),
            other => format!("is a {other}, which JSON and YAML cannot hold"),
        }))
    }
}
