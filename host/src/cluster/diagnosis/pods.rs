//! Reads from a pod's status why it is not ready.

use crate::resource::{Fields, Node};

pub struct Crash<'a> {
    pub container: &'a str,
    /// Its present log is then not that of the crash.
    pub has_restarted: bool,
}

/// A workload's selector, as the API takes it in a query.
pub fn selector(workload: &Node) -> Option<String> {
    let selector = workload.field("spec").get("selector")?;
    let is_plain = workload.field("kind").str() == "ReplicationController";
    let labels = if is_plain { selector } else { selector.field("matchLabels") };
    let labels = labels.entries().map(|(key, value)| format!("{key}={}", value.str()));
    let expressions = selector.field("matchExpressions").items().iter().map(|requirement| {
        let key = requirement.field("key").str();
        let values = Vec::from_iter(requirement.field("values").items().iter().map(Node::str));
        match requirement.field("operator").str() {
            "Exists" => key.to_owned(),
            "DoesNotExist" => format!("!{key}"),
            operator => format!("{key} {} ({})", operator.to_lowercase(), values.join(",")),
        }
    });
    Some(Vec::from_iter(labels.chain(expressions)).join(","))
}

pub fn is_unready(pod: &Node) -> bool {
    let is_ready = condition(pod, "Ready").is_some_and(|it| it.field("status").str() == "True");
    !is_ready && pod.field("status").field("phase").str() != "Succeeded"
}

fn condition<'a>(pod: &'a Node, name: &str) -> Option<&'a Node> {
    pod.field("status").field("conditions").items().iter().find(|it| it.field("type").str() == name)
}

/// Init containers come first, since the others wait for them.
fn unready_containers(pod: &Node) -> impl Iterator<Item = &Node> {
    let lists =
        ["initContainerStatuses", "containerStatuses"].map(|key| pod.field("status").field(key));
    let all = lists.into_iter().flat_map(Node::items);
    all.filter(|it| {
        it.field("ready").boolean() != Some(true) && exit_code(it.field("state")) != Some(0)
    })
}

fn exit_code(state: &Node) -> Option<i64> {
    state.field("terminated").field("exitCode").integer()
}

pub fn reason(pod: &Node) -> String {
    let status = pod.field("status");
    let unscheduled =
        condition(pod, "PodScheduled").filter(|it| it.field("status").str() == "False");
    if let Some(whole) = unscheduled.or(Some(status).filter(|it| it.field("reason").is_set())) {
        return reason_and_message(whole);
    }
    let is_only_waiting = |it: &&Node| {
        it.find(&["state", "waiting", "reason"]).is_some_and(|it| it.str() == "PodInitializing")
    };
    let containers = unready_containers(pod).filter(|it| !is_only_waiting(it));
    match Vec::from_iter(containers.map(container_reason)).join("; ") {
        reasons if reasons.is_empty() => format!("it is {}", status.field("phase").str()),
        reasons => reasons,
    }
}

fn container_reason(container: &Node) -> String {
    let ending = |state: &Node| {
        let why = state.field("terminated").field("reason").text().map(|it| format!(" ({it})"));
        Some(format!("exited with code {}{}", exit_code(state)?, why.unwrap_or_default()))
    };
    let state = container.field("state");
    let now = ending(state).or(state.get("waiting").map(reason_and_message));
    let before = ending(container.field("lastState")).map(|it| format!("; last time it {it}"));
    let now = now.as_deref().unwrap_or("running, but not ready");
    format!("container {}: {now}{}", container.field("name").str(), before.unwrap_or_default())
}

pub fn reason_and_message(holder: &Node) -> String {
    let parts = ["reason", "message"].map(|key| holder.field(key).str());
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(": ")
}

pub fn crash(pod: &Node) -> Option<Crash<'_>> {
    unready_containers(pod).find_map(|container| {
        let has_restarted = exit_code(container.field("state")).is_none();
        let has_crashed = !has_restarted || exit_code(container.field("lastState")).is_some();
        has_crashed.then(|| Crash { container: container.field("name").str(), has_restarted })
    })
}
