//! Applies the Dex example to a local control plane, and leaves that running to be looked at.
//!
//! A second xtask process keeps the control plane. It holds a lock while it lives and ends when its
//! kubeconfig is removed, so stopping it needs no process id that could be stale.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use testbed::{ControlPlane, Tool, dev_dir, find_on_path, project_root, without_proxy};

const EXAMPLE: &str = "examples/dex/config.yaml";
const POLL: Duration = Duration::from_millis(250);

/// Start a local control plane and apply the Dex example to it
#[derive(clap::Args)]
pub struct Args {
    /// Stop the control plane, and discard what it holds
    #[arg(long)]
    stop: bool,
    /// Be the process that keeps the control plane
    #[arg(long, hide = true)]
    keep: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let demo = Demo(dev_dir().join("demo"));
    fs::create_dir_all(&demo.0)?;
    match args {
        Args { keep: true, .. } => demo.keep(),
        Args { stop: true, .. } => demo.stop(),
        _ => demo.show(),
    }
}

/// The folder that the two processes share.
struct Demo(PathBuf);

impl Demo {
    fn show(&self) -> Result<()> {
        let kubernetes = Tool::KUBERNETES_1_34;
        if find_on_path("etcd").and(find_on_path("kube-apiserver")).is_none() {
            crate::tools::provide(kubernetes)?;
        }
        let kfx = crate::kfx::build("dev")?;
        if !self.is_running()? {
            eprintln!("starting etcd and kube-apiserver on loopback");
            self.start()?;
        }
        let mut run = Command::new(&kfx);
        without_proxy(&mut run).current_dir(project_root()).env("KUBECONFIG", self.kubeconfig());
        let applied = run.args(["run", EXAMPLE, "--wait", "none"]).status()?.success();
        ensure!(applied, "kfx failed\n  hint: `cargo xtask demo --stop` stops the control plane");

        let folders = kfx.parent().map(PathBuf::from).into_iter().chain(kubernetes.bin());
        println!(
            "
The example is applied. There is no node here, so no pod will start. To look at it:

  export KUBECONFIG={kubeconfig:?} PATH={folders:?}:\"$PATH\"
  kubectl --namespace auth get deployments,services,configmaps,secrets
  kubectl --namespace auth get deployment dex --output yaml
  kfx status {EXAMPLE}
  kfx diff {EXAMPLE}

To stop the control plane:

  cargo xtask demo --stop",
            kubeconfig = self.kubeconfig(),
            folders = std::env::join_paths(folders)?,
        );
        Ok(())
    }

    fn start(&self) -> Result<()> {
        self.remove_kubeconfig()?;
        let log = self.0.join("log");
        let mut keeper = Command::new(std::env::current_exe()?)
            .args(["demo", "--keep"])
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(File::create(&log)?)
            .spawn()?;
        while !self.kubeconfig().exists() {
            if keeper.try_wait()?.is_some() {
                bail!("the control plane did not start\n{}", fs::read_to_string(&log)?);
            }
            sleep(POLL);
        }
        Ok(())
    }

    fn keep(&self) -> Result<()> {
        let lock = self.lock_file()?;
        lock.try_lock()?;
        let plane = ControlPlane::options().or_from_path().start()?;
        std::os::unix::fs::symlink(plane.kubeconfig(), self.kubeconfig())?;
        while self.kubeconfig().exists() {
            sleep(POLL);
        }
        Ok(())
    }

    fn stop(&self) -> Result<()> {
        // In a loop, since a control plane that is still starting has no kubeconfig yet.
        while self.is_running()? {
            self.remove_kubeconfig()?;
            sleep(POLL);
        }
        eprintln!("the control plane is stopped");
        Ok(())
    }

    fn is_running(&self) -> Result<bool> {
        Ok(self.lock_file()?.try_lock().is_err())
    }

    fn remove_kubeconfig(&self) -> Result<()> {
        if self.kubeconfig().is_symlink() {
            fs::remove_file(self.kubeconfig())?;
        }
        Ok(())
    }

    fn kubeconfig(&self) -> PathBuf {
        self.0.join("kubeconfig")
    }

    fn lock_file(&self) -> Result<File> {
        Ok(File::create(self.0.join("lock"))?)
    }
}
