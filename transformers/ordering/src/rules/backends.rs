//! What it takes for a server that the API server calls to answer, and the edges for two such
//! servers: aggregated APIs and conversion webhooks.
//!
//! The object that registers a server never waits for it to be ready, as many servers read or
//! patch that object in order to start.

use std::collections::BTreeMap;

use kfx_sdk::prelude::*;

use crate::catalog::{API_SERVICE, Catalog, Node, SERVICE};
use crate::graph::{Graph, Need, State};
use crate::products::CertManager;
use crate::selector::has_all;

pub struct Backends<'a> {
    catalog: &'a Catalog,
    cert_manager: &'a CertManager<'a>,
    /// The workloads that keep running, by namespace.
    servers: BTreeMap<Option<&'a str>, Vec<Node>>,
}

impl<'a> Backends<'a> {
    pub fn new(catalog: &'a Catalog, cert_manager: &'a CertManager<'a>) -> Self {
        let mut servers = BTreeMap::<_, Vec<_>>::new();
        for (node, _) in catalog.workloads().filter(|&(node, _)| catalog[node].group() != "batch") {
            servers.entry(catalog[node].namespace()).or_default().push(node);
        }
        Self { catalog, cert_manager, servers }
    }

    /// What must hold before the webhook whose `clientConfig` is at `pointer` in `owner` answers.
    pub fn webhook(&self, owner: Node, pointer: &str, failure: Failure) -> Vec<Need> {
        let client = self.catalog[owner].get(pointer).unwrap_or_default();
        let service = &client["service"];
        let mut needs = match self.aggregated_api_behind(service) {
            Some(api) => self.aggregated_api(api),
            None => self.behind(service, Need::ready),
        };
        let injection = self.cert_manager.injection(&self.catalog[owner]);
        // No public CA vouches for a Service's name, so a blank there is filled in by someone,
        // or else the webhook could never be called. `Cg==` is a newline.
        let is_blank = matches!(client["caBundle"].as_str(), None | Some("" | "Cg=="));
        if injection.is_some() || is_blank && service.is_object() && failure == Failure::Refuses {
            needs.push(Need::new(owner, State::Field(format!("{pointer}/caBundle"))));
        }
        needs.extend(injection.into_iter().flatten());
        needs
    }

    pub fn order_extensions(&self, graph: &mut Graph) {
        // Discovery is partly broken from when an API is registered until it has a server.
        for api in self.catalog.of_kind(API_SERVICE) {
            let service = self.catalog[api].get("/spec/service").unwrap_or_default();
            graph.prefer(api, self.behind(&service, Need::exists));
        }
        for kind in self.catalog.kinds() {
            let mut by_version = BTreeMap::new();
            for node in self.catalog.of_kind(kind) {
                let version =
                    self.catalog[node].api_version().rsplit('/').next().unwrap_or_default();
                let needs = by_version.entry(version).or_insert_with(|| {
                    match self.catalog.definition(kind) {
                        Some(crd) => self.conversion(crd, version),
                        None => self
                            .api_service(kind.0, version)
                            .map_or_else(Vec::new, |api| self.aggregated_api(api)),
                    }
                });
                graph.prefer(node, needs.iter().cloned());
            }
        }
    }

    /// What must hold before an object of this version can be converted for storage.
    fn conversion(&self, crd: Node, version: &str) -> Vec<Need> {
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
            _ => self.webhook(crd, client, Failure::Refuses),
        }
    }

    fn aggregated_api(&self, api: Node) -> Vec<Need> {
        let service = self.catalog[api].get("/spec/service").unwrap_or_default();
        let mut needs = self.behind(&service, Need::ready);
        needs.push(Need::new(api, State::Condition("Available")));
        needs.extend(self.cert_manager.injection(&self.catalog[api]).into_iter().flatten());
        needs
    }

    /// Some webhooks are called through the API server itself, at a path of an aggregated API.
    fn aggregated_api_behind(&self, service: &Value) -> Option<Node> {
        let is_api_server = service["namespace"] == "default" && service["name"] == "kubernetes";
        let path = service["path"].as_str().filter(|_| is_api_server)?;
        let mut segments = path.strip_prefix("/apis/")?.split('/');
        self.api_service(segments.next()?, segments.next()?)
    }

    fn api_service(&self, group: &str, version: &str) -> Option<Node> {
        self.catalog.find(API_SERVICE, None, &format!("{version}.{group}"))
    }

    /// The Service that `reference` names, and a `need` of each workload that it selects.
    fn behind(&self, reference: &Value, need: fn(Node) -> Need) -> Vec<Need> {
        let name = reference["name"].as_str().unwrap_or_default();
        let Some(service) = self.catalog.find(SERVICE, reference["namespace"].as_str(), name)
        else {
            return Vec::new();
        };
        let selector = self.catalog[service].get("/spec/selector").unwrap_or_default();
        let selects_any = selector.as_object().is_some_and(|labels| !labels.is_empty());
        let is_selected = |&node: &Node| {
            selects_any && self.catalog.pod(node).is_some_and(|pod| has_all(&pod.labels, &selector))
        };
        let namespaces = [reference["namespace"].as_str(), None];
        let servers =
            namespaces.iter().filter_map(|namespace| self.servers.get(namespace)).flatten();
        servers.copied().filter(is_selected).map(need).chain([Need::exists(service)]).collect()
    }
}

/// What becomes of a request when its webhook does not answer.
#[derive(Clone, Copy, PartialEq)]
pub enum Failure {
    Refuses,
    IsIgnored,
}
