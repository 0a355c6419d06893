//! Installs Kubeflow 1.10 with kfx and with `kustomize build | kubectl apply`, then runs each again.
//!
//! Each tool gets a new control plane and an empty cache. Webhooks are off and neither waits for
//! pods. kubectl's loop retries at once, where Kubeflow's README sleeps for 20 seconds.

use std::path::Path;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use testbed::{ControlPlane, Request, Tool, stdout_of, without_proxy};

use super::Bench;

const MOST_PASSES: usize = 10;
/// The API server works on its OpenAPI documents for a while after it gets the CRDs.
const SETTLING: Duration = Duration::from_secs(20);

struct Measurement {
    time: Duration,
    passes: usize,
    requests: Vec<Request>,
}

pub fn run(bench: &Bench) -> Result<()> {
    let ours = install_and_rerun(bench, |plane| with_kfx(bench, plane))?;
    let theirs = install_and_rerun(bench, |plane| with_kubectl(&bench.kubeflow(), plane))?;

    println!("\n| Work | Tool | Time | Passes | Requests | Writes |");
    println!("| --- | --- | ---: | ---: | ---: | ---: |");
    let works = ["first install", "no change"];
    for (work, (ours, theirs)) in works.iter().zip(ours.iter().zip(&theirs)) {
        println!("| {work} | kfx | {} |", ours.cells());
        println!("| {work} | kustomize and kubectl | {} |", theirs.cells());
    }
    let [install, rerun] = [0, 1].map(|work| theirs[work].time.div_duration_f64(ours[work].time));
    println!(
        "\nkubectl takes {install:.1} times as long to install, and {rerun:.1} times as long to change nothing."
    );
    println!("The install is measured once. The counts are from the API server's audit log.");
    Ok(())
}

/// `apply` returns how many passes it took.
fn install_and_rerun(
    bench: &Bench,
    apply: impl Fn(&ControlPlane) -> Result<usize>,
) -> Result<[Measurement; 2]> {
    let plane = ControlPlane::options().durable().start()?;
    let measure = || {
        let (mark, start) = (plane.mark()?, Instant::now());
        let passes = apply(&plane)?;
        Ok(Measurement { time: start.elapsed(), passes, requests: plane.requests_since(mark)? })
    };
    let install = measure()?;
    sleep(SETTLING);
    let mut reruns: Vec<Measurement> = (0..bench.runs).map(|_| measure()).collect::<Result<_>>()?;
    reruns.sort_by_key(|rerun| rerun.time);
    Ok([install, reruns.swap_remove(bench.runs / 2)])
}

fn with_kfx(bench: &Bench, plane: &ControlPlane) -> Result<usize> {
    let mut run = bench.kfx("run");
    run.arg(bench.kubeflow()).args(["--name=kubeflow", "--wait=none"]);
    run.env("KUBECONFIG", plane.kubeconfig()).env("XDG_CACHE_HOME", plane.dir().join("cache"));
    stdout_of(without_proxy(&mut run))?;
    Ok(1)
}

fn with_kubectl(example: &Path, plane: &ControlPlane) -> Result<usize> {
    let kustomize = Tool::KUSTOMIZE_5_7.program("kustomize")?;
    for pass in 1..=MOST_PASSES {
        let mut build = Command::new(&kustomize);
        let mut build =
            build.arg("build").arg(example).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let mut apply = plane.kubectl_command()?;
        apply.args(["apply", "--server-side", "--force-conflicts", "--filename=-"]);
        let applied = apply.stdin(build.stdout.take().expect("it is piped")).output()?;
        ensure!(build.wait()?.success(), "kustomize cannot build {}", example.display());
        if applied.status.success() {
            return Ok(pass);
        }
    }
    bail!("kubectl still fails after {MOST_PASSES} passes")
}

impl Measurement {
    fn cells(&self) -> String {
        format!(
            "{:.2} s | {} | {} | {}",
            self.time.as_secs_f64(),
            self.passes,
            self.requests.len(),
            self.requests.iter().filter(|request| request.is_write()).count(),
        )
    }
}
