//! What transformers and scripts add to a build.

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
    let script = json!([{
        "script": "for pod in pods():\n    pod.setdefault('nodeSelector', {})['pool'] = 'general'",
    }]);
    let label = "for o in objects():\n    o['metadata'].setdefault('labels', {})['team'] = 'ml'";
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
        ("`ordering`, and a script that edits every pod", kubeflow("script", &script)?),
        ("the same, with no cache", bench.without_cache(kubeflow("script", &script)?)),
        (
            "`ordering`, and a script that labels every object",
            kubeflow("label", &json!([{"script": label}]))?,
        ),
    ];
    let [none, four, ordering, idle, script, ..] =
        measure::table("kubeflow-v1.10/example", bench.runs, rows)?;
    println!(
        "The four built-ins add {:.0} ms, and the guest that changes nothing adds {:.0} ms.",
        (four.seconds - none.seconds) * 1e3,
        (idle.seconds - ordering.seconds) * 1e3
    );
    println!(
        "The script that edits every pod adds {:.2} of the time with no transformer.",
        (script.seconds - ordering.seconds) / none.seconds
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

pub fn pipeline(bench: &Bench, name: &str, spec: &Value) -> Result<Command> {
    let file = bench.scratch.join(format!("{name}.json"));
    let config = json!({"apiVersion": "kfx/v1", "kind": "Pipeline", "metadata": {"name": name}, "spec": spec});
    trees::write(&file, &config.to_string())?;
    Ok(build(bench, &file))
}
