//! A KubebenchJob. Containers, volumes and mounts stay as JSON, so that none of their fields is lost.

use kfx_sdk::Map;
use kfx_sdk::prelude::*;

#[derive(Deserialize)]
pub struct Job {
    pub metadata: Value,
    pub spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Spec {
    #[serde(alias = "serviceAccountName")]
    pub service_account: Option<String>,
    pub volumes: Vec<Value>,
    pub managed_volumes: ManagedVolumes,
    pub workflow_agent: Agent,
    pub tasks: Vec<Task>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ManagedVolumes {
    experiment_volume: Option<Value>,
    workflow_volume: Option<Value>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Agent {
    /// The container that creates and watches the tasks' resources.
    pub container: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Task {
    pub name: String,
    #[serde(default)]
    pub dependencies: Vec<String>,
    pub container: Option<Map<String, Value>>,
    pub resource: Option<Resource>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Resource {
    pub manifest: Option<String>,
    pub manifest_from: Option<ManifestFrom>,
    pub volume_mounts: Vec<Value>,
    pub options: Options,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ManifestFrom {
    pub path: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Options {
    pub mount_managed_volumes: bool,
    pub auto_watch: Option<AutoWatch>,
    pub auto_delete: bool,
    pub num_copies: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AutoWatch {
    timeout: Option<String>,
}

impl Spec {
    /// The job's own volumes, then the managed ones.
    pub fn all_volumes(&self) -> impl Iterator<Item = &Value> {
        self.volumes.iter().chain(self.managed().map(|(volume, _)| volume))
    }

    pub fn managed_mounts(&self) -> impl Iterator<Item = Value> {
        self.managed().map(|(volume, path)| json!({"name": volume["name"], "mountPath": path}))
    }

    pub fn task(&self, name: &str) -> Option<&Task> {
        self.tasks.iter().find(|task| task.name == name)
    }

    fn managed(&self) -> impl Iterator<Item = (&Value, &str)> {
        let ManagedVolumes { experiment_volume, workflow_volume } = &self.managed_volumes;
        [(experiment_volume, "/kubebench/experiments"), (workflow_volume, "/kubebench/workflow")]
            .into_iter()
            .filter_map(|(volume, path)| Some((volume.as_ref()?, path)))
    }
}

impl Task {
    /// The names of the Workflow's steps for this task, in the order that they run.
    pub fn steps(&self) -> Vec<String> {
        let Some(resource) = &self.resource else { return vec![self.name.clone()] };
        let watch = resource.options.auto_watch.as_ref().map(|_| "watch");
        let steps = ["config", "create"].into_iter().chain(watch);
        steps.map(|step| format!("{}-{step}", self.name)).collect()
    }
}

impl AutoWatch {
    /// None if the time-out is not a positive number of seconds.
    pub fn seconds(&self) -> Option<u64> {
        let timeout = humantime::parse_duration(self.timeout.as_deref().unwrap_or("15m")).ok()?;
        Some(timeout.as_secs()).filter(|&seconds| seconds > 0)
    }
}

/// The `volumeMounts` of a container.
pub fn mounts(container: &Map<String, Value>) -> &[Value] {
    container.get("volumeMounts").and_then(Value::as_array).map_or(&[], Vec::as_slice)
}
