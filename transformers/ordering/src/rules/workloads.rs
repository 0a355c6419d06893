//! A workload comes after what its pods need to start and to do their work.
//!
//! Everything here is waited for only until it exists. A claim, above all, may not bind until a
//! pod uses it.

use std::collections::BTreeMap;

use kfx_sdk::Ref;

use super::references::RBAC;
use crate::catalog::{Catalog, Node, SERVICE_ACCOUNT, items_of};
use crate::dependency::{Dependency, State};
use crate::graph::Graph;
use crate::products::CertManager;

/// What a pod cannot start without.
pub fn require(catalog: &Catalog, cert_manager: &CertManager, graph: &mut Graph) {
    for (node, pod) in catalog.workloads() {
        let namespace = catalog[node].namespace();
        let account = catalog.find(SERVICE_ACCOUNT, namespace, &pod.service_account);
        graph.require(node, account.map(Dependency::exists));
        for used in pod.references.iter().filter(|used| !used.optional) {
            let listed = catalog.find(used.kind, namespace, &used.name);
            graph.require(node, listed.map(Dependency::exists));
            // Of all that is not in the list, only a Certificate's Secret is sure to come.
            let unlisted = Ref::new("v1", used.kind.1, &used.name).within(namespace);
            if let (None, Some(certificate)) = (listed, cert_manager.certificate_for(&unlisted)) {
                let issued = Dependency::external(unlisted, State::Exists);
                graph.require(node, [Dependency::exists(certificate), issued]);
            }
        }
    }
}

/// What a pod starts without, and then lacks.
pub fn prefer(catalog: &Catalog, graph: &mut Graph) {
    let bindings = bindings_by_account(catalog);
    for (node, pod) in catalog.workloads() {
        let namespace = catalog[node].namespace();
        let optional = pod.references.iter().filter(|used| used.optional);
        let configs = optional.filter_map(|used| catalog.find(used.kind, namespace, &used.name));
        let limits = catalog.within(("", "LimitRange"), namespace);
        let rights = bindings.get(&account(catalog, namespace, &pod.service_account));
        let rights = rights.into_iter().flatten().copied();
        graph.prefer(node, configs.chain(limits).chain(rights).map(Dependency::exists));
    }
}

fn bindings_by_account(catalog: &Catalog) -> BTreeMap<Ref, Vec<Node>> {
    let mut found = BTreeMap::<_, Vec<_>>::new();
    let kinds = [(RBAC, "ClusterRoleBinding"), (RBAC, "RoleBinding")];
    for binding in kinds.into_iter().flat_map(|kind| catalog.of_kind(kind)) {
        let subjects = catalog[binding].get("/subjects").unwrap_or_default();
        for subject in items_of(&subjects).iter().filter(|s| s["kind"] == SERVICE_ACCOUNT.1) {
            let namespace = subject["namespace"].as_str().or(catalog[binding].namespace());
            let name = subject["name"].as_str().unwrap_or_default();
            found.entry(account(catalog, namespace, name)).or_default().push(binding);
        }
    }
    found
}

/// One name for an account, whether or not the one who refers to it gives its namespace.
fn account(catalog: &Catalog, namespace: Option<&str>, name: &str) -> Ref {
    let listed = catalog.find(SERVICE_ACCOUNT, namespace, name);
    let namespace = listed.map_or(namespace, |node| catalog[node].namespace());
    Ref::new("v1", SERVICE_ACCOUNT.1, name).within(namespace)
}
