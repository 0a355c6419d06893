//! The stand-in's picture of the cluster, kept up by watches.

use std::collections::BTreeMap;
use std::time::Instant;

use kube::api::{ApiResource, DynamicObject};
use kube::runtime::watcher::Event;
use serde_json::{Value, json};

pub const WORKLOADS: [&str; 4] = ["DaemonSet", "Deployment", "Job", "StatefulSet"];

#[derive(Default)]
pub struct World {
    /// By kind, then by namespace and name.
    objects: BTreeMap<String, BTreeMap<(String, String), Value>>,
    /// When each workload's pods are up, by its uid and generation.
    up_at: BTreeMap<String, Instant>,
}

impl World {
    pub fn observe(&mut self, resource: &ApiResource, event: Event<DynamicObject>) {
        let objects = self.objects.entry(resource.kind.clone()).or_default();
        let key = |object: &Value| (namespace(object).to_owned(), name(object).to_owned());
        match event {
            Event::Apply(object) | Event::InitApply(object) => {
                // The items of a list do not say what they are.
                let mut object = json!(object);
                object["apiVersion"] = resource.api_version.as_str().into();
                object["kind"] = resource.kind.as_str().into();
                objects.insert(key(&object), object);
            }
            Event::Delete(object) => drop(objects.remove(&key(&json!(object)))),
            Event::Init => objects.retain(|_, object| object["apiVersion"] != resource.api_version),
            Event::InitDone => {}
        }
    }

    pub fn all(&self, kind: &str) -> impl Iterator<Item = &Value> + use<'_> {
        self.objects.get(kind).into_iter().flat_map(BTreeMap::values)
    }

    pub fn workloads(&self) -> impl Iterator<Item = &Value> {
        WORKLOADS.into_iter().flat_map(|kind| self.all(kind))
    }

    pub fn get(&self, kind: &str, namespace: &str, name: &str) -> Option<&Value> {
        self.objects.get(kind)?.get(&(namespace.to_owned(), name.to_owned()))
    }

    /// Starts the pods of each workload that has what they need. They are up at `up_at`.
    pub fn start_pods(&mut self, up_at: Instant) {
        let waiting = self.workloads().filter(|w| !self.up_at.contains_key(&revision(w)));
        let starting = Vec::from_iter(waiting.filter(|w| self.can_start(w)).map(revision));
        self.up_at.extend(starting.into_iter().map(|revision| (revision, up_at)));
    }

    pub fn is_up(&self, workload: &Value) -> bool {
        self.up_at.get(&revision(workload)).is_some_and(|&at| at <= Instant::now())
    }

    /// Whether this Service selects pods that are up.
    pub fn serves(&self, service_namespace: &str, service: &str) -> bool {
        let service = self.get("Service", service_namespace, service);
        let Some(selector) = service.and_then(|s| s["spec"]["selector"].as_object()) else {
            return false;
        };
        self.workloads().any(|workload| {
            let labels = &workload["spec"]["template"]["metadata"]["labels"];
            namespace(workload) == service_namespace
                && selector.iter().all(|(key, value)| labels[key] == *value)
                && self.is_up(workload)
        })
    }

    fn can_start(&self, workload: &Value) -> bool {
        let pod = &workload["spec"]["template"]["spec"];
        let account = pod["serviceAccountName"].as_str().filter(|&name| name != "default");
        let mut needs = Vec::from_iter(account.map(|name| ("ServiceAccount", name)));
        collect_needs(pod, &mut needs);
        needs.into_iter().all(|(kind, name)| self.get(kind, namespace(workload), name).is_some())
    }
}

pub fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

pub fn namespace(object: &Value) -> &str {
    object["metadata"]["namespace"].as_str().unwrap_or_default()
}

fn revision(workload: &Value) -> String {
    format!("{} {}", workload["metadata"]["uid"], workload["metadata"]["generation"])
}

fn collect_needs<'a>(value: &'a Value, needs: &mut Vec<(&'static str, &'a str)>) {
    for item in value.as_array().into_iter().flatten() {
        collect_needs(item, needs);
    }
    for (key, child) in value.as_object().into_iter().flatten() {
        let kind = match key.as_str() {
            "configMap" | "configMapKeyRef" | "configMapRef" => "ConfigMap",
            "secret" | "secretKeyRef" | "secretRef" => "Secret",
            "persistentVolumeClaim" => "PersistentVolumeClaim",
            _ => {
                collect_needs(child, needs);
                continue;
            }
        };
        let name = ["name", "secretName", "claimName"].iter().find_map(|key| child[key].as_str());
        needs.extend(name.filter(|_| child["optional"] != true).map(|name| (kind, name)));
    }
}
