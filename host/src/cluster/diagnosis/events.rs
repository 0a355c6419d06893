//! Picks the events that tell about a workload.

use super::name;
use super::pods::reason_and_message;
use crate::resource::{Fields, Node};

const SHOWN: usize = 5;

/// The latest about `workload`, its ReplicaSets, its `pods` or their claims. If there are
/// warnings, only those.
pub fn recent(all: &[Node], workload: &Node, pods: &[Node]) -> Vec<String> {
    let mut events = Vec::from_iter(
        all.iter().filter(|it| is_about(it.field("involvedObject"), workload, pods)),
    );
    let is_warning = |event: &&Node| event.field("type").str() == "Warning";
    if events.iter().any(is_warning) {
        events.retain(is_warning);
    }
    events.sort_by_key(|event| time(event));
    let mut latest: Vec<(String, &Node)> = Vec::new();
    for event in events.into_iter().rev() {
        let text = reason_and_message(event);
        if latest.len() < SHOWN && latest.iter().all(|(other, _)| *other != text) {
            latest.push((text, event.field("involvedObject")));
        }
    }
    let line = |(text, object): (String, &Node)| {
        format!("{}/{}: {text}", object.field("kind").str(), object.field("name").str())
    };
    latest.into_iter().rev().map(line).collect()
}

fn is_about(involved: &Node, workload: &Node, pods: &[Node]) -> bool {
    let (kind, named) = (involved.field("kind").str(), involved.field("name").str());
    // A StatefulSet's pods have the names of those before them.
    let is = |object: &Node| {
        name(object) == named
            && involved.get("uid").is_none_or(|uid| uid == object.field("metadata").field("uid"))
    };
    let volumes = || pods.iter().flat_map(|pod| pod.field("spec").field("volumes").items());
    match (kind, workload.field("kind").str()) {
        ("Pod", _) => pods.iter().any(is),
        ("PersistentVolumeClaim", _) => volumes()
            .any(|volume| volume.field("persistentVolumeClaim").field("claimName").str() == named),
        ("ReplicaSet", "Deployment") => {
            named.rsplit_once('-').is_some_and(|(owner, _)| owner == name(workload))
        }
        (kind, own_kind) => kind == own_kind && is(workload),
    }
}

fn time(event: &Node) -> Option<jiff::Timestamp> {
    let times = [
        &["series", "lastObservedTime"][..],
        &["lastTimestamp"],
        &["eventTime"],
        &["metadata", "creationTimestamp"],
    ];
    times.into_iter().find_map(|path| event.find(path)?.str().parse().ok())
}
