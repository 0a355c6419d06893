//! Which kinds are cluster-scoped, as far as can be known without a cluster.

use std::fmt;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::{Identity, Node, Object, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Cluster,
    Namespaced,
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Cluster => "cluster",
            Self::Namespaced => "namespaced",
        })
    }
}

/// Kubernetes' own cluster-scoped kinds, by group.
const BUILT_IN: &[(&str, &[&str])] = &[
    ("", &["ComponentStatus", "Namespace", "Node", "PersistentVolume"]),
    (
        "admissionregistration.k8s.io",
        &[
            "MutatingAdmissionPolicy",
            "MutatingAdmissionPolicyBinding",
            "MutatingWebhookConfiguration",
            "ValidatingAdmissionPolicy",
            "ValidatingAdmissionPolicyBinding",
            "ValidatingWebhookConfiguration",
        ],
    ),
    ("apiextensions.k8s.io", &["CustomResourceDefinition"]),
    ("apiregistration.k8s.io", &["APIService"]),
    ("certificates.k8s.io", &["CertificateSigningRequest", "ClusterTrustBundle"]),
    ("extensions", &["PodSecurityPolicy"]),
    ("flowcontrol.apiserver.k8s.io", &["FlowSchema", "PriorityLevelConfiguration"]),
    ("networking.k8s.io", &["IPAddress", "IngressClass", "ServiceCIDR"]),
    ("node.k8s.io", &["RuntimeClass"]),
    ("policy", &["PodSecurityPolicy"]),
    ("rbac.authorization.k8s.io", &["ClusterRole", "ClusterRoleBinding"]),
    ("resource.k8s.io", &["DeviceClass", "DeviceTaintRule", "ResourceSlice"]),
    ("scheduling.k8s.io", &["PriorityClass"]),
    (
        "storage.k8s.io",
        &["CSIDriver", "CSINode", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"],
    ),
];

/// Knows the built-in kinds and those of a list's CRDs. Any other kind counts as namespaced.
pub struct Scopes {
    custom: FxHashSet<(Text, Text)>,
}

impl Scopes {
    pub fn of<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Self {
        let custom = objects
            .into_iter()
            .filter(|object| object.is("apiextensions.k8s.io", "CustomResourceDefinition"))
            .filter_map(|crd| {
                let text = |path| crd.body().get("spec")?.find(path).and_then(Node::text);
                let kind = (text(&["group"])?.into(), text(&["names", "kind"])?.into());
                (text(&["scope"])? == "Cluster").then_some(kind)
            })
            .collect();
        Self { custom }
    }

    pub fn scope(&self, group: &str, kind: &str) -> Scope {
        let is_built_in =
            BUILT_IN.iter().any(|(name, kinds)| *name == group && kinds.contains(&kind));
        if is_built_in || self.custom.contains(&(group.into(), kind.into())) {
            Scope::Cluster
        } else {
            Scope::Namespaced
        }
    }

    /// Without the namespace that some cluster-scoped objects carry and the server ignores.
    pub fn identity(&self, object: &Object) -> Identity {
        self.normalize(object.identity())
    }

    pub fn normalize(&self, mut identity: Identity) -> Identity {
        if self.scope(&identity.group, &identity.kind) == Scope::Cluster {
            identity.namespace = None;
        }
        identity
    }
}
