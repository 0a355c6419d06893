//! The namespaces that get a copy, and the copying of objects into them.

use std::collections::BTreeSet;

use kfx_sdk::prelude::*;

pub struct Teams {
    items: Items,
    namespaces: BTreeSet<String>,
}

impl Teams {
    pub fn new(items: &Items, namespaces: &[String]) -> Result<Self> {
        ensure!(!namespaces.is_empty(), "`namespaces` is empty, so the operator would run nowhere");
        for name in namespaces {
            let is_label = (1..=63).contains(&name.len())
                && name.trim_matches('-') == name
                && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
            ensure!(is_label, "`{name}` is not a name for a namespace");
        }
        Ok(Self { items: items.clone(), namespaces: namespaces.iter().cloned().collect() })
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.namespaces.iter().map(String::as_str)
    }

    pub fn includes(&self, namespace: Option<&str>) -> bool {
        namespace.is_some_and(|namespace| self.namespaces.contains(namespace))
    }

    /// Adds each Namespace that nothing in the list makes. The operator's own is taken to exist.
    pub fn ensure_namespaces(&self, operator: &Object) {
        for name in self.iter().filter(|name| operator.namespace() != Some(name)) {
            let makers =
                [Ref::new("v1", "Namespace", name), Ref::new("kubeflow.org/v1", "Profile", name)];
            if makers.iter().all(|maker| self.items.find(maker).is_none()) {
                let namespace =
                    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
                self.items.add(namespace, Some(operator));
            }
        }
    }

    /// Gives each team a copy. One that the list already has there, perhaps the team's own, stays.
    pub fn copy(&self, object: &Object) {
        for namespace in self.iter() {
            if self.items.find(&object.reference().clone().within(namespace)).is_none() {
                self.items.add(placed(object, Some(namespace), object.name()), Some(object));
            }
        }
    }

    /// Removes an original, unless it stands in a team's namespace and so is that team's copy.
    pub fn vacate(&self, object: &Object) {
        if object.is_writable() && !self.includes(object.namespace()) {
            object.remove();
        }
    }
}

/// The object's manifest, at another place.
pub fn placed(object: &Object, namespace: Option<&str>, name: &str) -> Value {
    let mut manifest = object.value();
    manifest["metadata"]["name"] = name.into();
    match namespace {
        Some(namespace) => manifest["metadata"]["namespace"] = namespace.into(),
        None => drop(pointer::unset(&mut manifest, "/metadata/namespace")),
    }
    manifest
}

/// The name of a team's copy of an object that cannot go into its namespace.
pub fn own_name(object: &Object, namespace: &str) -> String {
    format!("{}-{namespace}", object.name())
}
