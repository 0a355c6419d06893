//! One trial's part of the cluster, and its folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::cluster::Cluster;
use super::config::{APPLICATIONS, Wanted};
use super::object::is_cluster_scoped;
use super::report::Report;
use crate::{Mark, Request, dev_dir, kills, without_proxy};

pub const CONFIG: &str = "kfx.yaml";
pub const PLAN: &str = "kfx.plan";

/// Each job has a node port and an address, from those that the server hands out last.
pub const MAX_JOBS: usize = 100;

/// What the placeholders in a manifest stand for.
pub struct Names {
    pub namespace: String,
    pub group: String,
    /// Picks the fixed node port and address.
    pub slot: usize,
}

impl Names {
    /// Fills in the placeholders, and the namespace of an object that names none.
    pub fn fill(&self, manifest: &Value) -> Value {
        let text = (manifest.to_string())
            .replace("$NAMESPACE", &self.namespace)
            .replace("$GROUP", &self.group)
            .replace("$ADDRESS", &format!("127.96.0.{}", 10 + self.slot))
            .replace("\"$PORT\"", &(1024 + self.slot).to_string());
        let mut filled: Value = text.parse().expect("names need no escaping");
        if filled["kind"].as_str().is_some_and(|kind| !is_cluster_scoped(kind))
            && filled["metadata"]["namespace"].is_null()
        {
            filled["metadata"]["namespace"] = json!(self.namespace);
        }
        filled
    }

    pub fn namespaces(&self) -> [String; 2] {
        [self.namespace.clone(), format!("{}-other", self.namespace)]
    }
}

pub struct Site<'a> {
    pub cluster: &'a Cluster,
    pub names: Names,
    folder: TempDir,
}

impl<'a> Site<'a> {
    pub fn new(cluster: &'a Cluster, job: usize) -> Result<Self> {
        static TRIALS: AtomicUsize = AtomicUsize::new(0);
        let namespace = format!("trial{:05}", TRIALS.fetch_add(1, Ordering::Relaxed));
        let names = Names { group: format!("{namespace}.example.org"), namespace, slot: job + 1 };
        let site = Self { cluster, names, folder: TempDir::new_in(cluster.plane.dir())? };

        let sources = APPLICATIONS.map(|name| json!({"name": name, "manifests": name}));
        let name = &site.names.namespace;
        let config = json!({
            "apiVersion": "kfx/v1",
            "kind": "Pipeline",
            "metadata": {"name": name, "namespace": name},
            "spec": {"sources": sources},
        });
        site.write(CONFIG, &config.to_string())?;
        Ok(site)
    }

    pub fn write(&self, file: impl AsRef<Path>, content: &str) -> Result<PathBuf> {
        let path = self.folder.path().join(file);
        path.parent().map(fs::create_dir_all).transpose()?;
        fs::write(&path, content)?;
        Ok(path)
    }

    pub fn write_manifests(&self, wanted: &[Wanted]) -> Result<()> {
        for application in APPLICATIONS {
            let own = wanted.iter().filter(|object| object.application == application);
            let documents = own.map(|object| format!("---\n{}\n", object.manifest));
            self.write(format!("{application}/objects.yaml"), &String::from_iter(documents))?;
        }
        Ok(())
    }

    pub fn kfx(&self, command: &str, flags: &[String]) -> Result<Report> {
        self.kfx_on(command, CONFIG, flags)
    }

    pub fn kfx_on(&self, command: &str, subject: &str, flags: &[String]) -> Result<Report> {
        let output = self.command(command, subject, flags).output()?;
        Report::new(format!("kfx {command} {subject} {}", flags.join(" ")), &output)
    }

    pub fn command(&self, command: &str, subject: &str, flags: &[String]) -> Command {
        let mut kfx = Command::new(&self.cluster.kfx);
        without_proxy(&mut kfx)
            .args([command, subject, "--output=json"])
            .args(flags)
            .current_dir(self.folder.path())
            .env("KUBECONFIG", self.cluster.plane.kubeconfig())
            .env("XDG_CACHE_HOME", dev_dir().join("cache"));
        if !matches!(command, "diff" | "plan") {
            // No pod ever becomes ready.
            kfx.args(["--wait=none", "--timeout=60s"]);
        }
        kfx
    }

    pub fn kill_after(&self, writes: usize, mut command: Command) -> Result<()> {
        let mark = self.cluster.plane.mark()?;
        kills::kill_when(&mut command, || Ok(self.writes_since(mark)?.len() >= writes)).map(drop)
    }

    /// What `act` returns, and what kfx wrote here meanwhile.
    pub fn recording<T>(&self, act: impl FnOnce() -> Result<T>) -> Result<(T, Vec<Request>)> {
        let mark = self.cluster.plane.mark()?;
        Ok((act()?, self.writes_since(mark)?))
    }

    fn writes_since(&self, mark: Mark) -> Result<Vec<Request>> {
        let (mut writes, name) = (self.cluster.plane.writes_since(mark)?, &self.names.namespace);
        writes.retain(|write| {
            let is_here = write.namespace.contains(name) || write.name.contains(name);
            is_here && write.user_agent.starts_with("kfx/")
        });
        Ok(writes)
    }
}
