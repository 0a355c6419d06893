//! The fields that kustomize knows to hold the name of another object.

use super::References;
use super::table::{Table, WORKLOADS, parse_gvk};
use crate::render::kustomize::Dialect::{self, V5};
use crate::render::kustomize::model::order;

const POD_OWNERS: &str = "/v1/Pod Deployment ReplicaSet DaemonSet StatefulSet Job CronJob";
const ROLE_BINDING: &str = "rbac.authorization.k8s.io//RoleBinding";
const BINDINGS: &str =
    "rbac.authorization.k8s.io//RoleBinding rbac.authorization.k8s.io//ClusterRoleBinding";

pub fn of(dialect: Dialect) -> Vec<References> {
    let table = || Table::new(dialect);
    let scaled = |table: Table| table.add("HorizontalPodAutoscaler", "spec/scaleTargetRef/name");
    let in_pods = |table: Table, path| {
        table.add_in_pods(WORKLOADS, path).add_in_pods("ReplicationController", path)
    };
    let policies = |table: Table| {
        table.add(
            "admissionregistration.k8s.io//ValidatingAdmissionPolicyBinding",
            "spec/policyName",
        )
    };
    let storage_classes = table()
        .add("PersistentVolume PersistentVolumeClaim", "spec/storageClassName")
        .add("StatefulSet", "spec/volumeClaimTemplates/spec/storageClassName");
    let volumes = table()
        .add("PersistentVolumeClaim", "spec/volumeName")
        .add("ClusterRole", "rules/resourceNames");
    let tables = [
        ("/v1/ConfigMap", config_maps(table())),
        ("/v1/Secret", secrets(table())),
        ("/v1/Service", services(table())),
        ("/v1/ServiceAccount", in_pods(table(), "serviceAccountName").add(BINDINGS, "subjects")),
        ("/v1/PersistentVolumeClaim", in_pods(table(), "volumes/persistentVolumeClaim/claimName")),
        ("/v1/PersistentVolume", volumes),
        ("storage.k8s.io/v1/StorageClass", storage_classes),
        (
            "scheduling.k8s.io/v1/PriorityClass",
            table().only_in(V5, |table| in_pods(table, "priorityClassName")),
        ),
        ("rbac.authorization.k8s.io//Role", table().add(ROLE_BINDING, "roleRef/name")),
        ("rbac.authorization.k8s.io//ClusterRole", table().add(BINDINGS, "roleRef/name")),
        ("Deployment", scaled(table())),
        ("ReplicationController", scaled(table())),
        ("ReplicaSet", scaled(table())),
        ("StatefulSet", table().only_in(V5, scaled)),
        ("admissionregistration.k8s.io//ValidatingAdmissionPolicy", table().only_in(V5, policies)),
    ];
    let mut all =
        Vec::from(tables.map(|(to, from)| References { to: parse_gvk(to), from: from.done() }));
    all.sort_by_cached_key(|references| order::gvk_key(&references.to));
    all
}

fn in_pod_owners(table: Table, paths: &str) -> Table {
    table
        .add_in_pods(POD_OWNERS, paths)
        .only_in(V5, |table| table.add_in_pods("PodTemplate", paths))
}

fn config_maps(table: Table) -> Table {
    let table = in_pod_owners(table, "volumes/{,projected/sources/}configMap/name");
    in_pod_owners(
        table,
        "{containers,initContainers}/{env/valueFrom/configMapKeyRef,envFrom/configMapRef}/name",
    )
    .only_in(V5, |table| {
        table
            .add("Node", "spec/configSource/configMap")
            .add("Role ClusterRole", "rules/resourceNames")
            .add(
                "Ingress",
                r"metadata/annotations/nginx.ingress.kubernetes.io\/fastcgi-params-configmap",
            )
    })
}

fn secrets(table: Table) -> Table {
    let table = in_pod_owners(
        table,
        "{volumes/secret/secretName,volumes/projected/sources/secret/name,imagePullSecrets/name}",
    );
    in_pod_owners(
        table,
        "{containers,initContainers}/{env/valueFrom/secretKeyRef,envFrom/secretRef}/name",
    )
    .add("Ingress", "spec/tls/secretName")
    .add("Ingress", r"metadata/annotations/{,nginx.}ingress.kubernetes.io\/auth-secret")
    .add("Ingress", r"metadata/annotations/nginx.ingress.kubernetes.io\/auth-tls-secret")
    .add("ServiceAccount", "imagePullSecrets/name")
    .add("StorageClass", "parameters/{secretName,adminSecretName,userSecretName,secretRef}")
    .add("Role ClusterRole", "rules/resourceNames")
    .only_in(V5, |table| {
        table.add("PersistentVolume", "spec/azureFile/secretName").add_in_pods(
            "serving.knative.dev/v1/Service",
            "containers/env/valueFrom/secretKeyRef/name",
        )
    })
}

fn services(table: Table) -> Table {
    table
        .add("apps//StatefulSet", "spec/serviceName")
        .add("Ingress", "spec/{rules/http/paths/,}backend/serviceName")
        .add("apiregistration.k8s.io//APIService", "spec/service/name")
        .add(
            "admissionregistration.k8s.io//MutatingWebhookConfiguration admissionregistration.k8s.io//ValidatingWebhookConfiguration",
            "webhooks/clientConfig/service",
        )
        .only_in(V5, |table| table.add("Ingress", "spec/{rules/http/paths/backend,defaultBackend}/service/name"))
}
