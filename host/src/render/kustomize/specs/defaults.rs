//! The specs that every kustomization starts with.

use super::table::{Table, WORKLOADS};
use super::{Configuration, Specs, references};
use crate::render::kustomize::Dialect::{self, V5};

pub fn of(dialect: Dialect) -> Configuration {
    let table = || Table::new(dialect);
    let name = table().add("*", "metadata/name").done();
    Configuration {
        name_prefix: name.clone(),
        name_suffix: name,
        namespace: table().only_in(V5, namespace).done(),
        common_labels: selectors(template_labels(table())).done(),
        template_labels: template_labels(table()).done(),
        labels: Specs::default(),
        common_annotations: annotations(table()).done(),
        var_reference: vars(table()).done(),
        images: table().only_in(V5, images).done(),
        replicas: table()
            .add("Deployment ReplicationController ReplicaSet StatefulSet", "spec/replicas+")
            .done(),
        name_reference: references::of(dialect),
    }
}

/// An object's own namespace, and a binding's subjects, are set whatever the specs say.
fn namespace(table: Table) -> Table {
    table
        .add("Namespace", "metadata/name+")
        .add("apiregistration.k8s.io//APIService", "spec/service/namespace+")
        .add(
            "apiextensions.k8s.io//CustomResourceDefinition",
            "spec/conversion/webhook/clientConfig/service/namespace",
        )
}

fn template_labels(table: Table) -> Table {
    table
        .add("*", "metadata/labels+")
        .add("/v1/ReplicationController Deployment ReplicaSet DaemonSet apps//StatefulSet batch//Job", "spec/template/metadata/labels+")
        .add("apps//StatefulSet", "spec/volumeClaimTemplates[]/metadata/labels+")
        .add("batch//CronJob", "spec/jobTemplate/{,spec/template/}metadata/labels+")
}

fn selectors(table: Table) -> Table {
    const SCHEDULED: &str = "apps//Deployment apps//StatefulSet";
    table
        .add("/v1/Service /v1/ReplicationController", "spec/selector+")
        .add("Deployment ReplicaSet DaemonSet apps//StatefulSet", "spec/selector/matchLabels+")
        .add("batch//Job policy//PodDisruptionBudget", "spec/selector/matchLabels")
        .add("batch//CronJob", "spec/jobTemplate/spec/selector/matchLabels")
        .add("networking.k8s.io//NetworkPolicy", "spec/{,ingress/from/,egress/to/}podSelector/matchLabels")
        .add_in_pods(
            SCHEDULED,
            "affinity/{podAffinity,podAntiAffinity}/{requiredDuringSchedulingIgnoredDuringExecution,\
             preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm}/labelSelector/matchLabels",
        )
        .only_in(V5, |table| table.add_in_pods(SCHEDULED, "topologySpreadConstraints/labelSelector/matchLabels"))
}

fn annotations(table: Table) -> Table {
    table
        .add("*", "metadata/annotations+")
        .add(
            "/v1/ReplicationController Deployment ReplicaSet DaemonSet StatefulSet batch//Job",
            "spec/template/metadata/annotations+",
        )
        .add("batch//CronJob", "spec/jobTemplate/{,spec/template/}metadata/annotations+")
}

fn images(table: Table) -> Table {
    table.add("*", "spec/{,template/spec/}{containers[]/image,initContainers[]/image,volumes[]/image/reference}+")
}

fn vars(table: Table) -> Table {
    const IN_CONTAINERS: &str =
        "{containers,initContainers}/{args,command,env/value,volumeMounts/mountPath}";
    table
        .add("*", "metadata/labels")
        .add_in_pods(WORKLOADS, IN_CONTAINERS)
        .add_in_pods("ReplicaSet", IN_CONTAINERS)
        .add("Ingress", "spec/{rules/host,tls/hosts,tls/secretName}")
        .add("Service", "spec/ports/{port,targetPort}")
        .only_in(V5, |table| {
            table
                .add("*", "metadata/annotations")
                .add("Deployment", "spec/template/metadata/annotations")
                .add_in_pods("Pod Deployment DaemonSet ReplicaSet Job", "volumes/nfs/server")
                // kustomize's path lacks a `spec`.
                .add("CronJob", "spec/jobTemplate/spec/template/volumes/nfs/server")
                .add("StatefulSet", "spec/volumeClaimTemplates/spec/nfs/server")
                .add("PersistentVolume", "spec/nfs/server")
        })
}
