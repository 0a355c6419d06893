//! Orders by kind alone, as other tools have them.

use kfx_sdk::Object;

const KFCTL: &[&str] = &[
    "Namespace",
    "ResourceQuota",
    "LimitRange",
    "PodSecurityPolicy",
    "Secret",
    "ConfigMap",
    "StorageClass",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "ServiceAccount",
    "CustomResourceDefinition",
    "ClusterRole",
    "ClusterRoleBinding",
    "Role",
    "RoleBinding",
    "Service",
    "DaemonSet",
    "Pod",
    "ReplicationController",
    "ReplicaSet",
    "Deployment",
    "StatefulSet",
    "Job",
    "CronJob",
    "Ingress",
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
    "APIService",
];

const KUSTOMIZE_FIRST: &[&str] = &[
    "Namespace",
    "ResourceQuota",
    "StorageClass",
    "CustomResourceDefinition",
    "ServiceAccount",
    "PodSecurityPolicy",
    "Role",
    "ClusterRole",
    "RoleBinding",
    "ClusterRoleBinding",
    "ConfigMap",
    "Secret",
    "Endpoints",
    "Service",
    "LimitRange",
    "PriorityClass",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "Deployment",
    "StatefulSet",
    "CronJob",
    "PodDisruptionBudget",
];
const KUSTOMIZE_LAST: &[&str] = &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];

/// A rank, and the texts that break ties. All orders share the type, so the module has one sort.
pub type SortKey = (usize, [String; 2]);

/// The place of the object's kind among `kinds`. Any other kind comes after them all.
fn rank(kinds: &[&str], object: &Object) -> usize {
    kinds.iter().position(|&kind| kind == object.kind()).unwrap_or(kinds.len())
}

pub fn kfctl_key(object: &Object) -> SortKey {
    (rank(KFCTL, object), [object.kind().into(), String::new()])
}

fn kustomize_rank(object: &Object) -> usize {
    match KUSTOMIZE_LAST.iter().position(|&kind| kind == object.kind()) {
        Some(place) => KUSTOMIZE_FIRST.len() + 1 + place,
        None => rank(KUSTOMIZE_FIRST, object),
    }
}

/// kustomize's order of kinds, with ties left as they are.
pub fn kustomize_kind_key(object: &Object) -> SortKey {
    (kustomize_rank(object), Default::default())
}

/// kustomize breaks ties by these two strings, in which `~` sorts what is absent last.
pub fn kustomize_key(object: &Object) -> SortKey {
    let (group, version) =
        object.api_version().split_once('/').unwrap_or(("~G", object.api_version()));
    // A core Namespace goes before a custom resource of that kind.
    let rank = if object.is("", "Namespace") { 0 } else { 1 + kustomize_rank(object) };
    let kind = format!("{group}_{version}_{}", object.kind());
    (rank, [kind, format!("{}|{}", object.namespace().unwrap_or("~X"), object.name())])
}
