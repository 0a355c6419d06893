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
    fn walk<'v>(value: Value<'v>, depth: usize, found: &mut Vec<Value<'v>>) {
        let is_pod = shape::is_pod_spec(Shaped(value));
        found.extend(is_pod.then_some(value));
        for (_, child) in tree::collections(value).into_iter().filter(|_| depth < NESTING) {
            // One pod spec may be a field of another, as KServe's `workerSpec` is.
            if !is_pod || shape::is_pod_spec(Shaped(child)) {
                walk(child, depth + 1, found);
            }
        }
    }
    let mut found = Vec::new();
    walk(value, 0, &mut found);
    found
}

pub fn containers(value: Value<'_>) -> Vec<Value<'_>> {
    fn walk<'v>(value: Value<'v>, key: &str, depth: usize, found: &mut Vec<Value<'v>>) {
        if shape::is_container_under(key, Shaped(value)) {
            return found.push(value);
        }
        for (inner, child) in tree::collections(value).into_iter().filter(|_| depth < NESTING) {
            walk(child, if let Key::Field(inner) = inner { inner } else { key }, depth + 1, found);
        }
    }
    let mut found = Vec::new();
    walk(value, "", 0, &mut found);
    found
}
