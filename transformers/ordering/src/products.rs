//! What some products do at run time that their manifests do not show.
//!
//! The general rules ask here, and name no product themselves.

use std::collections::BTreeMap;

use kfx_sdk::prelude::*;

use crate::catalog::{CONFIG_MAP, Catalog, Kind, NAMESPACE, Node, kind_of};
use crate::dependency::{Dependency, State};
use crate::graph::Graph;
use crate::selector::Labels;

const CERTIFICATE: Kind = ("cert-manager.io", "Certificate");
const PROFILE: Kind = ("kubeflow.org", "Profile");

/// cert-manager turns Certificates into Secrets, and fills in webhooks' `caBundle`.
pub struct CertManager<'a> {
    catalog: &'a Catalog,
    /// Certificates, by the Secret that each makes.
    certificates: BTreeMap<Ref, Node>,
    /// cert-manager's own, if it is in the list.
    workloads: Vec<Node>,
}

impl<'a> CertManager<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        let certificates = catalog.of_kind(CERTIFICATE).filter_map(|node| {
            let name = catalog[node].get_str("/spec/secretName")?;
            Some((Ref::new("v1", "Secret", &name).within(catalog[node].namespace()), node))
        });
        let is_own_image = |image: &String| {
            let name = image.rsplit('/').next().and_then(|last| last.split([':', '@']).next());
            let part = name.and_then(|name| name.strip_prefix("cert-manager-"));
            matches!(part, Some("controller" | "cainjector" | "webhook"))
        };
        let own = catalog.workloads().filter(|(_, pod)| pod.images.iter().any(is_own_image));
        Self {
            catalog,
            certificates: certificates.collect(),
            workloads: own.map(|(node, _)| node).collect(),
        }
    }

    /// The Certificate that makes this Secret.
    pub fn certificate_for(&self, secret: &Ref) -> Option<Node> {
        self.certificates.get(secret).copied()
    }

    /// Puts each Certificate after its issuer. cert-manager copes with any order. But with these
    /// edges, a webhook that needs the Secret does not hold back the issuer that makes it.
    pub fn order_certificates(&self, graph: &mut Graph) {
        for node in self.catalog.of_kind(CERTIFICATE) {
            let issuer = self.catalog[node].get("/spec/issuerRef").unwrap_or_default();
            let text = |key, default| issuer[key].as_str().unwrap_or(default);
            let kind = (text("group", CERTIFICATE.0), text("kind", "Issuer"));
            let issuer = self.catalog.find(kind, self.catalog[node].namespace(), text("name", ""));
            graph
                .prefer(node, self.workloads.iter().copied().chain(issuer).map(Dependency::exists));
        }
    }

    /// What it takes to fill in the `caBundle` of `object`, if its annotations ask for that.
    pub fn injection(&self, object: &Object) -> Option<Vec<Dependency>> {
        object.annotations().keys().find(|key| key.starts_with("cert-manager.io/inject-"))?;
        let certificate = object
            .annotation("cert-manager.io/inject-ca-from")
            .and_then(|source| source.split_once('/'))
            .and_then(|(namespace, name)| self.catalog.find(CERTIFICATE, Some(namespace), name));
        Some(self.workloads.iter().copied().chain(certificate).map(Dependency::exists).collect())
    }
}

/// Kubeflow makes a namespace for each Profile. This is what an object in one waits for.
pub fn profile_namespace(catalog: &Catalog, namespace: &str) -> Vec<Dependency> {
    let Some(profile) = catalog.find(PROFILE, None, namespace) else { return Vec::new() };
    let made = Ref::new("v1", NAMESPACE.1, namespace);
    vec![Dependency::exists(profile), Dependency::external(made, State::Exists)]
}

/// The labels that Kubeflow will give this namespace, if it is a Profile's.
pub fn profile_labels(catalog: &Catalog, namespace: &str) -> Labels {
    const LABELS: [(&str, &str); 5] = [
        ("app.kubernetes.io/part-of", "kubeflow-profile"),
        ("istio-injection", "enabled"),
        ("katib.kubeflow.org/metrics-collector-injection", "enabled"),
        ("pipelines.kubeflow.org/enabled", "true"),
        ("serving.kubeflow.org/inferenceservice", "enabled"),
    ];
    let labels = catalog.find(PROFILE, None, namespace).into_iter().flat_map(|_| LABELS);
    labels.map(|(key, value)| (key.into(), value.into())).collect()
}

/// What else the pods that this webhook injects into need. Istio's sidecar gets its network from
/// the CNI node agent, if the list has one.
pub fn sidecar_dependencies(catalog: &Catalog, webhook: &str) -> Vec<Dependency> {
    if !webhook.ends_with("sidecar-injector.istio.io") {
        return Vec::new();
    }
    let agents = catalog.of_kind(("apps", "DaemonSet"));
    agents.filter(|&node| catalog[node].name() == "istio-cni-node").map(Dependency::ready).collect()
}

/// The rules that a webhook with none will give itself. Knative's are named after their API group.
pub fn implied_rules(webhook: &str) -> Option<Value> {
    let group = webhook.trim_start_matches("validation.").strip_prefix("webhook.")?;
    let rules = json!([{"apiGroups": [group], "operations": ["*"], "resources": ["*"]}]);
    group.ends_with(".knative.dev").then_some(rules)
}

/// Whether a webhook's backend reads `object`, of its own namespace, to start. Knative's read the
/// ConfigMaps that they validate.
pub fn is_read_at_start(webhook: &str, object: &Object) -> bool {
    webhook.ends_with(".knative.dev") && kind_of(object) == CONFIG_MAP
}
