//! The few kinds that mean something to the engine itself.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::installation::annotation;
use crate::resource::{Identity, Text};

pub const RBAC: &str = "rbac.authorization.k8s.io";

pub fn namespace(name: &str) -> Identity {
    Identity { group: Text::new(), kind: "Namespace".into(), namespace: None, name: name.into() }
}

pub fn is_namespace(object: &Identity) -> bool {
    object.is("", "Namespace")
}

pub fn is_definition(object: &Identity) -> bool {
    object.is("apiextensions.k8s.io", "CustomResourceDefinition")
}

const KEEP: &str = "kfx/keep";

/// Whether deleting the object could destroy what its users made.
pub fn holds_data(object: &Identity, live: Option<&ObjectMeta>) -> bool {
    let is_marked =
        live.and_then(|live| annotation(live, KEEP)).is_some_and(|value| value != "false");
    is_marked || is_definition(object) || stands_for_namespace(object) || is_volume(object)
}

/// A Kubeflow Profile owns the Namespace of its name.
pub fn stands_for_namespace(object: &Identity) -> bool {
    is_namespace(object) || object.is("kubeflow.org", "Profile")
}

pub fn is_volume(object: &Identity) -> bool {
    object.is("", "PersistentVolume") || object.is("", "PersistentVolumeClaim")
}
