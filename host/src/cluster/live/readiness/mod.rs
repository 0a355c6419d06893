//! Whether a live object is ready, by kstatus's rules, and if not, why not.
//!
//! Under those rules a Job is ready once it has started, and a custom resource that no controller
//! has touched looks ready. One rule is added: an APIService must be available.

use crate::resource::{Identity, Node, Until, Value};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Readiness {
    Ready,
    Pending(String),
    /// Waiting will not help.
    Failed(String),
}

/// A rule either passes or says what the object is instead.
type Check = Result<(), Readiness>;

/// Whether objects of this kind are ready as soon as they exist, so that nobody need look.
pub fn is_inert(object: &Identity) -> bool {
    const GROUPS: &[&str] = &[
        "admissionregistration.k8s.io",
        "networking.k8s.io",
        "policy",
        "rbac.authorization.k8s.io",
        "scheduling.k8s.io",
        "storage.k8s.io",
    ];
    const CORE: &[&str] = &["ConfigMap", "Namespace", "Secret", "Service", "ServiceAccount"];
    GROUPS.contains(&object.group.as_str())
        || object.group.is_empty() && CORE.contains(&object.kind.as_str())
        || object.is("batch", "CronJob")
}

pub fn assess(object: &Identity, live: Option<&Node>, until: &Until) -> Readiness {
    let Some(live) = live.map(LiveObject) else {
        return Readiness::Pending("it does not exist".into());
    };
    let check = || {
        let is_going = live.0.find(&["metadata", "deletionTimestamp"]).is_some();
        expect(!is_going, || "it is being deleted".into())?;
        match until {
            Until::Exists => Ok(()),
            Until::Ready if is_inert(object) => Ok(()),
            Until::Ready => ready(object, live),
            Until::Condition(name) => {
                live.is_observed()?;
                live.require(name).map_err(|pending| match ready(object, live) {
                    Err(failed @ Readiness::Failed(_)) => failed,
                    _ => pending,
                })
            }
            Until::Field(pointer) => {
                expect(pointer.get(live.0).is_some_and(is_filled), || format!("{pointer} is empty"))
            }
        }
    };
    check().err().unwrap_or(Readiness::Ready)
}

/// For a hook: a Job or a Pod is ready only once it has run to its end.
pub fn completion(object: &Identity, live: &Node) -> Readiness {
    let running = || Readiness::Pending("it is still running".into());
    let is_pod = object.is("", "Pod");
    match (assess(object, Some(live), &Until::Ready), LiveObject(live).status("phase")) {
        (_, "Succeeded") if is_pod => Readiness::Ready,
        (_, "Failed") if is_pod => Readiness::Failed("its pod has failed".into()),
        // The kubelet goes on restarting a container that crashes.
        (Readiness::Failed(why), _) if is_pod => Readiness::Pending(why),
        (Readiness::Ready, _) if is_pod => running(),
        (Readiness::Ready, _)
            if object.is("batch", "Job")
                && LiveObject(live).condition("Complete", "True").is_none() =>
        {
            running()
        }
        (state, _) => state,
    }
}

fn ready(object: &Identity, live: LiveObject<'_>) -> Check {
    live.is_observed()?;
    if let Some(reconciling) = live.condition("Reconciling", "True") {
        return Err(Readiness::Pending(describe(reconciling)));
    }
    live.forbid("Stalled", "True")?;
    match (object.group.as_str(), object.kind.as_str()) {
        ("apps", "Deployment") => deployment(live),
        ("apps", "StatefulSet") => stateful_set(live),
        ("apps", "DaemonSet") => daemon_set(live),
        ("apps", "ReplicaSet") => replica_set(live),
        ("batch", "Job") => job(live),
        ("", "Pod") => pod(live),
        ("", "PersistentVolumeClaim") => {
            expect(live.status("phase") == "Bound", || "it is not bound".into())
        }
        ("apiextensions.k8s.io", "CustomResourceDefinition") => crd(live),
        ("apiregistration.k8s.io", "APIService") => live.require("Available"),
        _ if live.conditions("Ready").next().is_some() => live.require("Ready"),
        _ => Ok(()),
    }
}

fn deployment(live: LiveObject<'_>) -> Check {
    let progress = live.conditions("Progressing").next();
    let reason = progress.map(|condition| text(condition, "reason"));
    if let (Some(progress), Some("ProgressDeadlineExceeded")) = (progress, reason) {
        return Err(Readiness::Failed(describe(progress)));
    }
    if let Some(failure) = live.condition("ReplicaFailure", "True") {
        return Err(Readiness::Pending(describe(failure)));
    }
    live.has_replicas(&[
        ("updatedReplicas", "updated"),
        ("readyReplicas", "ready"),
        ("availableReplicas", "available"),
    ])?;
    live.require("Available")?;
    let deadline = live.number(&["spec", "progressDeadlineSeconds"]);
    let has_deadline = deadline.is_some_and(|seconds| seconds != i64::from(i32::MAX));
    expect(!has_deadline || reason == Some("NewReplicaSetAvailable"), || {
        "its rollout is not complete".into()
    })
}

fn stateful_set(live: LiveObject<'_>) -> Check {
    let strategy = live.0.find(&["spec", "updateStrategy"]).unwrap_or(const { &Node::NULL });
    if text(strategy, "type") == "OnDelete" {
        return Ok(());
    }
    live.has_replicas(&[("readyReplicas", "ready")])?;
    match LiveObject(strategy).number(&["rollingUpdate", "partition"]) {
        Some(partition) => live.reaches("updatedReplicas", live.replicas() - partition, "updated"),
        None => {
            live.reaches("currentReplicas", live.replicas(), "current")?;
            expect(live.status("currentRevision") == live.status("updateRevision"), || {
                "its rollout is not complete".into()
            })
        }
    }
}

