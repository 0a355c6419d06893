//! Which objects an admission webhook may be called for.

use crate::resource::{Fields, Node};

/// It goes by the rules of the `configuration` alone, since its selectors depend on the cluster.
pub fn may_be_called(configuration: &Node, group: &str, plural: &str) -> bool {
    let has = |rule: &Node, list, wanted: &str| {
        rule.field(list).items().iter().any(|item| [wanted, "*", "*/*"].contains(&item.str()))
    };
    let webhooks = configuration.field("webhooks").items().iter();
    let mut rules = webhooks.flat_map(|webhook| webhook.field("rules").items());
    rules.any(|rule| has(rule, "apiGroups", group) && has(rule, "resources", plural))
}
