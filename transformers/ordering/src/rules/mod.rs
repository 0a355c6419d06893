//! The rules that find edges. Each reads the catalog and adds to the graph.

mod admission;
mod annotation;
mod backends;
mod node_ports;
mod references;
mod webhook;
mod workloads;

use std::collections::BTreeSet;

use crate::catalog::Catalog;
use crate::dependency::Dependency;
use crate::graph::Graph;
use crate::products::CertManager;
pub use annotation::DEPENDS_ON;
use backends::Backends;

/// The graph in which an object waits only for what it needs.
pub fn dependencies(catalog: &Catalog) -> Graph {
    let mut graph = Graph::new(catalog.len());
    let cert_manager = CertManager::new(catalog);
    let backends = Backends::new(catalog, &cert_manager);

    for node in catalog.nodes() {
        graph.require(node, references::namespace_and_crd(catalog, node));
        graph.require(node, annotation::dependencies(catalog, node));
    }
    workloads::require(catalog, &cert_manager, &mut graph);

    // From here on, an edge is left out if it would close a cycle with the earlier ones.
    for node in catalog.nodes() {
        graph.prefer(node, references::named(catalog, node));
    }
    workloads::prefer(catalog, &mut graph);
    cert_manager.order_certificates(&mut graph);
    backends.order_extensions(&mut graph);
    admission::order(catalog, &backends, &mut graph);
    node_ports::order(catalog, &mut graph);
    graph
}

/// The graph in which each object waits for the one before it.
pub fn list_order(catalog: &Catalog) -> Graph {
    let mut graph = Graph::new(catalog.len());
    let mut previous = None;
    let mut late = BTreeSet::new();
    for node in (0..catalog.len()).filter(|&node| catalog[node].is_writable()) {
        graph.require(node, previous.replace(node).map(Dependency::exists));
        graph.require(node, annotation::dependencies(catalog, node));
        let dependencies = references::namespace_and_crd(catalog, node);
        match dependencies.iter().filter_map(Dependency::node).find(|&needed| needed > node) {
            None => graph.require(node, dependencies),
            Some(needed) if late.insert(needed) => catalog[node].warn(format!(
                "it comes before {}, so a first install will fail\n\
                 hint: use `strategy: dependencies`",
                catalog[needed]
            )),
            Some(_) => {}
        }
    }
    graph
}
