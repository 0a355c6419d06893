//! No object is sent while a webhook that matches it is registered and cannot answer.
//!
//! So each such object is applied after the webhook can answer. If the webhook needs the object in
//! order to answer, the object is applied before the webhook is registered instead.

use super::backends::{Backends, FailurePolicy};
use super::references::ADMISSION;
use super::webhook::{Resources, Webhook};
use crate::catalog::{Catalog, Node, items_of};
use crate::dependency::Dependency;
use crate::graph::Graph;
use crate::products;

/// A webhook that matches something in the list.
struct ActiveWebhook {
    /// What must hold before it answers.
    dependencies: Vec<Dependency>,
    matches: Vec<Match>,
}

/// An object that a webhook is called for, or whose pods it is called for.
struct Match {
    node: Node,
    /// The webhook's backend may need the object, in a way that no manifest shows.
    may_be_needed: bool,
    /// Its pods are made some time after it, and the webhook would refuse them until it answers.
    has_pods_at_risk: bool,
}

impl Match {
    /// What the configuration waits for, if this object is to be applied first.
    fn as_dependency(&self) -> Dependency {
        if self.has_pods_at_risk {
            Dependency::ready(self.node)
        } else {
            Dependency::exists(self.node)
        }
    }
}

pub fn order(catalog: &Catalog, backends: &Backends, graph: &mut Graph) {
    let resources = Resources::new(catalog);
    let kinds = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];
    // Where two webhooks match each other's parts, the one that is ordered first is waited for.
    // That should be an operator's, which matches only custom resources and which they need.
    let mut later = Vec::new();
    for configuration in kinds.into_iter().flat_map(|kind| catalog.of_kind((ADMISSION, kind))) {
        let webhooks = active_webhooks(catalog, &resources, backends, configuration);
        let mut matches = webhooks.iter().flat_map(|webhook| &webhook.matches);
        if matches.all(|found| catalog[found.node].is_custom()) {
            add_edges(configuration, &webhooks, graph);
        } else {
            later.push((configuration, webhooks));
        }
    }
    for (configuration, webhooks) in later {
        add_edges(configuration, &webhooks, graph);
    }
}

fn add_edges(configuration: Node, webhooks: &[ActiveWebhook], graph: &mut Graph) {
    // An edge to one of these would close a cycle. The objects that gain edges to the configuration
    // below are never applied first, so one search serves every edge from it.
    let dependents = graph.dependents(configuration);
    let apply_first = |found: &Match, graph: &mut Graph| {
        if !dependents.contains(found.node) {
            graph.require(configuration, [found.as_dependency()]);
        }
    };
    for found in webhooks.iter().flat_map(|webhook| &webhook.matches) {
        if found.may_be_needed {
            apply_first(found, graph);
        }
    }
    // No edge below changes this set either.
    let dependencies = webhooks.iter().flat_map(|webhook| &webhook.dependencies);
    let needed = graph.prerequisites(dependencies.filter_map(Dependency::node));
    for webhook in webhooks {
        let mut held_back = Vec::new();
        for found in &webhook.matches {
            if needed.contains(found.node) {
                apply_first(found, graph);
            } else {
                held_back.push(found.node);
            }
        }
        graph.require_for_all(&held_back, &webhook.dependencies);
    }
}

fn active_webhooks(
    catalog: &Catalog,
    resources: &Resources,
    backends: &Backends,
    configuration: Node,
) -> Vec<ActiveWebhook> {
    let specs = catalog[configuration].get("/webhooks").unwrap_or_default();
    let active = items_of(&specs).iter().enumerate().filter_map(|(index, spec)| {
        let webhook = Webhook::new(catalog, &catalog[configuration], spec);
        let matches = matches_of(&webhook, catalog, resources);
        matches.first()?;
        let client = format!("/webhooks/{index}/clientConfig");
        let mut dependencies = backends.webhook(configuration, &client, webhook.failure_policy);
        dependencies.push(Dependency::exists(configuration));
        dependencies.extend(products::sidecar_dependencies(catalog, webhook.name));
        Some(ActiveWebhook { dependencies, matches })
    });
    active.collect()
}

fn matches_of(webhook: &Webhook, catalog: &Catalog, resources: &Resources) -> Vec<Match> {
    let found = |node, has_pods_at_risk| Match {
        node,
        may_be_needed: webhook.may_need(&catalog[node]),
        has_pods_at_risk,
    };
    let refuses_pods = webhook.failure_policy == FailurePolicy::Fail;
    let by_pods = webhook.workloads().map(|node| found(node, refuses_pods));
    webhook.objects(resources).map(|node| found(node, false)).chain(by_pods).collect()
}
