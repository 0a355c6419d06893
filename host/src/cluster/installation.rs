//! What names an installation, and the part of it that one command is about.

use std::fmt;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::api::{Collection, Resource};
use super::inventory::SCOPES;
use crate::resource::{Identity, Scope, Text};

/// The annotation that says whose an object is. Nothing is deleted without it.
pub const OWNER: &str = "kfx/owner";
/// The label on what kfx stores about an installation.
pub const LABEL: &str = "kfx/installation";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Installation {
    pub name: Text,
    /// Holds the inventory and the Lease.
    pub namespace: Text,
}

impl Installation {
    /// The name as Kubernetes takes it, in an object's name or a label.
    pub(super) fn slug(&self) -> String {
        let legible = (self.name.chars().take(32)).map(|c| match c.is_ascii_alphanumeric() {
            true => c.to_ascii_lowercase(),
            false => '-',
        });
        let hash = hex::encode(&Sha256::digest(self.name.as_bytes())[..5]);
        format!("kfx-{}-{hash}", String::from_iter(legible))
    }

    pub(super) fn owns(&self, object: &ObjectMeta) -> bool {
        annotation(object, OWNER) == Some(&self.to_string())
    }

    /// The installation that owns `object`, if it is not this one.
    pub(super) fn other_owner<'a>(&self, object: &'a ObjectMeta) -> Option<&'a str> {
        annotation(object, OWNER).filter(|_| !self.owns(object))
    }

    /// Whether `object` has the name of this installation's Lease, inventory or history.
    pub(super) fn reserves(&self, object: &Identity) -> bool {
        let is_revision = object.is("", "Secret") && object.name.contains("-revision-");
        (object.is("", "ConfigMap") || object.is("coordination.k8s.io", "Lease") || is_revision)
            && object.namespace.as_ref() == Some(&self.namespace)
            && object.name.starts_with("kfx-")
            && object.name.starts_with(&self.slug())
    }

    pub(super) fn config_maps(&self) -> Collection {
        Resource::built_in("", "configmaps", Scope::Namespaced).within(Some(&self.namespace))
    }

    pub(super) fn secrets(&self) -> Collection {
        Resource::built_in("", "secrets", Scope::Namespaced).within(Some(&self.namespace))
    }

    /// Stands for the ConfigMaps that hold the inventory.
    pub(super) fn inventory(&self) -> Identity {
        let (namespace, name) = (Some(self.namespace.clone()), self.slug().into());
        Identity { group: Text::new(), kind: "ConfigMap".into(), namespace, name }
    }

    pub(super) fn leases(&self) -> Collection {
        let leases = Resource::built_in("coordination.k8s.io", "leases", Scope::Namespaced);
        leases.within(Some(&self.namespace))
    }
}

/// The value of [`OWNER`].
impl fmt::Display for Installation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

pub(super) fn annotation<'a>(object: &'a ObjectMeta, key: &str) -> Option<&'a str> {
    object.annotations.as_ref()?.get(key).map(String::as_str)
}

/// The default is everything.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    pub scope: Option<Scope>,
    pub applications: Vec<String>,
}

impl Selection {
    pub(super) fn covers(&self, other: &Self) -> bool {
        let has_applications = !other.applications.is_empty()
            && other.applications.iter().all(|name| self.has_application(Some(name)));
        (self.scope.is_none() || self.scope == other.scope)
            && (self.applications.is_empty() || has_applications)
    }

    pub(super) fn overlaps(&self, other: &Self) -> bool {
        other.scope.is_none_or(|scope| self.has_scope(scope))
            && (other.applications.is_empty()
                || other.applications.iter().any(|name| self.has_application(Some(name))))
    }

    pub(super) fn scopes(&self) -> impl Iterator<Item = Scope> {
        SCOPES.into_iter().filter(|&scope| self.has_scope(scope))
    }

    pub(super) fn has_scope(&self, apply_scope: Scope) -> bool {
        self.scope.is_none_or(|scope| scope == apply_scope)
    }

    pub(super) fn has(&self, apply_scope: Scope, application: Option<&str>) -> bool {
        self.has_scope(apply_scope) && self.has_application(application)
    }

    pub(super) fn has_application(&self, application: Option<&str>) -> bool {
        let is_named = |name: &String| Some(name.as_str()) == application;
        self.applications.is_empty() || self.applications.iter().any(is_named)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_gives_a_valid_and_distinct_slug() {
        let slug = |name: &str| {
            let (name, namespace) = (name.into(), "default".into());
            Installation { name, namespace }.slug()
        };
        assert!(slug("My Café/1").starts_with("kfx-my-caf--1-"));
        assert_ne!(slug("a b"), slug("a_b"));
        assert!(slug(&"x".repeat(500)).len() <= 63);
    }
}
