//! What goes with a workload when it moves to another namespace.

use kfx_sdk::prelude::*;

use crate::operators::Operator;
use crate::rbac;
use crate::teams::{Teams, own_name, placed};

const POD: &str = "/spec/template/spec";

/// The objects that run pods.
pub fn workloads(items: &Items) -> impl Iterator<Item = Object> {
    items.iter().filter(|object| !object.edit().pods().is_empty())
}

/// The other workloads of its namespace.
pub fn neighbours(workload: &Object, items: &Items) -> impl Iterator<Item = Object> {
    let others = items.iter().filter(move |other| other != workload && is_beside(other, workload));
    others.filter(|other| !other.edit().pods().is_empty())
}

fn is_beside(object: &Object, workload: &Object) -> bool {
    object.is_namespaced() && object.namespace() == workload.namespace()
}

/// The ServiceAccount that its pods run as.
pub fn account(workload: &Object) -> Ref {
    let mut draft = workload.edit();
    let pods = draft.pods();
    let name = pods.first().and_then(|pod| {
        pod.spec()["serviceAccountName"].as_str().or(pod.spec()["serviceAccount"].as_str())
    });
    Ref::new("v1", "ServiceAccount", name.unwrap_or("default")).within(workload.namespace())
}

/// What the workload's pods use, and what selects them or scales it.
pub fn of(workload: &Object, items: &Items) -> Vec<Object> {
    let spec = workload.get(POD).unwrap_or_default();
    let labels = workload.get("/spec/template/metadata/labels").unwrap_or_default();
    let mut used = vec![account(workload)];
    used.extend(workload.edit().pods().iter().flat_map(|pod| pod.configs(workload.namespace())));
    for (at, value) in pointer::scalars(&spec) {
        let (kind, name) = match value.as_str() {
            Some(name) if at.starts_with("/imagePullSecrets/") => ("Secret", name),
            Some(name) if at.ends_with("/claimName") => ("PersistentVolumeClaim", name),
            // Some operators read a ConfigMap through the API, and have only its name as a flag.
            Some(word) if at.contains("/args/") || at.contains("/command/") => {
                ("ConfigMap", word.rsplit('=').next().unwrap_or(word))
            }
            _ => continue,
        };
        used.push(Ref::new("v1", kind, name).within(workload.namespace()));
    }
    let selects = |object: &Object, at| {
        let selector =
            object.get(at).and_then(|found| found.as_object().cloned()).unwrap_or_default();
        !selector.is_empty() && selector.iter().all(|(key, value)| labels[key] == *value)
    };
    let beside = items.iter().filter(|object| is_beside(object, workload));
    let own = beside.filter(|object| match object.kind() {
        "Service" => selects(object, "/spec/selector"),
        "PodDisruptionBudget" => selects(object, "/spec/selector/matchLabels"),
        "NetworkPolicy" => selects(object, "/spec/podSelector/matchLabels"),
        "HorizontalPodAutoscaler" => {
            object.get_str("/spec/scaleTargetRef/name").as_deref() == Some(workload.name())
        }
        _ => used.contains(object.reference()),
    });
    own.collect()
}

/// What the other workloads of its namespace need to keep.
pub fn of_others(workload: &Object, items: &Items) -> Vec<Object> {
    neighbours(workload, items).flat_map(|other| of(&other, items)).collect()
}

/// Makes the rest of the list the teams' own, or two installations would both claim it. Secrets and
/// bindings are not handed out: nothing says that a team should have them.
pub fn claim_rest(operators: &[Operator], teams: &Teams, items: &Items) {
    for object in items.writable() {
        match object.kind() {
            "ConfigMap" | "ServiceAccount" | "Application"
                if operators.iter().any(|operator| is_beside(&object, &operator.deployment))
                    && !rbac::is_bound(&object, items) =>
            {
                teams.copy(&object);
                teams.vacate(&object);
            }
            // Such a role takes effect through its labels, so its name is free.
            "ClusterRole" if rbac::is_aggregated(&object) && !rbac::is_bound(&object, items) => {
                for namespace in teams.iter() {
                    items.put(placed(&object, None, &own_name(&object, namespace)), Some(&object));
                }
                object.remove();
            }
            _ => {}
        }
    }
}
