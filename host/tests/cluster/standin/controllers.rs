//! What each controller would do next, given the cluster as it is.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::world::{World, name, namespace};

/// What Kubeflow's own pods make and others mount: the namespace, the Deployment that makes it,
/// and its kind and name.
const MADE_BY_PODS: &[(&str, &str, &str, &str)] = &[
    ("cert-manager", "cert-manager", "Secret", "cert-manager-webhook-tls"),
    ("istio-system", "istio-citadel", "Secret", "istio.default"),
    ("istio-system", "istio-citadel", "Secret", "istio.istio-galley-service-account"),
    ("istio-system", "istio-citadel", "Secret", "istio.istio-sidecar-injector-service-account"),
    ("istio-system", "istiod", "ConfigMap", "istio-ca-root-cert"),
    ("kubeflow", "cache-deployer-deployment", "Secret", "webhook-server-tls"),
];

/// Each holds an object with at least its type and name.
pub enum Action {
    Create(Value),
    Patch(Value),
    PatchStatus(Value),
}

pub struct Controllers {
    pub start_up: Duration,
    /// In base64.
    pub ca_bundle: String,
}

impl Controllers {
    pub fn actions(&self, world: &mut World) -> Vec<Action> {
        world.start_pods(Instant::now() + self.start_up);
        let world = &*world;
        let configurations = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];
        let configurations = configurations.into_iter().flat_map(|kind| world.all(kind));
        (configurations.filter_map(|configuration| self.inject_ca(world, configuration)))
            .chain(world.workloads().filter(|w| world.is_up(w)).filter_map(report_ready))
            .chain(world.all("PersistentVolumeClaim").filter_map(bind))
            .chain(world.all("Certificate").filter_map(|certificate| issue(world, certificate)))
            .chain(world.all("APIService").filter_map(|api| mark_available(world, api)))
            .chain(world.all("Profile").filter_map(|p| create(world, "Namespace", "", name(p))))
            .chain(made_by_pods(world))
            .collect()
    }

    fn inject_ca(&self, world: &World, configuration: &Value) -> Option<Action> {
        let source = &configuration["metadata"]["annotations"]["cert-manager.io/inject-ca-from"];
        if let Some((namespace, name)) = source.as_str().and_then(|text| text.split_once('/')) {
            world.get("Certificate", namespace, name).filter(|c| has_condition(c, "Ready"))?;
        }
        let stale = configuration["webhooks"].as_array()?.iter().filter(|webhook| {
            let client = &webhook["clientConfig"];
            client["service"].is_object() && client["caBundle"] != self.ca_bundle
        });
        let webhooks = Vec::from_iter(stale.map(
            |webhook| json!({"name": webhook["name"], "clientConfig": {"caBundle": self.ca_bundle}}),
        ));
        (!webhooks.is_empty())
            .then(|| Action::Patch(with(configuration, "webhooks", webhooks.into())))
    }
}

fn report_ready(workload: &Value) -> Option<Action> {
    let generation = &workload["metadata"]["generation"];
    if generation.is_number() && workload["status"]["observedGeneration"] == *generation
        || has_condition(workload, "Complete")
    {
        return None;
    }
    let replicas = &workload["spec"]["replicas"];
    let created = &workload["metadata"]["creationTimestamp"];
    let status = match workload["kind"].as_str()? {
        "Job" => json!({
            "startTime": created,
            "completionTime": created,
            "succeeded": 1,
            "conditions": [condition("SuccessCriteriaMet", "CompletionsReached"), condition("Complete", "CompletionsReached")],
        }),
        "DaemonSet" => json!({
            "observedGeneration": generation,
            "desiredNumberScheduled": 1,
            "currentNumberScheduled": 1,
            "updatedNumberScheduled": 1,
            "numberAvailable": 1,
            "numberReady": 1,
        }),
        "StatefulSet" => json!({
            "observedGeneration": generation,
            "replicas": replicas,
            "currentReplicas": replicas,
            "updatedReplicas": replicas,
            "readyReplicas": replicas,
            "currentRevision": generation.to_string(),
            "updateRevision": generation.to_string(),
        }),
        _ => json!({
            "observedGeneration": generation,
            "replicas": replicas,
            "updatedReplicas": replicas,
            "readyReplicas": replicas,
            "availableReplicas": replicas,
            "conditions": [
                condition("Available", "MinimumReplicasAvailable"),
                condition("Progressing", "NewReplicaSetAvailable"),
            ],
        }),
    };
    Some(set_status(workload, status))
}

fn bind(claim: &Value) -> Option<Action> {
    (claim["status"]["phase"] != "Bound").then(|| set_status(claim, json!({"phase": "Bound"})))
}

/// Where cert-manager is installed, nothing is issued until it runs.
fn issue(world: &World, certificate: &Value) -> Option<Action> {
    let is_installed = world.get("Namespace", "", "cert-manager").is_some();
    if is_installed && !runs(world, "cert-manager", "cert-manager")
        || has_condition(certificate, "Ready")
    {
        return None;
    }
    let secret = certificate["spec"]["secretName"].as_str()?;
    create(world, "Secret", namespace(certificate), secret).or_else(|| {
        Some(set_status(certificate, json!({"conditions": [condition("Ready", "Ready")]})))
    })
}

/// The API server finds no endpoints and takes this back, so it is said again at every tick.
fn mark_available(world: &World, api: &Value) -> Option<Action> {
    let service = &api["spec"]["service"];
    let is_served = world.serves(service["namespace"].as_str()?, service["name"].as_str()?);
    (is_served && !has_condition(api, "Available"))
        .then(|| set_status(api, json!({"conditions": [condition("Available", "Passed")]})))
}

fn made_by_pods(world: &World) -> impl Iterator<Item = Action> {
    let made = MADE_BY_PODS.iter().filter(|(namespace, maker, ..)| runs(world, namespace, maker));
    made.filter_map(|(namespace, _, kind, name)| create(world, kind, namespace, name))
}

fn runs(world: &World, namespace: &str, deployment: &str) -> bool {
    world.get("Deployment", namespace, deployment).is_some_and(|found| world.is_up(found))
}

/// Makes an empty object of the core group, unless it exists.
fn create(world: &World, kind: &str, namespace: &str, name: &str) -> Option<Action> {
    world.get(kind, namespace, name).is_none().then(|| {
        let namespace = Some(namespace).filter(|namespace| !namespace.is_empty());
        let metadata = json!({"name": name, "namespace": namespace});
        Action::Create(json!({"apiVersion": "v1", "kind": kind, "metadata": metadata}))
    })
}

fn set_status(object: &Value, status: Value) -> Action {
    Action::PatchStatus(with(object, "status", status))
}

/// The type and name of `object`, and one more field.
fn with(object: &Value, key: &str, value: Value) -> Value {
    let metadata = json!({"name": name(object), "namespace": object["metadata"]["namespace"]});
    json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "metadata": metadata, key: value})
}

fn condition(kind: &str, reason: &str) -> Value {
    json!({"type": kind, "status": "True", "reason": reason})
}

fn has_condition(object: &Value, kind: &str) -> bool {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.any(|condition| condition["type"] == kind && condition["status"] == "True")
}
