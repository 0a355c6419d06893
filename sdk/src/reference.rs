//! Names for objects that may not be in the list, and for the states that they reach.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use crate::Value;

/// The name of an object, in the list or in the cluster. It prints as `Kind/namespace/name`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Ref {
    /// Such as `apps/v1`. Only the group counts towards an object's identity.
    pub api_version: String,
    /// Such as `Deployment`.
    pub kind: String,
    /// None if the object is cluster-scoped, or names no namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The object's `metadata.name`.
    pub name: String,
}

impl Ref {
    /// Names an object outside any namespace. [`Ref::within`] adds one.
    pub fn new(api_version: &str, kind: &str, name: &str) -> Self {
        Self {
            api_version: api_version.into(),
            kind: kind.into(),
            namespace: None,
            name: name.into(),
        }
    }

    /// The same name in `namespace`, which is a `&str` or an `Option<&str>`.
    #[must_use]
    pub fn within<'a>(self, namespace: impl Into<Option<&'a str>>) -> Self {
        let namespace = namespace.into().filter(|name| !name.is_empty());
        Self { namespace: namespace.map(String::from), ..self }
    }

    /// Names the object that `manifest` describes.
    pub fn of(manifest: &Value) -> Self {
        let text = |pointer| manifest.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        Self::new(text("/apiVersion"), text("/kind"), text("/metadata/name"))
            .within(text("/metadata/namespace"))
    }

    /// The API group, which is empty for the core group.
    pub fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    /// Whether both name one object, at any version of its API.
    pub fn is_same(&self, other: &Self) -> bool {
        self.name == other.name
            && self.kind == other.kind
            && self.namespace == other.namespace
            && self.group() == other.group()
    }
}

impl Display for Ref {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{}/{namespace}/{}", self.kind, self.name),
            None => write!(f, "{}/{}", self.kind, self.name),
        }
    }
}

/// The state that an object waits for in another. It prints as the guest interface spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Until<'a> {
    /// The cluster has the object.
    Exists,
    /// The object is ready, by the rule for its kind.
    Ready,
    /// The condition of this type is `True`.
    Condition(&'a str),
    /// The field at this JSON pointer is not empty.
    Field(&'a str),
}

impl Display for Until<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exists => f.write_str("exists"),
            Self::Ready => f.write_str("ready"),
            Self::Condition(kind) => write!(f, "condition={kind}"),
            Self::Field(pointer) => write!(f, "field={pointer}"),
        }
    }
}
