//! Deployments, DaemonSets, ReplicaSets and StatefulSets from before `apps/v1`.

use kfx_sdk::prelude::*;

use crate::fields::{default, is_empty, set, take};

/// How `extensions/v1beta1` stored "no limit".
const UNLIMITED: i32 = i32::MAX;

pub fn convert(workload: &mut Value, object: &Object) {
    let labels = workload["spec"]["template"]["metadata"]["labels"].clone();
    if workload["spec"]["selector"].is_null() {
        if is_empty(&labels) {
            return object.error(
                "apps/v1 needs a spec.selector, and the pod template has no labels to derive it \
                 from\nhint: add labels under spec.template.metadata",
            );
        }
        set(workload, "/spec/selector/matchLabels", labels.clone());
    }
    if object.api_version().ends_with("/v1beta1")
        && is_empty(&workload["metadata"]["labels"])
        && !is_empty(&labels)
    {
        set(workload, "/metadata/labels", labels);
    }
    take(workload, "/spec/rollbackTo");
    take(workload, "/spec/templateGeneration");

    match (object.api_version(), object.kind()) {
        ("extensions/v1beta1", "Deployment") => {
            default(workload, "/spec/progressDeadlineSeconds", UNLIMITED);
            default(workload, "/spec/revisionHistoryLimit", UNLIMITED);
            if workload["spec"]["strategy"]["type"] != "Recreate" {
                default(workload, "/spec/strategy/rollingUpdate/maxSurge", 1);
                default(workload, "/spec/strategy/rollingUpdate/maxUnavailable", 1);
            }
        }
        ("apps/v1beta1", "Deployment") => default(workload, "/spec/revisionHistoryLimit", 2),
        ("extensions/v1beta1", "DaemonSet") | ("apps/v1beta1", "StatefulSet") => {
            default(workload, "/spec/updateStrategy/type", "OnDelete");
        }
        _ => {}
    }
}
