//! Edges to the objects that another one names.

use crate::catalog::{Catalog, Kind, NAMESPACE, Node, SERVICE, SERVICE_ACCOUNT, kind_of};
use crate::dependency::Dependency;
use crate::products;

pub const RBAC: &str = "rbac.authorization.k8s.io";
pub const ADMISSION: &str = "admissionregistration.k8s.io";

/// What the API server needs before it will take the object at all: its namespace and its CRD.
pub fn namespace_and_crd(catalog: &Catalog, node: Node) -> Vec<Dependency> {
    let object = &catalog[node];
    let mut dependencies = object.namespace().map_or_else(Vec::new, |namespace| {
        match catalog.find(NAMESPACE, None, namespace) {
            Some(listed) => vec![Dependency::exists(listed)],
            None => products::profile_namespace(catalog, namespace),
        }
    });
    dependencies.extend(catalog.crd(kind_of(object)).map(Dependency::ready));
    dependencies
}

/// The objects in the list that this one names, outside any pod spec.
pub fn named(catalog: &Catalog, node: Node) -> Vec<Dependency> {
    let object = &catalog[node];
    let find =
        |kind: Kind, pointer| catalog.find(kind, object.namespace(), &object.get_str(pointer)?);
    let found = match kind_of(object) {
        // Only a user who may bind any role can bind one that does not exist yet.
        (RBAC, "RoleBinding" | "ClusterRoleBinding") => {
            let kind = object.get_str("/roleRef/kind").unwrap_or_default();
            vec![find((RBAC, &kind), "/roleRef/name")]
        }
        // A token whose account does not exist is deleted.
        ("", "Secret") => {
            let account = object.annotation("kubernetes.io/service-account.name");
            vec![account.and_then(|name| catalog.find(SERVICE_ACCOUNT, object.namespace(), name))]
        }
        ("", "PersistentVolumeClaim") => vec![
            find(("storage.k8s.io", "StorageClass"), "/spec/storageClassName"),
            find(("", "PersistentVolume"), "/spec/volumeName"),
        ],
        ("apps", "StatefulSet") => vec![find(SERVICE, "/spec/serviceName")],
        (ADMISSION, binding) if binding.ends_with("PolicyBinding") => {
            vec![find((ADMISSION, binding.trim_end_matches("Binding")), "/spec/policyName")]
        }
        _ => Vec::new(),
    };
    found.into_iter().flatten().map(Dependency::exists).collect()
}
