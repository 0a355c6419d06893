//! Guests that misbehave, each beside one that stays just within the rule.
//!
//! The guest is `tests/puppet`, which makes the calls that its settings list.

mod compilation;
mod contract;
mod handwritten;
mod instances;
mod limits;
mod loading;
mod replacing;
mod rules;
mod secrets;

use serde_json::{Value, json};

use crate::support::{Outcome, Project};

const PUPPET: &[u8] = include_bytes!("../../puppet/puppet.wasm");

const OBJECTS: &str = r#"
apiVersion: v1
kind: ConfigMap
metadata: {name: a, namespace: web}
data: {colour: red}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: b, namespace: web}
---
apiVersion: v1
kind: Secret
metadata:
  name: db
  namespace: web
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: '{"stringData":{"user":"swordfish"}}'
data: {key: aHVudGVyMiE=}
stringData: {user: swordfish}
"#;

/// The ids of those objects.
const A: u32 = 0;
const B: u32 = 1;
const SECRET: u32 = 2;

/// A project whose one step makes `calls`, and has the other keys of `step`. It runs under the cap.
fn project(calls: Value, mut step: Value) -> Project {
    step["use"] = json!("./puppet.wasm");
    step["with"]["calls"] = calls;
    let config = format!(
        "apiVersion: kfx/v1\nkind: Pipeline\nspec:\n  sources: [manifests: objects.yaml]\n  \
         transformers:\n  - {step}\n  - {{use: ordering, with: {{strategy: as-is}}}}\n"
    );
    let project = Project::new().file("puppet.wasm", PUPPET).file("objects.yaml", OBJECTS);
    project.file("config.yaml", config).capped()
}

fn run(calls: Value, step: Value) -> Outcome {
    project(calls, step).kfx(["build", "config.yaml", "--output", "json"])
}

/// What the guest logged, in a run that succeeded.
#[track_caller]
fn answers(calls: Value, step: Value) -> Vec<String> {
    let log = run(calls, step).success().stderr;
    log.lines().map(|line| line.replacen("puppet.wasm: ", "", 1)).collect()
}

#[track_caller]
fn objects(calls: Value, step: Value) -> Vec<Value> {
    project(calls, step).build(["config.yaml"])
}

/// Checks that the run printed no object, and blamed the guest and its line. Returns the reason.
#[track_caller]
fn refusal(calls: Value, step: Value) -> String {
    let message = run(calls, step).failure();
    let line = message.lines().next().unwrap();
    let reason = line.strip_prefix("error: config.yaml:6: puppet.wasm failed: ");
    reason.unwrap_or_else(|| panic!("{message}")).to_owned()
}

/// The manifest of an object in `web`.
fn manifest(kind: &str, name: &str) -> String {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": "web"}})
        .to_string()
}

fn reference(kind: &str, name: &str) -> String {
    json!({"apiVersion": "v1", "kind": kind, "name": name, "namespace": "web"}).to_string()
}
