//! HorizontalPodAutoscalers: their metrics, and the API by which they name their workload.

use kfx_sdk::prelude::*;

use crate::fields::{each, rename, set, take};
use crate::removals::{self, Release};

/// The old field, the new one under `target`, and the target's `type`. Where an Object metric has
/// both a value and an average, the average counted, so the last of these wins.
const TARGETS: [(&str, &str, &str); 4] = [
    ("/targetValue", "value", "Value"),
    ("/averageValue", "averageValue", "AverageValue"),
    ("/targetAverageValue", "averageValue", "AverageValue"),
    ("/targetAverageUtilization", "averageUtilization", "Utilization"),
];

pub fn convert(autoscaler: &mut Value, _: &Object) {
    take(autoscaler, "/status");
    let metrics = each(autoscaler, "/spec/metrics").filter_map(Value::as_object_mut);
    for source in metrics.flat_map(|metric| metric.values_mut()).filter(|field| field.is_object()) {
        rename(source, "/target", "/describedObject");
        rename(source, "/metricName", "/metric/name");
        rename(source, "/selector", "/metric/selector");
        rename(source, "/metricSelector", "/metric/selector");
        for (old, field, kind) in TARGETS {
            if let Some(amount) = take(source, old) {
                set(source, "/target", json!({"type": kind, field: amount}));
            }
        }
    }
}

/// An autoscaler of any version may name its workload by a removed API. Says whether it did.
pub fn follow_target(autoscaler: &Object, target: Release) -> bool {
    const API_VERSION: &str = "/spec/scaleTargetRef/apiVersion";
    let field = |at| autoscaler.get_str(at).unwrap_or_default();
    let removal = removals::find(&field(API_VERSION), &field("/spec/scaleTargetRef/kind"), target);
    let successor = removal.and_then(|removal| removal.migration.successor());
    successor.inspect(|successor| autoscaler.set(API_VERSION, successor)).is_some()
}
