//! Why a workload is not ready: what its pods say, its recent events, and a crashed container's log.
//!
//! It only ever adds to a report. What the user may not read, or the cluster does not give in time,
//! is left out.

mod events;
mod pods;

use std::time::Duration;

use serde::Serialize;
use tokio::time::timeout;

use super::api::{Api, Collection, Discovery, Filter, Resource};
use super::live::readiness::{Readiness, assess, completion};
use crate::resource::{Fields, Identity, Node, Scope, Until};
use crate::text::{shortened, without_passwords};

const PODS: usize = 3;
const LOG_LINES: usize = 10;
const LINE_WIDTH: usize = 300;
/// For each request. A node that is down does not answer for its logs.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Default, Serialize)]
pub struct Diagnosis {
    /// One for each different reason.
    pub pods: Vec<UnreadyPod>,
    /// Oldest first.
    pub events: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<Log>,
}

#[derive(Clone, Debug, Serialize)]
pub struct UnreadyPod {
    pub name: String,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Log {
    pub pod: String,
    pub container: String,
    pub lines: Vec<String>,
}

pub fn is_workload(object: &Identity) -> bool {
    matches!(
        (&*object.group, &*object.kind),
        ("apps", "DaemonSet" | "Deployment" | "ReplicaSet" | "StatefulSet")
            | ("batch", "Job")
            | ("", "Pod" | "ReplicationController")
    )
}

impl Diagnosis {
    /// None if `object` is no workload, is ready, or gives nothing away.
    pub async fn of(api: &Api, discovery: &Discovery, object: &Identity) -> Option<Self> {
        let state = |live: &Node| assess(object, Some(live), &Until::Ready);
        Self::unless_ready(api, discovery, object, state).await
    }

    /// A hook is not ready until it has succeeded.
    pub async fn of_hook(api: &Api, discovery: &Discovery, hook: &Identity) -> Option<Self> {
        Self::unless_ready(api, discovery, hook, |live| completion(hook, live)).await
    }

    async fn unless_ready(
        api: &Api,
        discovery: &Discovery,
        object: &Identity,
        state: impl Fn(&Node) -> Readiness,
    ) -> Option<Self> {
        let from = discovery.preferred(object).filter(|_| is_workload(object))?.holding(object);
        let workload: Node = timeout(PATIENCE, api.get(&from, &object.name)).await.ok()?.ok()??;
        if matches!(state(&workload), Readiness::Ready) {
            return None;
        }
        let mut unready = match pods::selector(&workload) {
            Some(selector) => list(api, &near(object, "pods"), Filter::Selector(&selector)).await,
            None => Vec::from_iter(object.is("", "Pod").then(|| workload.clone())),
        };
        unready.retain(pods::is_unready);

        let mut diagnosis = Self::default();
        for pod in &unready {
            let reason = shown(api, &pods::reason(pod));
            if diagnosis.pods.len() < PODS && diagnosis.pods.iter().all(|it| it.reason != reason) {
                diagnosis.pods.push(UnreadyPod { name: name(pod).to_owned(), reason });
            }
        }
        let all_events = list(api, &near(object, "events"), Filter::All).await;
        let events = events::recent(&all_events, &workload, &unready);
        diagnosis.events = events.iter().map(|event| shown(api, event)).collect();
        diagnosis.log = log(api, object, &unready).await;
        (!diagnosis.pods.is_empty() || !diagnosis.events.is_empty()).then_some(diagnosis)
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines =
            Vec::from_iter(self.pods.iter().map(|it| format!("pod {}: {}", it.name, it.reason)));
        lines.extend(self.events.iter().map(|event| format!("event: {event}")));
        if let Some(Log { pod, container, lines: log }) = &self.log {
            lines.push(format!("log of the container {container} in {pod}:"));
            lines.extend(log.iter().map(|line| format!("| {line}")));
        }
        lines
    }
}

async fn log(api: &Api, object: &Identity, unready: &[Node]) -> Option<Log> {
    let (pod, crash) = unready.iter().find_map(|pod| Some((name(pod), pods::crash(pod)?)))?;
    let pods = near(object, "pods");
    let reading = api.log((&pods, pod, crash.container), crash.has_restarted, LOG_LINES);
    let text = timeout(PATIENCE, reading).await.ok()?.ok()?;
    let mut lines = Vec::from_iter(text.lines().rev().take(LOG_LINES).map(|line| shown(api, line)));
    lines.reverse();
    (!lines.is_empty()).then(|| Log {
        pod: pod.to_owned(),
        container: crash.container.to_owned(),
        lines,
    })
}

async fn list(api: &Api, from: &Collection, filter: Filter<'_>) -> Vec<Node> {
    let listing = timeout(PATIENCE, api.list(from, filter)).await.ok().and_then(Result::ok);
    listing.map(|listing| listing.items).unwrap_or_default()
}

fn near(object: &Identity, plural: &str) -> Collection {
    Resource::built_in("", plural, Scope::Namespaced).holding(object)
}

fn name(object: &Node) -> &str {
    object.field("metadata").field("name").str()
}

/// It is cut only after the Secrets in it are masked, so that no part of one is left.
fn shown(api: &Api, text: &str) -> String {
    let masked = without_passwords(&api.redact(text.trim_end().replace('\n', " ")));
    shortened(&masked, LINE_WIDTH)
}
