//! What must be in place before the backend of a webhook or of an aggregated API can answer. Also
//! the edges for aggregated APIs and conversion webhooks.
//!
//! The object that registers a server never waits for it to be ready, as many servers read or
//! patch that object in order to start.

use std::collections::BTreeMap;

use kfx_sdk::prelude::*;

use crate::catalog::{API_SERVICE, Catalog, Node, SERVICE};
use crate::dependency::{Dependency, State};
use crate::graph::Graph;
use crate::products::CertManager;
use crate::selector::has_all;

pub struct Backends<'a> {
    catalog: &'a Catalog,
    cert_manager: &'a CertManager<'a>,
    /// The workloads that keep running, by their namespace and each label of their pods.
    servers: BTreeMap<(Option<&'a str>, &'a str, &'a str), Vec<Node>>,
}

impl<'a> Backends<'a> {
    pub fn new(catalog: &'a Catalog, cert_manager: &'a CertManager<'a>) -> Self {
        let mut servers = BTreeMap::<_, Vec<_>>::new();
        for (node, pod) in catalog.workloads().filter(|&(node, _)| catalog[node].group() != "batch")
        {
            for (key, value) in &pod.labels {
                servers
                    .entry((catalog[node].namespace(), &**key, &**value))
                    .or_default()
                    .push(node);
            }
        }
        Self { catalog, cert_manager, servers }
    }

    /// What must hold before the webhook whose `clientConfig` is at `pointer` in `owner` answers.
    pub fn webhook(
        &self,
        owner: Node,
        pointer: &str,
        failure_policy: FailurePolicy,
    ) -> Vec<Dependency> {
        let client = self.catalog[owner].get(pointer).unwrap_or_default();
        let service = &client["service"];
        let mut dependencies = match self.aggregated_api_of(service) {
            Some(api) => self.aggregated_api(api),
            None => self.service_and_workloads(service, Dependency::ready),
        };
        let injection = self.cert_manager.injection(&self.catalog[owner]);
        // No public CA signs a Service's name. So if `caBundle` is blank, some controller must fill
        // it in before the webhook can be called. `Cg==` is a newline.
        let is_blank = matches!(client["caBundle"].as_str(), None | Some("" | "Cg=="));
        if injection.is_some()
            || is_blank && service.is_object() && failure_policy == FailurePolicy::Fail
        {
            dependencies
                .push(Dependency::new(owner, State::Field(format!("{pointer}/caBundle").into())));
        }
        dependencies.extend(injection.into_iter().flatten());
        dependencies
    }

    pub fn order_extensions(&self, graph: &mut Graph) {
        // Discovery is partly broken from when an API is registered until it has a server.
        for api in self.catalog.of_kind(API_SERVICE) {
            let service = self.catalog[api].get("/spec/service").unwrap_or_default();
            graph.prefer(api, self.service_and_workloads(&service, Dependency::exists));
        }
        for kind in self.catalog.kinds() {
            let mut by_version = BTreeMap::new();
            for node in self.catalog.of_kind(kind) {
                let version =
                    self.catalog[node].api_version().rsplit('/').next().unwrap_or_default();
                let dependencies =
                    by_version.entry(version).or_insert_with(|| match self.catalog.crd(kind) {
                        Some(crd) => self.conversion(crd, version),
                        None => self
                            .api_service(kind.0, version)
                            .map_or_else(Vec::new, |api| self.aggregated_api(api)),
                    });
                graph.prefer(node, dependencies.iter().cloned());
            }
        }
    }

    /// What must hold before an object of this version can be converted for storage.
    fn conversion(&self, crd: Node, version: &str) -> Vec<Dependency> {
        let definition = &self.catalog[crd];
        let clients =
            ["/spec/conversion/webhook/clientConfig", "/spec/conversion/webhookClientConfig"];
        let Some(client) = clients.into_iter().find(|pointer| definition.get(pointer).is_some())
        else {
            return Vec::new();
        };
        // Field by field, since each version holds a whole schema.
        let field = |index, key| definition.get(&format!("/spec/versions/{index}/{key}"));
        let mut names = (0_usize..).map_while(|index| field(index, "name"));
        let storage = names.position(|name| name == version).and_then(|at| field(at, "storage"));
        match storage {
            Some(Value::Bool(true)) => Vec::new(),
            _ => self.webhook(crd, client, FailurePolicy::Fail),
        }
    }

    fn aggregated_api(&self, api: Node) -> Vec<Dependency> {
        let service = self.catalog[api].get("/spec/service").unwrap_or_default();
        let mut dependencies = self.service_and_workloads(&service, Dependency::ready);
        dependencies.push(Dependency::new(api, State::Condition("Available")));
        dependencies.extend(self.cert_manager.injection(&self.catalog[api]).into_iter().flatten());
        dependencies
    }

    /// Some webhooks are called through the API server itself, at a path of an aggregated API.
    fn aggregated_api_of(&self, service: &Value) -> Option<Node> {
        let is_api_server = service["namespace"] == "default" && service["name"] == "kubernetes";
        let path = service["path"].as_str().filter(|_| is_api_server)?;
        let mut segments = path.strip_prefix("/apis/")?.split('/');
        self.api_service(segments.next()?, segments.next()?)
    }

    fn api_service(&self, group: &str, version: &str) -> Option<Node> {
        self.catalog.find(API_SERVICE, None, &format!("{version}.{group}"))
    }

    /// The Service that `reference` names, and a `dependency` on each workload that it selects.
    fn service_and_workloads(
        &self,
        reference: &Value,
        dependency: fn(Node) -> Dependency,
    ) -> Vec<Dependency> {
        let name = reference["name"].as_str().unwrap_or_default();
        let Some(service) = self.catalog.find(SERVICE, reference["namespace"].as_str(), name)
        else {
            return Vec::new();
        };
        let selector = self.catalog[service].get("/spec/selector").unwrap_or_default();
        let is_selected = |&node: &Node| {
            self.catalog.pod(node).is_some_and(|pod| has_all(&pod.labels, &selector))
        };
        let with_rarest_label = |namespace| {
            let labels = selector.as_object().into_iter().flatten();
            let with =
                labels.map(|(key, value)| self.servers.get(&(namespace, key, value.as_str()?)));
            with.min_by_key(|nodes| nodes.map(Vec::len)).flatten()
        };
        let namespaces = [reference["namespace"].as_str(), None];
        let servers = namespaces.into_iter().filter_map(with_rarest_label).flatten();
        servers
            .copied()
            .filter(is_selected)
            .map(dependency)
            .chain([Dependency::exists(service)])
            .collect()
    }
}

/// What becomes of a request when its webhook does not answer.
#[derive(Clone, Copy, PartialEq)]
pub enum FailurePolicy {
    Fail,
    Ignore,
}
