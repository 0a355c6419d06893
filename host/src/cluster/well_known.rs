//! The few kinds that mean something to the engine itself.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::api::{Collection, Resource};
use super::installation::annotation;
use crate::resource::{Identity, Scope, Text, is_custom_group};

pub const RBAC: &str = "rbac.authorization.k8s.io";
const CRD: (&str, &str) = ("apiextensions.k8s.io", "CustomResourceDefinition");

pub fn namespace(name: &str) -> Identity {
    Identity { group: Text::new(), kind: "Namespace".into(), namespace: None, name: name.into() }
}

pub fn crd_of(resource: &Resource) -> Identity {
    let (group, kind) = (CRD.0.into(), CRD.1.into());
    Identity { group, kind, namespace: None, name: resource.qualified().into() }
}

pub fn is_namespace(object: &Identity) -> bool {
    object.is("", "Namespace")
}

pub fn is_crd(object: &Identity) -> bool {
    object.is(CRD.0, CRD.1)
}

pub const KEEP: &str = "kfx/keep";
pub const RESOURCE_POLICY: &str = "helm.sh/resource-policy";

/// Whether deleting the object could destroy what its users made.
pub fn holds_data(object: &Identity, live: Option<&ObjectMeta>) -> bool {
    live.is_some_and(is_marked)
        || is_crd(object)
        || stands_for_namespace(object)
        || is_volume(object)
}

pub fn is_marked(live: &ObjectMeta) -> bool {
    live.annotations.iter().flatten().any(|(key, value)| is_keep_mark(key, value))
}

pub fn is_keep_mark(key: &str, value: &str) -> bool {
    key == KEEP && value != "false"
        || key == RESOURCE_POLICY && value.trim().eq_ignore_ascii_case("keep")
}

/// The ServiceAccount with which a controller deletes this Secret.
pub fn account_of_token(object: &Identity, live: &ObjectMeta) -> Option<Identity> {
    let name = annotation(live, "kubernetes.io/service-account.name")?.into();
    let account = Identity { kind: "ServiceAccount".into(), name, ..object.clone() };
    object.is("", "Secret").then_some(account)
}

/// A Kubeflow Profile owns the Namespace of its name.
pub fn stands_for_namespace(object: &Identity) -> bool {
    is_namespace(object) || object.is("kubeflow.org", "Profile")
}

pub fn is_volume(object: &Identity) -> bool {
    object.is("", "PersistentVolume") || is_claim(object)
}

pub fn is_claim(object: &Identity) -> bool {
    object.is("", "PersistentVolumeClaim")
}

/// Where the claims would be that a controller has made for `object`, if its kind can have any.
pub fn claims_near(object: &Identity) -> Option<Collection> {
    let claims = Resource::built_in("", "persistentvolumeclaims", Scope::Namespaced);
    (is_custom_group(&object.group) || object.is("apps", "StatefulSet"))
        .then(|| claims.holding(object))
}
