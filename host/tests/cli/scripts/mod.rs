//! Starlark scripts. The interpreter is built only for WebAssembly, so these are all of its tests.

mod authoring;
mod editing;
mod files;
mod generated;
mod mistakes;
mod policies;
mod sandbox;

use serde_json::Value;

use crate::support::{Outcome, Project};

const OBJECTS: &str = r#"apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop, labels: {app: web, tier: front}}
spec:
  template:
    spec:
      initContainers:
        - {name: migrate, image: "migrate:latest"}
      containers:
        - name: web
          image: web:1.10
          env:
            - {name: A, value: "1.10"}
            - {name: B, value: "no"}
        - name: proxy
          image: proxy:latest
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: shop, labels: {app: web}}
data:
  config.yaml: |
    # How long to wait.
    timeout: 5
    name: 'web'
---
apiVersion: v1
kind: Secret
metadata: {name: db, namespace: data}
data: {password: c3dvcmRmaXNo}
"#;

/// The line of the config on which its first step starts.
const STEP_LINE: usize = 6;

fn config(steps: &str) -> String {
    let steps: String = steps.lines().map(|line| format!("    {line}\n")).collect();
    let head = "apiVersion: kfx/v1\nkind: Pipeline\nspec:\n  sources: [manifests: objects.yaml]";
    format!("{head}\n  transformers:\n{steps}")
}

/// A project whose one step is `script`, in a file, with the other keys of `step`.
fn project(script: &str, step: &str) -> Project {
    Project::new()
        .file("objects.yaml", OBJECTS)
        .file("edit.star", script)
        .file("config.yaml", config(&format!("- {{use: edit.star, {step}}}")))
        .capped()
}

fn run(script: &str, step: &str) -> Outcome {
    project(script, step).kfx(["build", "config.yaml"])
}

#[track_caller]
fn build(script: &str) -> Vec<Value> {
    project(script, "").build(["config.yaml"])
}

/// What the script prints, without the step's name.
#[track_caller]
fn printed(script: &str, step: &str) -> String {
    run(script, step).success().stderr.replace("edit.star: ", "")
}

#[track_caller]
fn assert_has(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "no `{part}` in:\n{message}");
    }
}
