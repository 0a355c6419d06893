//! What transformers add to a build, once their guests are compiled.

use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};

use super::render::build;
use super::{Bench, measure, trees};

const KFDEF: &str = "kfctl_istio_dex.v1.2.0.yaml";

pub fn run(bench: &Bench) -> Result<()> {
    // `ordering`, the fourth, always runs.
    let built_ins = json!([
        {"use": "image-override", "with": {"mirror": "registry.corp.example/mirror"}},
        {"use": "proxy-env", "with": {"httpsProxy": "http://proxy.corp.example:3128"}},
        {"use": "self-signed-cert"},
    ]);
    // It lists the objects, and finds none that it may write.
    let idle_guest = json!([{
        "use": testbed::project_root().join("examples/labels/labels.wasm"),
        "with": {"costCentre": "none"},
        "exclude": {"name": ".*"},
    }]);
    let kubeflow = |name, transformers: &Value| {
        pipeline(
            bench,
            name,
            &json!({"sources": [{"kustomize": bench.kubeflow()}], "transformers": transformers}),
        )
    };
    let rows = [
        ("no transformer", build(bench, &bench.kubeflow())),
        ("the four main built-ins", kubeflow("built-ins", &built_ins)?),
        ("`ordering`", kubeflow("ordering", &json!([]))?),
        ("`ordering`, and a guest that changes nothing", kubeflow("idle", &idle_guest)?),
    ];
    let [none, four, ordering, idle] = measure::table("kubeflow-v1.10/example", bench.runs, rows)?;
    println!(
        "The four built-ins add {:.0} ms, and the guest that changes nothing adds {:.0} ms.",
        (four.seconds - none.seconds) * 1e3,
        (idle.seconds - ordering.seconds) * 1e3
    );

    let manifests = bench.corpus.join("kubeflow-v1.2");
    let spec = json!({
        "repos": [{"name": "manifests", "uri": manifests}],
        "sources": [{"kfdef": manifests.join("kfdef").join(KFDEF)}],
        "transformers": built_ins,
    });
    measure::table(
        KFDEF,
        bench.runs,
        [("the four main built-ins", pipeline(bench, "kfdef", &spec)?)],
    )
    .map(drop)
}

fn pipeline(bench: &Bench, name: &str, spec: &Value) -> Result<Command> {
    let file = bench.scratch.join(format!("{name}.json"));
    let config = json!({"apiVersion": "kfx/v1", "kind": "Pipeline", "metadata": {"name": name}, "spec": spec});
    trees::write(&file, &config.to_string())?;
    Ok(build(bench, &file))
}
