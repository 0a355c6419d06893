//! The kinds of edge that `ordering` finds, each with the objects at both of its ends.

use super::pipeline::pipeline;
use super::{Dimension, Files, applications, dimension, numbered};

const SIZE: usize = 1_000;

const CRD: &str = "apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, \
    metadata: {name: kind#s.example.com}, spec: {group: example.com, names: {kind: Kind#}, scope: Namespaced}";
const CUSTOM: &str = "apiVersion: example.com/v1, kind: Kind#, metadata: {name: a}";

pub const DIMENSIONS: &[Dimension] = &[
    dimension("Edges to Namespaces", SIZE, |n| {
        let account = "apiVersion: v1, kind: ServiceAccount, metadata: {name: a, namespace: n#}";
        beside_applications(n, &["apiVersion: v1, kind: Namespace, metadata: {name: n#}", account])
    }),
    dimension("Edges to CRDs", SIZE, |n| beside_applications(n, &[CRD, CUSTOM])),
    dimension("Edges to Roles and bindings", SIZE, |n| {
        let head = "apiVersion: rbac.authorization.k8s.io/v1, metadata: {name: app-#}";
        let binding = "kind: RoleBinding, roleRef: {kind: Role, name: app-#}, \
            subjects: [{kind: ServiceAccount, name: app-#}]";
        beside_applications(n, &[&format!("{head}, kind: Role"), &format!("{head}, {binding}")])
    }),
    dimension("Edges from `depends-on`", SIZE, |n| {
        let secret = "apiVersion: v1, kind: Secret, metadata: {name: s#, \
            annotations: {config.kubernetes.io/depends-on: apps/Deployment/app-#}}";
        beside_applications(n, &[secret])
    }),
    dimension("Edges to Certificates and issuers", SIZE, |n| {
        let head = "apiVersion: cert-manager.io/v1, metadata: {name: c#}";
        let certificate = "kind: Certificate, spec: {secretName: s#, issuerRef: {name: c#}}";
        beside_applications(
            n,
            &[&format!("{head}, kind: Issuer"), &format!("{head}, {certificate}")],
        )
    }),
    dimension("Edges to aggregated APIs", SIZE, |n| {
        let api = "apiVersion: apiregistration.k8s.io/v1, kind: APIService, \
            metadata: {name: v1.g#.example}, spec: {service: {name: app-#}}";
        beside_applications(n, &[api, "apiVersion: g#.example/v1, kind: A, metadata: {name: a}"])
    }),
    dimension("Edges between node ports", SIZE, |n| {
        let service = |name, port| {
            let spec = format!("{{type: NodePort, ports: [{{port: 80, nodePort: {port}}}]}}");
            format!("apiVersion: v1, kind: Service, metadata: {{name: {name}}}, spec: {spec}")
        };
        beside_applications(n, &[&service("fixed-#", "3#"), &service("random-#", "0")])
    }),
    dimension("Webhooks, each for one CRD", SIZE, |n| {
        beside_applications(n, &[CRD, CUSTOM, &webhook("example.com", "kind#s")])
    }),
    dimension("Webhooks that match everything, on 8,000 objects", 80, |n| {
        pipeline(applications(2_000) + &objects(n, &webhook("*", "*")), "[]")
    }),
    dimension("Objects, under 80 such webhooks", 8_000, |n| {
        pipeline(applications(n / 4) + &objects(80, &webhook("*", "*")), "[]")
    }),
];

fn webhook(group: &str, resource: &str) -> String {
    format!(
        "apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, \
        metadata: {{name: w#}}, webhooks: [{{name: w#.example.com, clientConfig: {{service: {{name: app-#}}}}, \
        rules: [{{apiGroups: ['{group}'], operations: ['*'], resources: ['{resource}']}}]}}]"
    )
}

fn objects(count: usize, fields: &str) -> String {
    numbered(count, &format!("{{{fields}}}\n---\n"))
}

fn beside_applications(count: usize, each: &[&str]) -> Files {
    let others: String = each.iter().map(|fields| objects(count, fields)).collect();
    pipeline(applications(count) + &others, "[]")
}
