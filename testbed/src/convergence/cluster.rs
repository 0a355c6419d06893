//! The control plane that all trials share.

use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde_json::json;

use super::api::Api;
use super::object::url;
use super::{catalogue, fresh};
use crate::ControlPlane;
use crate::proxy::wait_for;

/// Those that write to what kfx applies, or delete anything. Without the ReplicaSet controller a
/// Deployment has no pods, which would only take time.
const CONTROLLERS: [&str; 8] = [
    "daemonset",
    "deployment",
    "garbagecollector",
    "job",
    "namespace",
    "pvc-protection",
    "serviceaccount",
    "statefulset",
];

pub struct Cluster {
    pub api: Api,
    pub plane: ControlPlane,
    pub kfx: PathBuf,
    pub fresh: fresh::Cache,
}

impl Cluster {
    pub fn start(kfx: &Path) -> Result<Self> {
        let options = CONTROLLERS.iter().fold(ControlPlane::options(), |o, c| o.controller(c));
        let plane = options.ample_memory().start()?;
        let api = Api::connect(&plane)?;
        let cluster = Self { api, plane, kfx: path::absolute(kfx)?, fresh: Default::default() };
        cluster.install_operator()?;
        cluster.create_namespace(fresh::NAMESPACE)?;
        Ok(cluster)
    }

    pub fn kubectl(&self) -> Result<Command> {
        let mut kubectl = self.plane.kubectl_command()?;
        // It ends too soon for collecting garbage to be worth the time.
        kubectl.env("GOGC", "off");
        Ok(kubectl)
    }

    pub fn create_namespace(&self, name: &str) -> Result<()> {
        let namespace =
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
        self.api.create(&namespace).map(drop)
    }

    /// The garbage collector looks for new kinds only every 30 seconds. So the custom resources
    /// that own other objects are of one kind, which it has been seen to know.
    fn install_operator(&self) -> Result<()> {
        self.api.create(&catalogue::database_definition())?;
        let mut probe = catalogue::database().manifest;
        probe["metadata"]["namespace"] = json!("default");
        wait_for(|| Ok(self.api.create(&probe).map_err(|error| error.to_string())))?;
        self.api.send("DELETE", &url(&probe), &json!({"propagationPolicy": "Orphan"}))?;
        wait_for(|| match self.api.get(&url(&probe))? {
            Some(_) => Ok(Err("the garbage collector does not know the operator's kind".into())),
            None => Ok(Ok(())),
        })
    }
}
