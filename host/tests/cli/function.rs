//! `kfx fn`, given what kustomize and Helm would give it.

use std::fs;
use std::path::Path;
use std::process::Command;

use insta::assert_snapshot;

use crate::support::{Outcome, Project, repository};

const PIPELINE: &str = "{apiVersion: kfx/v1, kind: Pipeline, spec: {transformers: \
    [{use: labels.wasm, with: {costCentre: 7}, select: {kind: Job}}]}}";

fn function(args: &[&str], input: &str) -> Outcome {
    let labels = fs::read(repository().join("examples/labels/labels.wasm")).unwrap();
    let project = Project::new().file("labels.wasm", labels).file("config.yaml", PIPELINE);
    project.kfx_with_stdin([&["fn"], args].concat(), input)
}

#[test]
fn a_stream_keeps_its_order_its_duplicates_and_the_text_of_what_is_untouched() {
    let input = "\
---
# Source: empty.yaml
---
# Source: job.yaml
apiVersion: batch/v1
kind: Job
metadata:
  generateName: migrate-
  annotations: {postrenderer.helm.sh/postrender-filename: job.yaml}
---
kind: Namespace  # comes first, by rights
apiVersion: 'v1'
metadata: {name: web}
---
{kind: List, items: [{apiVersion: v1, kind: Namespace, metadata: {name: web}}]}";
    assert_snapshot!(function(&["config.yaml"], input), @r#"
    exit: 0
    stdout:
    ---
    # Source: empty.yaml
    ---
    # Source: job.yaml
    apiVersion: batch/v1
    kind: Job
    metadata:
      annotations:
        postrenderer.helm.sh/postrender-filename: job.yaml
      generateName: migrate-
      labels:
        corp.example/cost-centre: "7"
    ---
    kind: Namespace  # comes first, by rights
    apiVersion: 'v1'
    metadata: {name: web}
    ---
    {kind: List, items: [{apiVersion: v1, kind: Namespace, metadata: {name: web}}]}
    "#);
}

#[test]
fn input_that_nothing_changes_comes_back_byte_for_byte() {
    for input in ["", "# nothing\n", "kind: Pod\r\nmetadata:   {name: a}\r\n...\r\n---\r\n# end"] {
        assert_eq!(function(&["config.yaml"], input).success().stdout, input);
    }
}

#[test]
fn a_resource_list_is_answered_with_one_and_may_carry_the_pipeline() {
    let input = format!(
        "\
apiVersion: config.kubernetes.io/v1
kind: ResourceList
items:
  - apiVersion: batch/v1
    kind: Job
    metadata:
      name: migrate
      annotations:
        internal.config.kubernetes.io/index: '0'
  - kind: ConfigMap # kept
    apiVersion: v1
    metadata: {{name: web}}
functionConfig: {PIPELINE}
"
    );
    assert_snapshot!(function(&[], &input), @r#"
    exit: 0
    stdout:
    apiVersion: config.kubernetes.io/v1
    kind: ResourceList
    items:
      - apiVersion: batch/v1
        kind: Job
        metadata:
          annotations:
            internal.config.kubernetes.io/index: "0"
          labels:
            corp.example/cost-centre: "7"
          name: migrate
      - kind: ConfigMap # kept
        apiVersion: v1
        metadata: {name: web}
    "#);
}

#[test]
fn a_stream_needs_a_config() {
    assert!(function(&[], "").failure().contains("there is no Pipeline to run"));
}

/// Runs the `generate` script of the Argo CD example, with `objects` in its application.
fn generate(objects: &str) -> Outcome {
    let read = |name| fs::read_to_string(repository().join("examples/argocd").join(name)).unwrap();
    let project = Project::new().file("kfx.yaml", read("app/kfx.yaml")).file("web.yaml", objects);
    let plugin = read("plugin.yaml");
    let (_, script) = plugin.split_once("[sh, -ec]\n    args:\n      - |\n").unwrap();
    let kfx = project.command([""; 0]);
    let programs = Path::new(kfx.get_program()).parent().unwrap().display();
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).current_dir(project.root());
    shell.envs(kfx.get_envs().filter_map(|(name, value)| Some((name, value?))));
    project.run(shell.env("PATH", format!("{programs}:{}", std::env::var("PATH").unwrap())))
}

#[test]
fn the_argo_cd_plugin_prints_its_applications_objects() {
    let web = fs::read_to_string(repository().join("examples/argocd/app/web.yaml")).unwrap();
    let objects = generate(&web).success().stdout;
    assert!(objects.contains("image: registry.corp.example/docker.io/library/nginx"), "{objects}");
}

#[test]
fn the_argo_cd_plugin_never_succeeds_with_no_objects() {
    assert!(generate("# nothing\n").failure().contains("kfx.yaml gives no objects"));
    assert!(generate("[").failure().contains("invalid YAML"));
}
