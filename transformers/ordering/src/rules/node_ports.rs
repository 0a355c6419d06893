//! The API server picks a node port at random, and may pick one that a later Service asks for.

use crate::catalog::{Catalog, Node, SERVICE, items_of};
use crate::dependency::Dependency;
use crate::graph::Graph;

pub fn order(catalog: &Catalog, graph: &mut Graph) {
    let (mut with_fixed_port, mut with_random_port) = (Vec::new(), Vec::new());
    for node in catalog.of_kind(SERVICE).filter(|&node| has_node_ports(catalog, node)) {
        let ports = catalog[node].get("/spec/ports").unwrap_or_default();
        let fixed = || items_of(&ports).iter().map(|port| port["nodePort"].as_u64() > Some(0));
        with_fixed_port.extend(fixed().any(|is_fixed| is_fixed).then_some(node));
        with_random_port.extend(fixed().any(|is_fixed| !is_fixed).then_some(node));
    }
    // Only an edge from one of these can close a cycle.
    let needed = graph.prerequisites(with_fixed_port.iter().copied());
    let dependencies = Vec::from_iter(with_fixed_port.into_iter().map(Dependency::exists));
    for node in with_random_port.extract_if(.., |node| needed.contains(*node)) {
        graph.prefer(node, dependencies.iter().cloned());
    }
    if !dependencies.is_empty() {
        graph.require_for_all(&with_random_port, &dependencies);
    }
}

fn has_node_ports(catalog: &Catalog, service: Node) -> bool {
    matches!(catalog[service].get_str("/spec/type").as_deref(), Some("NodePort" | "LoadBalancer"))
}
