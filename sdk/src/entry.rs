//! What is known of an object without fetching it.
//!
//! An entry never changes. A newer one is chained on to it instead, which lets every handle on an
//! object lend out `&str`s and still see a rename made through another handle.

use std::cell::{Cell, OnceCell};
use std::collections::BTreeMap;

use serde::Deserialize;

use crate::host::Id;
use crate::{Ref, Value};

#[derive(Deserialize)]
#[serde(from = "Listed")]
pub(crate) struct Entry {
    pub id: Id,
    pub reference: Ref,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub scope: Scope,
    pub application: Option<String>,
    pub writable: bool,
    pub removed: Cell<bool>,
    newer: OnceCell<Box<Entry>>,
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
    labels: BTreeMap<String, String>,
    annotations: BTreeMap<String, String>,
    scope: Scope,
    application: Option<String>,
    writable: bool,
}

impl From<Listed> for Entry {
    fn from(listed: Listed) -> Self {
        let Listed { id, api_version, kind, namespace, name, labels, annotations, .. } = listed;
        Self {
            id,
            reference: Ref { api_version, kind, namespace, name },
            labels,
            annotations,
            scope: listed.scope,
            application: listed.application,
            writable: listed.writable,
            removed: Cell::new(false),
            newer: OnceCell::new(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Scope {
    Cluster,
    Namespaced,
}

impl Entry {
    /// The entry of a writable object, of which `head` has at least the type and the metadata.
    pub fn new(id: Id, head: &Value, scope: Scope, application: Option<String>) -> Self {
        let mut reference = Ref::of(head);
        reference.namespace.take_if(|_| scope == Scope::Cluster);
        Self {
            id,
            reference,
            labels: strings(&head["metadata"]["labels"]),
            annotations: strings(&head["metadata"]["annotations"]),
            scope,
            application,
            writable: true,
            removed: Cell::new(false),
            newer: OnceCell::new(),
        }
    }

    pub fn latest(&self) -> &Self {
        let mut entry = self;
        while let Some(newer) = entry.newer.get() {
            entry = newer;
        }
        entry
    }

    pub fn update(&self, head: &Value) {
        let newer = Self::new(self.id, head, self.scope, self.application.clone());
        self.latest().newer.get_or_init(|| Box::new(newer));
    }
}

pub(crate) fn strings(map: &Value) -> BTreeMap<String, String> {
    let pairs = map.as_object().into_iter().flatten();
    pairs.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.into()))).collect()
}
