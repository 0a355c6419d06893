//! The kinds that each dialect has built in.

use crate::render::kustomize::Dialect;
use crate::render::kustomize::gvk::Gvk;

/// API versions, and the kinds that each of them has, with spaces between.
type Kinds = &'static [(&'static str, &'static str)];

const IN_BOTH: Kinds = &[
    (
        "v1",
        "Binding ComponentStatus ConfigMap Endpoints Event LimitRange Namespace Node PersistentVolume \
      PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota Secret Service ServiceAccount",
    ),
    ("apps/v1", "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet"),
    (
        "admissionregistration.k8s.io/v1beta1",
        "MutatingWebhookConfiguration ValidatingWebhookConfiguration",
    ),
    ("autoscaling/v1 autoscaling/v2beta1 autoscaling/v2beta2", "HorizontalPodAutoscaler"),
    ("batch/v1", "Job"),
    ("batch/v1beta1", "CronJob"),
    ("certificates.k8s.io/v1beta1", "CertificateSigningRequest"),
    ("coordination.k8s.io/v1 coordination.k8s.io/v1beta1", "Lease"),
    ("events.k8s.io/v1beta1", "Event"),
    ("extensions/v1beta1 networking.k8s.io/v1beta1", "Ingress"),
    ("networking.k8s.io/v1", "NetworkPolicy"),
    ("node.k8s.io/v1beta1", "RuntimeClass"),
    ("policy/v1beta1", "PodDisruptionBudget PodSecurityPolicy"),
    (
        "rbac.authorization.k8s.io/v1 rbac.authorization.k8s.io/v1beta1",
        "ClusterRole ClusterRoleBinding Role RoleBinding",
    ),
    ("scheduling.k8s.io/v1 scheduling.k8s.io/v1beta1", "PriorityClass"),
    ("storage.k8s.io/v1 storage.k8s.io/v1beta1", "StorageClass VolumeAttachment"),
    ("storage.k8s.io/v1beta1", "CSIDriver CSINode"),
];

const ONLY_IN_1_14: Kinds = &[
    ("apps/v1beta1 apps/v1beta2", "ControllerRevision Deployment StatefulSet"),
    ("apps/v1beta2", "DaemonSet ReplicaSet"),
    ("batch/v2alpha1", "CronJob"),
    ("extensions/v1beta1", "DaemonSet Deployment NetworkPolicy PodSecurityPolicy ReplicaSet"),
];

const ONLY_IN_1_21: Kinds = &[
    (
        "admissionregistration.k8s.io/v1",
        "MutatingWebhookConfiguration ValidatingWebhookConfiguration",
    ),
    ("apiextensions.k8s.io/v1 apiextensions.k8s.io/v1beta1", "CustomResourceDefinition"),
    ("apiregistration.k8s.io/v1 apiregistration.k8s.io/v1beta1", "APIService"),
    ("batch/v1", "CronJob"),
    ("certificates.k8s.io/v1", "CertificateSigningRequest"),
    ("discovery.k8s.io/v1 discovery.k8s.io/v1beta1", "EndpointSlice"),
    ("events.k8s.io/v1", "Event"),
    ("flowcontrol.apiserver.k8s.io/v1beta1", "FlowSchema PriorityLevelConfiguration"),
    ("networking.k8s.io/v1", "Ingress IngressClass"),
    ("networking.k8s.io/v1beta1", "IngressClass"),
    ("node.k8s.io/v1", "RuntimeClass"),
    ("policy/v1", "PodDisruptionBudget"),
    ("storage.k8s.io/v1", "CSIDriver CSINode"),
    ("storage.k8s.io/v1beta1", "CSIStorageCapacity"),
];

pub fn is_known(api_version: &str, kind: &str, dialect: Dialect) -> bool {
    let own = match dialect {
        Dialect::V3 => ONLY_IN_1_14,
        Dialect::V5 => ONLY_IN_1_21,
    };
    let has = |words: &str, word| words.split(' ').any(|known| known == word);
    IN_BOTH
        .iter()
        .chain(own)
        .any(|(versions, kinds)| has(versions, api_version) && has(kinds, kind))
}

/// Dialect 5 goes by the whole type, and dialect 3 by the kind alone.
pub fn is_cluster_scoped(gvk: &Gvk, dialect: Dialect) -> bool {
    const STABLE: &[&str] = &["v1"];
    const BETA: &[&str] = &["v1beta1"];
    const EITHER: &[&str] = &["v1", "v1beta1"];

    let is_3 = dialect == Dialect::V3;
    let (group, versions) = match gvk.kind.as_str() {
        "SelfSubjectAccessReview"
        | "SelfSubjectRulesReview"
        | "SubjectAccessReview"
        | "TokenReview" => return is_3,
        "FlowSchema" | "IngressClass" | "NodeProxyOptions" | "PriorityLevelConfiguration"
            if is_3 =>
        {
            return false;
        }
        "ComponentStatus" | "Namespace" | "Node" | "NodeProxyOptions" | "PersistentVolume" => {
            ("", STABLE)
        }
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => {
            ("admissionregistration.k8s.io", EITHER)
        }
        "CustomResourceDefinition" => ("apiextensions.k8s.io", EITHER),
        "APIService" => ("apiregistration.k8s.io", EITHER),
        "CertificateSigningRequest" => ("certificates.k8s.io", EITHER),
        "FlowSchema" | "PriorityLevelConfiguration" => ("flowcontrol.apiserver.k8s.io", BETA),
        "IngressClass" => ("networking.k8s.io", EITHER),
        "RuntimeClass" => ("node.k8s.io", EITHER),
        "PodSecurityPolicy" => ("policy", BETA),
        "ClusterRole" | "ClusterRoleBinding" => ("rbac.authorization.k8s.io", EITHER),
        "PriorityClass" => ("scheduling.k8s.io", EITHER),
        "CSIDriver" | "CSINode" | "StorageClass" | "VolumeAttachment" => ("storage.k8s.io", EITHER),
        _ => return false,
    };
    is_3 || (gvk.group == group && versions.contains(&gvk.version.as_str()))
}
