//! No object is sent while a webhook that sees it is registered and cannot answer.
//!
//! So each such object goes either after the webhook answers or, if the webhook needs it in order
//! to answer, before the webhook is registered.

use super::backends::{Backends, Failure};
use super::references::ADMISSION;
use super::webhook::Webhook;
use crate::catalog::{Catalog, Node, items_of};
use crate::graph::{Graph, Need};
use crate::products;

/// One webhook, and what it holds up.
struct Gate {
    /// What must hold before it answers.
    needs: Vec<Need>,
    seen: Vec<Seen>,
}

/// An object that a webhook sees, itself or by its pods.
struct Seen {
    node: Node,
    /// The webhook's backend may need it.
    goes_first: bool,
    /// What the registration waits for, if the object is to go first.
    head_start: fn(Node) -> Need,
}

pub fn order(catalog: &Catalog, backends: &Backends, graph: &mut Graph) {
    let kinds = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];
    let nodes = kinds.into_iter().flat_map(|kind| catalog.of_kind((ADMISSION, kind)));
    let mut configurations =
        Vec::from_iter(nodes.map(|node| (node, gates(catalog, backends, node))));
    // Where two webhooks see each other's parts, the first here is waited for. That should be
    // an operator's, which its own kinds cannot do without, rather than one that sees everyone's.
    configurations.sort_by_cached_key(|(_, gates)| {
        gates.iter().flat_map(|gate| &gate.seen).any(|seen| !catalog[seen.node].is_custom())
    });
    for (configuration, gates) in configurations {
        hold_back(configuration, &gates, graph);
    }
}

fn hold_back(configuration: Node, gates: &[Gate], graph: &mut Graph) {
    for seen in gates.iter().flat_map(|gate| &gate.seen).filter(|seen| seen.goes_first) {
        graph.prefer(configuration, [(seen.head_start)(seen.node)]);
    }
    // No edge below changes this set, so one search serves them all.
    let needs = gates.iter().flat_map(|gate| &gate.needs);
    let needed = graph.prerequisites(needs.filter_map(Need::node));
    for gate in gates {
        for seen in &gate.seen {
            if needed.contains(&seen.node) {
                graph.prefer(configuration, [(seen.head_start)(seen.node)]);
            } else {
                graph.require(seen.node, gate.needs.iter().cloned());
            }
        }
    }
}

/// A gate for each of the configuration's webhooks that sees something in the list.
fn gates(catalog: &Catalog, backends: &Backends, configuration: Node) -> Vec<Gate> {
    let specs = catalog[configuration].get("/webhooks").unwrap_or_default();
    let gates = items_of(&specs).iter().enumerate().filter_map(|(index, spec)| {
        let webhook = Webhook::new(catalog, &catalog[configuration], spec);
        let seen = seen_by(catalog, &webhook);
        seen.first()?;
        let client = format!("/webhooks/{index}/clientConfig");
        let mut needs = backends.webhook(configuration, &client, webhook.failure);
        needs.push(Need::exists(configuration));
        needs.extend(products::companions(catalog, webhook.name));
        Some(Gate { needs, seen })
    });
    gates.collect()
}

fn seen_by(catalog: &Catalog, webhook: &Webhook) -> Vec<Seen> {
    let seen =
        |node, head_start| Seen { node, goes_first: webhook.may_need(&catalog[node]), head_start };
    // Pods are made some time after their workload, and must not be refused.
    let pods_exist: fn(Node) -> Need = match webhook.failure {
        Failure::Refuses => Need::ready,
        Failure::IsIgnored => Need::exists,
    };
    let by_pods = webhook.workloads().map(|node| seen(node, pods_exist));
    webhook.objects().map(|node| seen(node, Need::exists)).chain(by_pods).collect()
}
