//! Webhooks that call the operator. Left alone, they would call a Service that has gone
//! and so refuse every job in the cluster.

use kfx_sdk::prelude::*;

use crate::operators::Operator;
use crate::teams::{Teams, own_name, placed};

/// `own` has the operator's Services.
pub fn confine(
    operator: &Operator,
    own: &[Object],
    teams: &Teams,
    is_standalone: bool,
    items: &Items,
) {
    let calls_operator = |webhook: &Value| calls(webhook, own);
    let is_sole_copy = !is_standalone && teams.iter().count() == 1;
    for configuration in
        items.iter().filter(|object| object.kind().ends_with("WebhookConfiguration"))
    {
        let all = configuration.get("/webhooks").and_then(|list| list.as_array().cloned());
        let (ours, others): (Vec<_>, Vec<_>) = all.into_iter().flatten().partition(calls_operator);
        if ours.is_empty() {
            continue;
        }
        if !configuration.is_writable() {
            configuration.warn(format!("is not selected, and still calls {}", operator.deployment));
            continue;
        }
        let confined =
            |namespace| Vec::from_iter(ours.iter().map(|webhook| confined(webhook, namespace)));
        if is_sole_copy {
            let webhooks = teams.iter().flat_map(confined).chain(others);
            configuration.set("/webhooks", Vec::from_iter(webhooks));
            continue;
        }
        if operator.owns_webhook {
            configuration
                .warn("is dropped, since each copy of the operator would write its own CA into it");
        } else {
            configuration.warn("is copied for each namespace; each copy needs its own `caBundle`");
            for namespace in teams.iter() {
                let mut copy = placed(&configuration, None, &own_name(&configuration, namespace));
                copy["webhooks"] = confined(namespace).into();
                items.put(copy, Some(&configuration));
            }
        }
        if others.is_empty() {
            configuration.remove();
        } else {
            configuration.set("/webhooks", others);
        }
    }
}

/// A CRD has one conversion webhook for the whole cluster, and which copy serves it is the user's
/// to say.
pub fn warn_of_conversions(own: &[Object], items: &Items) {
    for crd in items.of_kind("apiextensions.k8s.io", "CustomResourceDefinition") {
        if crd.get("/spec/conversion/webhook").is_some_and(|webhook| calls(&webhook, own)) {
            crd.warn(
                "its conversion webhook calls the operator where it no longer runs\n\
                 hint: point it at one of the copies with a patch",
            );
        }
    }
}

fn calls(webhook: &Value, own: &[Object]) -> bool {
    let target = &webhook["clientConfig"]["service"];
    own.iter().any(|service| {
        service.kind() == "Service"
            && target["name"] == service.name()
            && service.namespace().is_none_or(|namespace| target["namespace"] == namespace)
    })
}

/// The webhook for objects in `namespace` only, served by the copy there.
fn confined(webhook: &Value, namespace: &str) -> Value {
    let mut webhook = webhook.clone();
    webhook["clientConfig"]["service"]["namespace"] = namespace.into();
    let only_there =
        json!({"key": "kubernetes.io/metadata.name", "operator": "In", "values": [namespace]});
    pointer::push(&mut webhook, "/namespaceSelector/matchExpressions", only_there).ok();
    webhook
}
