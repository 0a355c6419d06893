//! What names an object in a cluster. The API version plays no part.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Text;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Identity {
    /// Empty for the core group.
    pub group: Text,
    pub kind: Text,
    pub namespace: Option<Text>,
    pub name: Text,
}

impl Identity {
    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && self.group == group
    }

    /// What a generator called it, if its name ends as kustomize's hashes do.
    pub fn without_hash(&self) -> Option<Self> {
        let (name, hash) = self.name.rsplit_once('-')?;
        let is_hash = hash.len() == 10 && hash.chars().all(|c| "2456789bcdfghkmt".contains(c));
        is_hash.then(|| Self { name: name.into(), ..self.clone() })
    }
}

/// `Kind/namespace/name`: the one notation for an object in everything that kfx prints.
impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{}/{namespace}/{}", self.kind, self.name),
            None => write!(f, "{}/{}", self.kind, self.name),
        }
    }
}

/// The group, which is empty for `v1`, and the version.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

/// `extensions` held a second view of objects that live in other groups.
pub fn present_group<'a>(group: &'a str, kind: &str) -> &'a str {
    match (group, kind) {
        ("extensions", "DaemonSet" | "Deployment" | "ReplicaSet") => "apps",
        ("extensions", "Ingress" | "NetworkPolicy") => "networking.k8s.io",
        ("extensions", "PodSecurityPolicy") => "policy",
        _ => group,
    }
}

/// Whether `group` is not one of Kubernetes' own. Some, such as Spark's, end in `.k8s.io` too.
pub fn is_custom_group(group: &str) -> bool {
    const OWN: &str = "admissionregistration apiextensions apiregistration authentication \
        authorization certificates coordination discovery events flowcontrol.apiserver networking \
        node rbac.authorization resource scheduling storage";
    match group.strip_suffix(".k8s.io") {
        Some(name) => !OWN.split(' ').any(|own| own == name),
        None => group.contains('.'),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_under_k8s_io_may_be_custom() {
        let groups = ["", "apps", "storage.k8s.io", "sparkoperator.k8s.io", "kubeflow.org"];
        assert_eq!(groups.map(is_custom_group), [false, false, false, true, true]);
    }
}
