//! Tells kfx the graph's edges.
//!
//! kfx has no barriers, so an object is given every dependency that its barriers stand for. In a
//! very large graph those are more than kfx accepts. An object then waits for a *leader* instead:
//! the first object that was given the same barriers. The order of the list is the same either way.

use std::collections::{BTreeMap, BTreeSet};

use crate::catalog::{CRD, Catalog, Node, kind_of};
use crate::dependency::{Dependency, State, Target};
use crate::graph::Graph;

/// With names of a usual length, kfx accepts about 400,000 edges from one step.
pub const MAX_EDGES: usize = 300_000;

/// kfx does not apply an object that has this annotation.
const LOCAL_CONFIG: &str = "config.kubernetes.io/local-config";

/// `order` has the writable objects, each after those that it waits for.
pub fn record(order: &[Node], graph: &Graph, catalog: &Catalog, max_edges: usize) {
    let sources = order.iter().flat_map(|&node| graph.barriers(node).chain([node]));
    let mut edges = sources.flat_map(|source| graph.dependencies(source));
    let uses_leaders = edges.nth(max_edges).is_some();
    let mut leaders = BTreeMap::new();
    let mut can_lead = vec![false; catalog.len()];

    for &node in order {
        let object = &catalog[node];
        // `--application` and `--scope` must not apply an object without its leader.
        let group = |barrier| (barrier, object.application(), object.is_namespaced());
        let mut dependencies = graph.dependencies(node).clone();
        for barrier in graph.barriers(node) {
            if let Some(&leader) = leaders.get(&group(barrier)) {
                dependencies.insert(Dependency::exists(leader));
                break;
            }
            dependencies.extend(graph.dependencies(barrier).iter().cloned());
        }
        record_for(node, &dependencies, catalog);

        if uses_leaders && is_prompt(node, &can_lead, graph, catalog) {
            can_lead[node] = true;
            if let Some(barrier) = graph.barriers(node).next() {
                leaders.entry(group(barrier)).or_insert(node);
            }
        }
    }
}

/// Whether an object is applied soon after its barriers are passed. One that waits for a workload
/// to be ready must not lead, since that workload may need the very objects that follow.
fn is_prompt(node: Node, can_lead: &[bool], graph: &Graph, catalog: &Catalog) -> bool {
    let is_quick = |dependency: &Dependency| {
        dependency.node().is_some_and(|other| {
            can_lead[other]
                && (dependency.state == State::Exists || kind_of(&catalog[other]) == CRD)
        })
    };
    graph.dependencies(node).iter().all(is_quick)
        && catalog[node].annotation(LOCAL_CONFIG).is_none()
}

fn record_for(node: Node, dependencies: &BTreeSet<Dependency>, catalog: &Catalog) {
    let mut dependencies = dependencies.iter().peekable();
    while let Some(Dependency { target, state }) = dependencies.next() {
        // Any other state of the same target implies that it exists.
        if *state == State::Exists && dependencies.peek().is_some_and(|d| d.target == *target) {
            continue;
        }
        let target = match target {
            Target::Listed(other) => catalog[*other].reference(),
            Target::External(reference) => reference,
        };
        catalog[node].depends_on(target, state.until());
    }
}
