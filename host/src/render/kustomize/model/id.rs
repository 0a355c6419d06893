//! What names an object to kustomize, for which, unlike a cluster, the API version counts.

use std::fmt;
use std::sync::LazyLock;

use crate::render::kustomize::schema::Schema;
use crate::resource::{Object, Text};

/// The namespace of a cluster-scoped object. A target's regular expression can match it.
const NO_NAMESPACE: &str = "_non_namespaceable_";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Type {
    pub group: Text,
    pub version: Text,
    pub kind: Text,
}

impl Type {
    pub fn new(group: &str, version: &str, kind: &str) -> Self {
        Self { group: group.into(), version: version.into(), kind: kind.into() }
    }

    /// Whether `other` agrees with each part of this that is not empty.
    pub fn selects(&self, other: &Self) -> bool {
        let agrees = |part: &Text, other: &Text| part.is_empty() || part == other;
        agrees(&self.kind, &other.kind)
            && agrees(&self.group, &other.group)
            && agrees(&self.version, &other.version)
    }

    pub fn is_crd(&self) -> bool {
        self.kind == "CustomResourceDefinition"
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Id {
    pub of: Type,
    /// Never empty: an object that names none is in `default`.
    pub namespace: Text,
    pub name: Text,
}

impl Id {
    pub fn new(of: Type, namespace: &str, name: &str, api: &Schema) -> Self {
        static CLUSTER: LazyLock<Text> = LazyLock::new(|| NO_NAMESPACE.into());

        let namespace = match namespace {
            _ if api.is_cluster_scoped(&of) => CLUSTER.clone(),
            "" => "default".into(),
            named => named.into(),
        };
        Self { of, namespace, name: name.into() }
    }

    pub fn of(object: &Object, api: &Schema) -> Self {
        let of = Type::new(object.group(), object.version(), object.kind());
        Self::new(of, object.namespace().unwrap_or_default(), object.name(), api)
    }

    pub fn is_cluster_scoped(&self) -> bool {
        self.namespace == NO_NAMESPACE
    }

    /// The namespaces whose objects this one can refer to, in each of their spellings.
    pub fn namespaces_in_reach(&self) -> Vec<&str> {
        match self.namespace.as_str() {
            "default" => vec![NO_NAMESPACE, "default", ""],
            namespace => vec![NO_NAMESPACE, namespace],
        }
    }

    pub fn api_version(&self) -> String {
        match self.of.group.as_str() {
            "" => self.of.version.to_string(),
            group => format!("{group}/{}", self.of.version),
        }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_cluster_scoped() {
            write!(f, "{}/{}", self.of.kind, self.name)
        } else {
            write!(f, "{}/{}/{}", self.of.kind, self.namespace, self.name)
        }
    }
}
