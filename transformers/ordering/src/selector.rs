//! Kubernetes' label selectors.

use std::collections::BTreeMap;

use kfx_sdk::Value;

use crate::catalog::items_of;

pub type Labels = BTreeMap<String, String>;

/// Whether `labels` has every pair of the map `wanted`, which is how a Service selects.
pub fn has_all(labels: &Labels, wanted: &Value) -> bool {
    let mut wanted = wanted.as_object().into_iter().flatten();
    wanted.all(|(key, value)| labels.get(key).is_some_and(|label| value == label))
}

/// Whether a `LabelSelector` selects `labels`. An absent one selects everything.
pub fn selects(selector: &Value, labels: &Labels) -> bool {
    has_all(labels, &selector["matchLabels"])
        && items_of(&selector["matchExpressions"]).iter().all(|expression| {
            let label = expression["key"].as_str().and_then(|key| labels.get(key));
            let values = items_of(&expression["values"]);
            let is_among = label.is_some_and(|label| values.iter().any(|value| value == label));
            match expression["operator"].as_str() {
                Some("In") => is_among,
                Some("NotIn") => !is_among,
                Some("Exists") => label.is_some(),
                Some("DoesNotExist") => label.is_none(),
                _ => false,
            }
        })
}
