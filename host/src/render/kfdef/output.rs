//! kfctl's order of objects, and its outcome when two applications make the same one.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::resource::{Object, Scopes};

const KIND_ORDER: [&str; 28] = [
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

/// Sorts one application's objects. Other kinds come last, by name.
pub fn sort(objects: &mut [Object]) {
    objects.sort_by_cached_key(|object| {
        let rank = KIND_ORDER.iter().position(|kind| *kind == object.kind());
        (rank.unwrap_or(KIND_ORDER.len()), object.kind().to_owned())
    });
}

/// A repeated object keeps its first place and application, and takes its last content: what a
/// cluster held once kfctl had applied every copy.
pub fn join(applications: Vec<Vec<Object>>) -> Vec<Object> {
    let scopes = Scopes::of(applications.iter().flatten());
    let mut places = FxHashMap::default();
    let mut joined: Vec<Object> = Vec::new();
    for mut object in applications.into_iter().flatten() {
        match places.entry(scopes.identity(&object)) {
            Entry::Vacant(place) => {
                place.insert(joined.len());
                joined.push(object);
            }
            Entry::Occupied(place) => {
                let earlier = &mut joined[*place.get()];
                let last = std::mem::replace(&mut object.application, earlier.application.take());
                let first = object.application.as_deref().unwrap_or_default();
                tracing::info!(
                    "{object} of `{first}` is replaced by that of `{}`",
                    last.unwrap_or_default()
                );
                *earlier = object;
            }
        }
    }
    joined
}

/// The same objects as [`join`] gives, each left in the application that has the last word.
pub fn last_copies(mut applications: Vec<Vec<Object>>) -> Vec<Vec<Object>> {
    let scopes = Scopes::of(applications.iter().flatten());
    let mut seen = FxHashSet::default();
    for objects in applications.iter_mut().rev() {
        objects.retain(|object| seen.insert(scopes.identity(object)));
    }
    applications
}
