//! What names an object, and when two names are the same.

use std::collections::BTreeSet;

use crate::entry::text;
use crate::{Ref, Value, scope};

/// A group, a kind, a namespace and a name.
pub(super) type Identity = (String, String, Option<String>, String);

pub(super) fn identity(object: Ref) -> Identity {
    (object.group().into(), object.kind, object.namespace, object.name)
}

/// As [`Ref::of`], but a name that was not quoted, such as `7`, counts too.
pub(super) fn reference(object: &Value) -> Ref {
    let metadata = &object["metadata"];
    Ref::new(&text(&object["apiVersion"]), &text(&object["kind"]), &text(&metadata["name"]))
        .within(&*text(&metadata["namespace"]))
}

/// Reads the object that a call names. Panics if a part is empty.
pub(super) fn parse_reference(json: &str) -> Ref {
    let object: Ref = serde_json::from_str(json).expect("the SDK sends a Ref");
    let is_whole = [&object.api_version, &object.kind, &object.name].iter().all(|p| !p.is_empty());
    assert!(is_whole, "{object} lacks an `apiVersion`, a `kind` or a `name`");
    let namespace = object.namespace.clone();
    object.within(namespace.as_deref())
}

/// Whether `name` can be a part of a URL's path, as Kubernetes asks of every name.
pub(super) fn is_path_segment(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains(['/', '%'])
}

/// The parts of an object's URL, but for its kind.
pub(super) fn path_segments(object: &Ref) -> impl Iterator<Item = &str> {
    let names = [&*object.name].into_iter().chain(object.namespace.as_deref());
    names.chain(object.api_version.splitn(2, '/'))
}

/// Knows the built-in kinds and those of some CRDs. Any other kind counts as namespaced.
pub(super) struct Scopes {
    /// The group and the kind that each cluster-scoped CRD defines.
    custom: BTreeSet<(String, String)>,
}

impl Scopes {
    pub fn of<'a>(objects: impl IntoIterator<Item = &'a Value>) -> Self {
        let crds = objects.into_iter().filter(|object| {
            let name = reference(object);
            (name.group(), &*name.kind) == scope::CRD && object["spec"]["scope"] == "Cluster"
        });
        let kind = |spec: &Value| (text(&spec["group"]), text(&spec["names"]["kind"]));
        let specs = crds.map(|crd| &crd["spec"]).filter(|spec| !spec["group"].is_null());
        Self { custom: specs.map(kind).collect() }
    }

    pub fn is_cluster_scoped(&self, object: &Ref) -> bool {
        scope::is_built_in_cluster_scoped(object.group(), &object.kind)
            || self.custom.contains(&(object.group().into(), object.kind.clone()))
    }

    /// Drops the namespace of a cluster-scoped object, which the API server ignores.
    pub fn normalize(&self, object: Ref) -> Ref {
        if self.is_cluster_scoped(&object) { object.within(None) } else { object }
    }

    pub fn identity(&self, object: &Value) -> Identity {
        identity(self.normalize(reference(object)))
    }
}
