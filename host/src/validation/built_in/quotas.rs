//! The rules for what limits a namespace: its Pod Security labels, quotas and ranges.

use super::pods::{RESOURCES, amounts, not_negative};
use crate::resource::{Fields, Node};
use crate::validation::faults::Faults;

pub fn namespace<'a>(namespace: &'a Node, faults: &mut Faults<'a>) {
    let labels = namespace.field("metadata").field("labels");
    for mode in ["audit", "enforce", "warn"] {
        let level = labels.field(&format!("pod-security.kubernetes.io/{mode}"));
        faults.not_empty(level);
        faults.one_of(level, ["baseline", "privileged", "restricted"]);
    }
}

pub fn quota<'a>(spec: &'a Node, faults: &mut Faults<'a>) {
    const STANDARD: &str = "configmaps cpu ephemeral-storage limits.cpu limits.ephemeral-storage \
        limits.memory memory persistentvolumeclaims pods replicationcontrollers requests.cpu \
        requests.ephemeral-storage requests.memory requests.storage resourcequotas secrets services \
        services.loadbalancers services.nodeports";
    amounts(spec.field("hard"), STANDARD, faults);
    not_negative(spec.field("hard"), faults);
}

pub fn limit_range<'a>(item: &'a Node, faults: &mut Faults<'a>) {
    if !item.field("type").str().contains('/') {
        faults.one_of(item.field("type"), ["Container", "PersistentVolumeClaim", "Pod"]);
    }
    if matches!(item.field("type").str(), "Container" | "Pod") {
        item.entries().for_each(|(_, list)| amounts(list, RESOURCES, faults));
    }
}