fn daemon_set(live: LiveObject<'_>) -> Check {
    expect(live.count("observedGeneration") > 0, || UNSEEN.into())?;
    let wanted = live.count("desiredNumberScheduled");
    live.reaches("currentNumberScheduled", wanted, "scheduled")?;
    live.reaches("updatedNumberScheduled", wanted, "updated")?;
    live.reaches("numberReady", wanted, "ready")?;
    live.reaches("numberAvailable", wanted, "available")
}

fn replica_set(live: LiveObject<'_>) -> Check {
    if let Some(failure) = live.condition("ReplicaFailure", "True") {
        return Err(Readiness::Pending(describe(failure)));
    }
    live.has_replicas(&[
        ("fullyLabeledReplicas", "labelled"),
        ("readyReplicas", "ready"),
        ("availableReplicas", "available"),
    ])
}

fn job(live: LiveObject<'_>) -> Check {
    live.forbid("Failed", "True")?;
    let is_settled =
        ["Complete", "Suspended"].iter().any(|name| live.condition(name, "True").is_some());
    expect(is_settled || !live.status("startTime").is_empty(), || "it has not started".into())
}

/// A pod that cannot be scheduled stays pending, since an autoscaler may be adding its node.
fn pod(live: LiveObject<'_>) -> Check {
    if matches!(live.status("phase"), "Succeeded" | "Failed") || live.require("Ready").is_ok() {
        return Ok(());
    }
    for container in live.items("containerStatuses") {
        let reason = container.find(&["state", "waiting", "reason"]).and_then(Node::text);
        let said = |reason| format!("container {}: {reason}", text(container, "name"));
        match reason {
            Some(reason @ "CrashLoopBackOff") => return Err(Readiness::Failed(said(reason))),
            Some(reason) => return Err(Readiness::Pending(said(reason))),
            None => {}
        }
    }
    live.require("PodScheduled")?;
    live.require("Ready")
}

fn crd(live: LiveObject<'_>) -> Check {
    live.forbid("NamesAccepted", "False")?;
    match live.condition("Established", "False") {
        Some(refusal) if text(refusal, "reason") != "Installing" => {
            Err(Readiness::Failed(describe(refusal)))
        }
        _ => live.require("Established"),
    }
}

const UNSEEN: &str = "its controller has not seen its latest spec";

#[derive(Clone, Copy)]
struct LiveObject<'a>(&'a Node);

impl<'a> LiveObject<'a> {
    fn number(self, path: &[&str]) -> Option<i64> {
        self.0.find(path)?.text()?.parse().ok()
    }

    fn count(self, field: &str) -> i64 {
        self.number(&["status", field]).unwrap_or(0)
    }

    fn replicas(self) -> i64 {
        self.number(&["spec", "replicas"]).unwrap_or(1)
    }

    fn status(self, field: &str) -> &'a str {
        self.0.get("status").map_or("", |status| text(status, field))
    }

    fn items(self, field: &str) -> &'a [Node] {
        self.0.find(&["status", field]).map_or(&[], Node::items)
    }

    fn conditions(self, name: &str) -> impl Iterator<Item = &'a Node> {
        (self.items("conditions").iter()).filter(move |condition| text(condition, "type") == name)
    }

    fn condition(self, name: &str, status: &str) -> Option<&'a Node> {
        self.conditions(name).find(|condition| text(condition, "status") == status)
    }

    fn is_observed(self) -> Check {
        let observed = self.number(&["status", "observedGeneration"]);
        let both = observed.zip(self.number(&["metadata", "generation"]));
        expect(both.is_none_or(|(observed, latest)| observed == latest), || UNSEEN.into())
    }

    fn require(self, name: &str) -> Check {
        expect(self.condition(name, "True").is_some(), || {
            let condition = self.conditions(name).next();
            condition.map_or_else(|| format!("it has no {name} condition"), describe)
        })
    }

    fn forbid(self, name: &str, status: &str) -> Check {
        self.condition(name, status).map_or(Ok(()), |found| Err(Readiness::Failed(describe(found))))
    }

    fn reaches(self, field: &str, wanted: i64, adjective: &str) -> Check {
        let count = self.count(field);
        expect(count >= wanted, || format!("{count} of {wanted} pods are {adjective}"))
    }

    /// Each of these counts reaches `spec.replicas`, and there are no pods besides.
    fn has_replicas(self, counts: &[(&str, &str)]) -> Check {
        let wanted = self.replicas();
        self.reaches("replicas", wanted, "created")?;
        for (field, adjective) in counts {
            self.reaches(field, wanted, adjective)?;
        }
        expect(self.count("replicas") == wanted, || "old pods are still running".into())
    }
}

fn expect(holds: bool, otherwise: impl FnOnce() -> String) -> Check {
    holds.then_some(()).ok_or_else(|| Readiness::Pending(otherwise()))
}

fn text<'a>(node: &'a Node, key: &str) -> &'a str {
    node.get(key).and_then(Node::text).unwrap_or_default()
}

/// As in `Ready is False: DoesNotExist: no such issuer`.
fn describe(condition: &Node) -> String {
    let state = format!("{} is {}", text(condition, "type"), text(condition, "status"));
    let parts = [&state, text(condition, "reason"), text(condition, "message")];
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(": ")
}

fn is_filled(field: &Node) -> bool {
    match &field.value {
        Value::Scalar(_) => field.text().is_some_and(|text| !text.is_empty()),
        Value::List(list) => !list.is_empty(),
        Value::Map(map) => !map.is_empty(),
    }
}

#[cfg(test)]
mod tests;
