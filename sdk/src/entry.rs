//! What is known of an object without fetching it.
//!
//! An object's [`Metadata`] never changes. A newer one is chained on to it instead, which lets every
//! handle on the object lend out `&str`s and still see a rename made through another handle.

use std::cell::{Cell, OnceCell};
use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::host::Id;
use crate::{Ref, Value};

#[derive(Deserialize)]
#[serde(from = "Listed")]
pub(crate) struct Entry {
    pub id: Id,
    pub application: Option<String>,
    pub writable: bool,
    pub removed: Cell<bool>,
    /// A label or an annotation has been written since the latest metadata was read.
    pub has_stale_labels: Cell<bool>,
    first: Metadata,
}

pub(crate) struct Metadata {
    pub reference: Ref,
    pub scope: Scope,
    pub labels: StringMap,
    pub annotations: StringMap,
    newer: OnceCell<Box<Metadata>>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Scope {
    Cluster,
    Namespaced,
}

/// An entry as kfx spells it. `serde(flatten)` would do, but it buffers, and every guest pays.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    id: Id,
    api_version: String,
    kind: String,
    namespace: Option<String>,
    name: String,
    labels: StringMap,
    annotations: StringMap,
    scope: Scope,
    application: Option<String>,
    writable: bool,
}

impl From<Listed> for Entry {
    fn from(listed: Listed) -> Self {
        let Listed { api_version, kind, namespace, name, scope, labels, annotations, .. } = listed;
        let reference = Ref { api_version, kind, namespace, name };
        Self {
            id: listed.id,
            application: listed.application,
            writable: listed.writable,
            removed: Cell::new(false),
            has_stale_labels: Cell::new(false),
            first: Metadata { reference, scope, labels, annotations, newer: OnceCell::new() },
        }
    }
}

impl Entry {
    /// The entry of an added object.
    pub fn new(id: Id, manifest: &Value, scope: Scope, application: Option<String>) -> Self {
        Self {
            id,
            application,
            writable: true,
            removed: Cell::new(false),
            has_stale_labels: Cell::new(false),
            first: Metadata::of(manifest, scope),
        }
    }

    pub fn latest(&self) -> &Metadata {
        let mut metadata = &self.first;
        while let Some(newer) = metadata.newer.get() {
            metadata = newer;
        }
        metadata
    }

    /// `manifest` has at least the object's type and its metadata.
    pub fn update(&self, manifest: &Value, scope: Scope) {
        self.latest().newer.get_or_init(|| Box::new(Metadata::of(manifest, scope)));
        self.has_stale_labels.set(false);
    }
}

impl Metadata {
    fn of(manifest: &Value, scope: Scope) -> Self {
        let field = |key| text(&manifest["metadata"][key]);
        let namespace = Some(field("namespace")).filter(|_| scope == Scope::Namespaced);
        let (api_version, kind) = (text(&manifest["apiVersion"]), text(&manifest["kind"]));
        let map =
            |key| StringMap { json: "".into(), map: strings(&manifest["metadata"][key]).into() };
        Self {
            reference: Ref::new(&api_version, &kind, &field("name")).within(namespace.as_deref()),
            scope,
            labels: map("labels"),
            annotations: map("annotations"),
            newer: OnceCell::new(),
        }
    }
}

/// Labels or annotations. Those that kfx lists are parsed on first use, since most are never read.
pub(crate) struct StringMap {
    json: Box<str>,
    map: OnceCell<BTreeMap<String, String>>,
}

impl StringMap {
    pub fn get(&self) -> &BTreeMap<String, String> {
        self.map.get_or_init(|| strings(&self.json.parse().unwrap_or_default()))
    }
}

impl<'de> Deserialize<'de> for StringMap {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let json = <&RawValue>::deserialize(from)?.get();
        Ok(Self { json: if json == "{}" { "" } else { json }.into(), map: OnceCell::new() })
    }
}

/// A map of labels or annotations as kfx lists it: every value is [`text`].
pub(crate) fn strings(map: &Value) -> BTreeMap<String, String> {
    let mut strings = BTreeMap::new();
    for (key, value) in map.as_object().into_iter().flatten() {
        strings.insert(key.clone(), text(value));
    }
    strings
}

/// A string, or a number or a boolean that a manifest forgot to quote. Anything else is empty.
pub(crate) fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(_) | Value::Bool(_) => value.to_string(),
        _ => String::new(),
    }
}
