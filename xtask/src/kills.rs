//! Kills kfx in the middle of installing, upgrading and deleting Kubeflow.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};
use testbed::kills::{Drill, Moments};
use testbed::{ControlPlane, corpus, stdout_of, without_proxy};

/// Kill kfx at seeded moments of Kubeflow's install, upgrade and delete, and check the next run
#[derive(clap::Args)]
pub struct Args {
    /// How many installations to disturb, each on a control plane of its own
    #[arg(long, default_value_t = 20)]
    seeds: u64,
    /// The cargo profile of the kfx to run
    #[arg(long, default_value = "release")]
    profile: String,
}

pub fn run(args: &Args) -> Result<()> {
    let kfx = crate::kfx::build(&args.profile)?;
    let folder = tempfile::tempdir()?;
    write_configs(folder.path())?;

    let (undisturbed, kinds) = {
        let plane = ControlPlane::start()?;
        let kinds = installed_kinds(&plane, &kfx, folder.path())?;
        (drill(&plane, &kfx, folder.path(), &kinds, |drill| drill.undisturbed())?, kinds)
    };
    for seed in 0..args.seeds {
        let moments = Moments { seed, finish_each: true };
        let disturb = |drill: Drill<'_>| drill.disturbed(&undisturbed, moments);
        let kills = drill(&ControlPlane::start()?, &kfx, folder.path(), &kinds, disturb)?;
        println!("seed {seed}: {kills} of 3 runs were killed, and each next run converged");
    }
    Ok(())
}

/// The upgrade changes every workload, and drops the NetworkPolicies.
fn write_configs(folder: &Path) -> Result<()> {
    let mut config = json!({
        "apiVersion": "kfx/v1",
        "kind": "Pipeline",
        "metadata": {"name": "kubeflow", "namespace": "kubeflow"},
        "spec": {
            "repos": [{"name": "manifests", "uri": corpus()?.join("kubeflow-v1.10")}],
            "sources": [{"kustomize": "example", "repo": "manifests"}],
        },
    });
    fs::write(folder.join("install.yaml"), config.to_string())?;
    let deletion =
        json!({"$patch": "delete", "kind": "NetworkPolicy", "metadata": {"name": "any"}});
    config["spec"]["patches"] =
        json!([{"target": {"kind": "NetworkPolicy"}, "patch": deletion.to_string()}]);
    config["spec"]["transformers"] =
        json!([{"use": "image-override", "with": {"mirror": "registry.example"}}]);
    Ok(fs::write(folder.join("upgrade.yaml"), config.to_string())?)
}

/// The kinds of the install's objects, and those that kfx keeps its records in.
fn installed_kinds(plane: &ControlPlane, kfx: &Path, folder: &Path) -> Result<String> {
    let mut preview =
        command(plane, kfx, folder, "run install.yaml --dry-run=server --output json");
    let report: Value = stdout_of(&mut preview)?.parse()?;
    let text = |field: &Value| field.as_str().unwrap_or_default().to_owned();
    let objects = report["objects"].as_array().into_iter().flatten();
    let kinds =
        objects.map(|object| format!("{}.{}", text(&object["kind"]), text(&object["group"])));
    let kinds = BTreeSet::from_iter(kinds.chain(["leases".to_owned()]));
    Ok(Vec::from_iter(kinds.iter().map(|kind| kind.trim_end_matches('.'))).join(","))
}

fn drill<T>(
    plane: &ControlPlane,
    kfx: &Path,
    folder: &Path,
    kinds: &str,
    run: impl FnOnce(Drill<'_>) -> T,
) -> T {
    let phase = |line| move || command(plane, kfx, folder, line);
    let phases: [&dyn Fn() -> Command; 3] = [
        &phase("run install.yaml --wait none"),
        &phase("run upgrade.yaml --wait none"),
        &phase("delete upgrade.yaml"),
    ];
    run(Drill { plane, kinds, phases: &phases })
}

fn command(plane: &ControlPlane, kfx: &Path, folder: &Path, line: &str) -> Command {
    let mut command = Command::new(kfx);
    without_proxy(&mut command).args(line.split(' ')).current_dir(folder);
    command.env("KUBECONFIG", plane.kubeconfig());
    command
}
