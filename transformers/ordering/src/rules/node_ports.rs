//! The server draws a node port at random, and may draw one that a later Service asks for.

use crate::catalog::{Catalog, Node, SERVICE, items_of};
use crate::graph::{Graph, Need};

pub fn order(catalog: &Catalog, graph: &mut Graph) {
    let (mut asking, mut drawing) = (Vec::new(), Vec::new());
    for node in catalog.of_kind(SERVICE).filter(|&node| has_node_ports(catalog, node)) {
        let ports = catalog[node].get("/spec/ports").unwrap_or_default();
        let given = || items_of(&ports).iter().map(|port| port["nodePort"].as_u64() > Some(0));
        asking.extend(given().any(|is_given| is_given).then_some(node));
        drawing.extend(given().any(|is_given| !is_given).then_some(node));
    }
    for node in drawing {
        graph.prefer(node, asking.iter().copied().filter(|&other| other != node).map(Need::exists));
    }
}

fn has_node_ports(catalog: &Catalog, service: Node) -> bool {
    matches!(catalog[service].get_str("/spec/type").as_deref(), Some("NodePort" | "LoadBalancer"))
}
