//! Splits a ClusterRole's rules into those that a Role can grant and those that it cannot.
//!
//! A wildcard goes to the Role, where it means only what is in that namespace, unless its group
//! has nothing that a Role could grant.

use std::collections::BTreeSet;

use kfx_sdk::prelude::*;

/// Kubernetes' own cluster-wide resources, by group. `*` stands for all of a group's.
const CLUSTER_WIDE: [(&str, &[&str]); 16] = [
    ("", &["componentstatuses", "namespaces", "nodes", "persistentvolumes"]),
    ("admissionregistration.k8s.io", &["*"]),
    ("apiextensions.k8s.io", &["*"]),
    ("apiregistration.k8s.io", &["*"]),
    ("authentication.k8s.io", &["*"]),
    (
        "authorization.k8s.io",
        &["selfsubjectaccessreviews", "selfsubjectrulesreviews", "subjectaccessreviews"],
    ),
    ("certificates.k8s.io", &["certificatesigningrequests", "clustertrustbundles", "signers"]),
    ("extensions", &["podsecuritypolicies"]),
    ("flowcontrol.apiserver.k8s.io", &["*"]),
    ("networking.k8s.io", &["ingressclasses", "ipaddresses", "servicecidrs"]),
    ("node.k8s.io", &["*"]),
    ("policy", &["podsecuritypolicies"]),
    ("rbac.authorization.k8s.io", &["clusterrolebindings", "clusterroles"]),
    ("resource.k8s.io", &["deviceclasses", "resourceslices"]),
    ("scheduling.k8s.io", &["priorityclasses"]),
    (
        "storage.k8s.io",
        &[
            "csidrivers",
            "csinodes",
            "storageclasses",
            "volumeattachments",
            "volumeattributesclasses",
        ],
    ),
];

#[derive(Default)]
pub struct Split {
    pub namespaced: Vec<Value>,
    pub cluster_wide: Vec<Value>,
    /// Whether a wildcard may have covered cluster-wide resources, and no longer does.
    pub narrowed: bool,
}

impl Split {
    pub fn of(role: &Object, items: &Items) -> Self {
        let mut split = Self::default();
        for rule in role.get("/rules").iter().filter_map(Value::as_array).flatten() {
            split.add(rule, items);
        }
        split
    }

    /// What the cluster-wide rules are about.
    pub fn cluster_wide_names(&self) -> BTreeSet<&str> {
        let rules = self.cluster_wide.iter();
        rules
            .flat_map(|rule| words(&rule["resources"]).chain(words(&rule["nonResourceURLs"])))
            .collect()
    }

    fn add(&mut self, rule: &Value, items: &Items) {
        if words(&rule["nonResourceURLs"]).next().is_some() {
            return self.cluster_wide.push(rule.clone());
        }
        let narrowed = |groups: Value, resources: Vec<&str>| {
            let mut rule = rule.clone();
            (rule["apiGroups"], rule["resources"]) = (groups, resources.into());
            rule
        };
        let resources = Vec::from_iter(words(&rule["resources"]));
        let mut namespaced = resources.clone();
        for group in words(&rule["apiGroups"]) {
            let mut wide = resources.clone();
            wide.retain(|resource| is_cluster_wide(group, resource, items));
            // Under several groups, `*` still has the others to cover.
            namespaced.retain(|resource| {
                !wide.contains(resource) || (*resource == "*" && rule["apiGroups"][1].is_string())
            });
            self.narrowed |= group == "*" || (resources.contains(&"*") && wide.is_empty());
            if !wide.is_empty() {
                self.cluster_wide.push(narrowed(json!([group]), wide));
            }
        }
        if !namespaced.is_empty() {
            self.namespaced.push(narrowed(rule["apiGroups"].clone(), namespaced));
        }
    }
}

fn words(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// A custom resource whose CRD is not in the list is taken to be namespaced.
fn is_cluster_wide(group: &str, resource: &str, items: &Items) -> bool {
    let plural = resource.split('/').next().unwrap_or(resource);
    if let Some((_, plurals)) = CLUSTER_WIDE.iter().find(|(known, _)| *known == group) {
        return plurals.contains(&"*") || plurals.contains(&plural);
    }
    let name = format!("{plural}.{group}");
    let crd = items.find(&Ref::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", &name));
    crd.and_then(|crd| crd.get("/spec/scope")).is_some_and(|scope| scope == "Cluster")
}
