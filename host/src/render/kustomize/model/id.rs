//! What names an object to kustomize, for which, unlike a cluster, the API version counts.

use std::fmt;
use std::sync::LazyLock;

use crate::render::kustomize::gvk::Gvk;
use crate::render::kustomize::schema::Schema;
use crate::resource::{Object, Text};

/// The namespace of a cluster-scoped object. A target's regular expression can match it.
const NO_NAMESPACE: &str = "_non_namespaceable_";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Id {
    pub gvk: Gvk,
    /// Never empty: an object that names none is in `default`.
    pub namespace: Text,
    pub name: Text,
}

impl Id {
    pub fn new(gvk: Gvk, namespace: &str, name: &str, api: &Schema) -> Self {
        static CLUSTER: LazyLock<Text> = LazyLock::new(|| NO_NAMESPACE.into());

        let namespace = match namespace {
            _ if api.is_cluster_scoped(&gvk) => CLUSTER.clone(),
            "" => "default".into(),
            named => named.into(),
        };
        Self { gvk, namespace, name: name.into() }
    }

    pub fn of(object: &Object, api: &Schema) -> Self {
        let gvk = Gvk::new(object.group(), object.version(), object.kind());
        Self::new(gvk, object.namespace().unwrap_or_default(), object.name(), api)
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
        match self.gvk.group.as_str() {
            "" => self.gvk.version.to_string(),
            group => format!("{group}/{}", self.gvk.version),
        }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_cluster_scoped() {
            write!(f, "{}/{}", self.gvk.kind, self.name)
        } else {
            write!(f, "{}/{}/{}", self.gvk.kind, self.namespace, self.name)
        }
    }
}
