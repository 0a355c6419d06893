//! The kustomize engine: beside kustomize, and as its input grows.

use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use testbed::Tool;

use super::measure::{self, Cost};
use super::{Bench, trees};

pub fn kubeflow(bench: &Bench) -> Result<()> {
    let kustomize = || -> Result<Command> {
        let mut command = Command::new(Tool::KUSTOMIZE_5_7.program("kustomize")?);
        command.arg("build").arg(bench.kubeflow());
        Ok(command)
    };
    let [ours, theirs] = ["kfx.yaml", "kustomize.yaml"].map(|name| bench.scratch.join(name));
    save(build(bench, &bench.kubeflow()), &ours)?;
    save(kustomize()?, &theirs)?;
    ensure!(
        Command::new("cmp").args([&ours, &theirs]).status()?.success(),
        "the two programs disagree"
    );

    let plain_files = trees::copies(&bench.scratch.join("floor"), &ours, 1, "")?;
    let mut cat = Command::new("cat");
    cat.arg(&ours);
    let cold = bench.without_cache(corporate(bench));
    let mut check = bench.kfx("check");
    check.arg(bench.kubeflow());
    let rows = [
        ("kustomize 5.7.1", kustomize()?),
        ("kfx", build(bench, &bench.kubeflow())),
        ("the floor: read, parse and print that output", build(bench, &plain_files)),
        ("`cat` of that output", cat),
        ("kfx, `examples/corporate`", corporate(bench)),
        ("the same, with an empty cache that it cannot write", cold),
        ("kfx check", check),
    ];
    let [theirs, ours, floor, _, warm, cold, check] =
        measure::table("kubeflow-v1.10/example", bench.runs, rows)?;
    println!("For the same bytes, kustomize takes {}.", ratios(theirs, ours));
    let [warm, cold] = [warm, cold].map(|cost| theirs.seconds / cost.seconds);
    println!(
        "It takes {warm:.1} times as long as the corporate build, or {cold:.1} with no cache."
    );
    println!("kfx takes {:.1} times as long as the floor.", ours.seconds / floor.seconds);
    println!("Checking takes {:.2} times as long as building.", check.seconds / ours.seconds);
    Ok(())
}

fn corporate(bench: &Bench) -> Command {
    let mut command = build(bench, &testbed::project_root().join("examples/corporate/config.yaml"));
    let manifests = bench.corpus.join("kubeflow-v1.10");
    command.arg(format!("--repo=manifests={}", manifests.display()));
    command
}

pub fn scale(bench: &Bench) -> Result<()> {
    let [small, large] = [2_000, 20_000].map(|objects| trees::overlay(&bench.scratch, objects));
    let rows =
        [("2,000 objects", build(bench, &small?)), ("20,000 objects", build(bench, &large?))];
    let [small, large] =
        measure::table("kfx, with a prefix, a generator and patches", bench.runs, rows)?;
    println!("Ten times the objects take {}.", ratios(large, small));

    let built = bench.scratch.join("kubeflow.yaml");
    save(build(bench, &bench.kubeflow()), &built)?;
    let edit = "commonAnnotations: {stage: prod}\n";
    let [small, large] = [1, 10].map(|copies| trees::copies(&bench.scratch, &built, copies, edit));
    let rows = [("once", build(bench, &small?)), ("ten times", build(bench, &large?))];
    let [small, large] = measure::table("kfx, on copies of Kubeflow's objects", bench.runs, rows)?;
    println!("Ten times the bytes take {}.", ratios(large, small));
    Ok(())
}

pub fn build(bench: &Bench, config: &Path) -> Command {
    let mut command = bench.kfx("build");
    command.arg(config);
    command
}

/// The output goes to a file because a child's peak memory is never less than this process's.
fn save(mut command: Command, file: &Path) -> Result<()> {
    let status = command.stdout(File::create(file)?).stderr(Stdio::null()).status()?;
    ensure!(status.success(), "{command:?} ended with {status}");
    Ok(())
}

fn ratios(more: Cost, less: Cost) -> String {
    let (time, memory) = (more.seconds / less.seconds, more.peak_mib / less.peak_mib);
    format!("{time:.1} times the time and {memory:.1} times the memory")
}
