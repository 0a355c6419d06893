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

/// The place of the object's kind among `kinds`. Any other kind comes after them all.
pub fn rank(kinds: &[impl AsRef<str>], object: &Object) -> usize {
    kinds.iter().position(|kind| kind.as_ref() == object.kind()).unwrap_or(kinds.len())
}

pub fn kfctl_key(object: &Object) -> (usize, String) {
    (rank(KFCTL, object), object.kind().into())
}

pub fn kustomize_rank(object: &Object) -> (Option<usize>, usize) {
    (KUSTOMIZE_LAST.iter().position(|&kind| kind == object.kind()), rank(KUSTOMIZE_FIRST, object))
}

/// kustomize breaks ties by these two strings, in which `~` sorts what is absent last.
pub fn kustomize_key(object: &Object) -> impl Ord + use<> {
    let (group, version) =
        object.api_version().split_once('/').unwrap_or(("~G", object.api_version()));
    (
        kustomize_rank(object),
        !object.is("", "Namespace"),
        format!("{group}_{version}_{}", object.kind()),
        format!("{}|{}", object.namespace().unwrap_or("~X"), object.name()),
    )
}
