//! Containers, and edits of their keyed lists that give the same result when made twice.

use std::ops::{Deref, DerefMut};

use crate::shape::is_container_under;
use crate::{Value, json};

/// A container. It is also a [`Value`], for the fields that have no method here.
pub struct Container<'a> {
    value: &'a mut Value,
    init: bool,
}

impl Container<'_> {
    /// The container's name, which a custom resource may leave empty.
    pub fn name(&self) -> &str {
        self["name"].as_str().unwrap_or_default()
    }

    /// The container's image.
    pub fn image(&self) -> Option<&str> {
        self["image"].as_str()
    }

    /// Whether it is among the `initContainers`.
    pub fn is_init(&self) -> bool {
        self.init
    }

    /// The entry of `env` with this name, which has a `value` or a `valueFrom`.
    pub fn env(&self, name: &str) -> Option<&Value> {
        self["env"].as_array()?.iter().rfind(|variable| variable["name"] == name)
    }

    /// Sets an environment variable, in its place if it is already there.
    pub fn set_env(&mut self, name: &str, value: &str) {
        upsert(list_mut(self, "env"), "name", json!({"name": name, "value": value}));
    }

    /// Sets an environment variable to a `valueFrom`, such as `{"secretKeyRef": …}`.
    pub fn set_env_from(&mut self, name: &str, source: Value) {
        upsert(list_mut(self, "env"), "name", json!({"name": name, "valueFrom": source}));
    }

    /// Mounts a volume of the pod read-only at `path`, in place of what was mounted there.
    pub fn mount(&mut self, volume: &str, path: &str) {
        self.set_mount(json!({"name": volume, "mountPath": path, "readOnly": true}));
    }

    /// Adds an entry to `volumeMounts`, or replaces the one with the same `mountPath`.
    pub fn set_mount(&mut self, mount: Value) {
        upsert(list_mut(self, "volumeMounts"), "mountPath", mount);
    }
}

impl Deref for Container<'_> {
    type Target = Value;

    fn deref(&self) -> &Value {
        self.value
    }
}

impl DerefMut for Container<'_> {
    fn deref_mut(&mut self) -> &mut Value {
        self.value
    }
}

pub(crate) fn find(value: &mut Value) -> Vec<Container<'_>> {
    fn walk<'a>(value: &'a mut Value, key: &str, found: &mut Vec<Container<'a>>) {
        if is_container_under(key, &*value) {
            return found.push(Container { value, init: key == "initContainers" });
        }
        match value {
            Value::Object(map) => map.iter_mut().for_each(|(key, child)| walk(child, key, found)),
            Value::Array(list) => list.iter_mut().for_each(|child| walk(child, key, found)),
            _ => {}
        }
    }
    let mut found = Vec::new();
    walk(value, "", &mut found);
    found
}

pub(crate) fn list_mut<'a>(parent: &'a mut Value, key: &str) -> &'a mut Vec<Value> {
    if !parent[key].is_array() {
        parent[key] = Value::Array(Vec::new());
    }
    parent[key].as_array_mut().expect("just made a list")
}

pub(crate) fn upsert(list: &mut Vec<Value>, key: &str, item: Value) {
    match list.iter_mut().rfind(|existing| existing[key] == item[key]) {
        Some(existing) => *existing = item,
        None => list.push(item),
    }
}
