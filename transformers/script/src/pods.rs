//! Finds pod specs and containers in dicts, by the shapes that the SDK knows them by.

use kfx_sdk::shape::{self, Json};
use starlark::values::Value;

use crate::tree::{self, Key, NESTING};

#[derive(Clone, Copy)]
struct Shaped<'v>(Value<'v>);

impl<'v> Json<'v> for Shaped<'v> {
    fn field(self, key: &str) -> Option<Self> {
        tree::field(self.0, key).map(Self)
    }

    fn text(self) -> Option<&'v str> {
        self.0.unpack_str()
    }

    fn items(self) -> impl Iterator<Item = Self> {
        tree::items(self.0).unwrap_or_default().iter().copied().map(Self)
    }
}

pub fn pods(value: Value<'_>) -> Vec<Value<'_>> {
    let mut pods = outermost(value, &|_, value| shape::is_pod_spec(value));
    // One pod spec may be a field of another, as KServe's `workerSpec` is.
    let mut level = pods.clone();
    for _ in 0..NESTING {
        let fields = level.into_iter().flat_map(tree::collections).map(|(_, field)| field);
        level = fields.filter(|field| shape::is_pod_spec(Shaped(*field))).collect();
        pods.extend(&level);
    }
    pods
}

pub fn templates(value: Value<'_>) -> Vec<Value<'_>> {
    outermost(value, &|_, value| shape::is_pod_template(value))
}

pub fn containers(value: Value<'_>) -> Vec<Value<'_>> {
    outermost(value, &|key, value| shape::is_container_under(key, value))
}

/// Takes a value, and the key that it or its list is under.
type Test<'a> = &'a dyn Fn(&str, Shaped) -> bool;

fn outermost<'v>(root: Value<'v>, test: Test) -> Vec<Value<'v>> {
    fn walk<'v>(value: Value<'v>, key: &str, depth: usize, test: Test, found: &mut Vec<Value<'v>>) {
        if test(key, Shaped(value)) {
            return found.push(value);
        }
        for (inner, child) in tree::collections(value).into_iter().filter(|_| depth < NESTING) {
            let key = if let Key::Field(inner) = inner { inner } else { key };
            walk(child, key, depth + 1, test, found);
        }
    }
    let mut found = Vec::new();
    walk(root, "", 0, test, &mut found);
    found
}
