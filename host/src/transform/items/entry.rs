//! What `entries` tells a guest about each object.

use serde::{Serialize, Serializer};

use super::{Id, Items};
use crate::resource::{Node, Scope, Scopes};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ItemEntry<'a> {
    id: Id,
    api_version: &'a str,
    kind: &'a str,
    namespace: Option<&'a str>,
    name: &'a str,
    labels: Strings,
    annotations: Strings,
    scope: Scope,
    application: Option<&'a str>,
    writable: bool,
}

/// A map whose values are strings, even where a manifest forgot to quote them.
struct Strings(Node);

impl Serialize for Strings {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let pairs = self.0.entries();
        out.collect_map(pairs.map(|(key, value)| (key, value.text().unwrap_or_default())))
    }
}

impl Items {
    pub fn entries(&self) -> String {
        let scopes = Scopes::of(self.present().map(|(_, slot)| &slot.draft));
        let entries = self.present().map(|(id, slot)| {
            let (object, view) = (&slot.draft, slot.view());
            let scope = scopes.scope(object.group(), object.kind());
            let strings = |key| Strings(view.find(&["metadata", key]).cloned().unwrap_or_default());
            ItemEntry {
                id,
                api_version: object.api_version(),
                kind: object.kind(),
                namespace: object.namespace().filter(|_| scope == Scope::Namespaced),
                name: object.name(),
                labels: strings("labels"),
                annotations: strings("annotations"),
                scope,
                application: object.application.as_deref(),
                writable: slot.is_writable,
            }
        });
        serde_json::to_string(&entries.collect::<Vec<_>>()).expect("an entry has a JSON form")
    }
}
