//! `vars`, `targets` and `when`.

use serde_json::{Value, json};

use crate::support::programs::pipeline;
use crate::support::{Project, find};

const SPEC: &str = "\
  vars: {replicas: 1, gpu: false, tag: '1.0', zones: [a], team: {id: x}}
  targets:
    prod: {context: prod-eu, namespace: live, vars: {replicas: 3, gpu: yes, tag: 1.10}}
    dev: {context: dev}
  sources:
    - manifests: pool.yaml
    - {manifests: gpu.yaml, when: '${var:gpu}'}
  patches:
    - patch: |
        apiVersion: x.y/v1
        kind: Pool
        metadata: {name: a}
        spec:
          replicas: ${var:replicas}
          gpu: ${var:gpu}
          tag: ${var:tag}
          zones: ${var:zones}
          team: ${var:team}
          text: n=${var:replicas} $${var:gpu}
  transformers:
    - script: objects(kind='Pool')[0]['spec']['scripted'] = settings['n']
      with: {n: '${var:replicas}'}
      when: ${var:gpu}";

fn project(spec: &str) -> Project {
    Project::new()
        .file("config.yaml", pipeline(&format!("  {spec}")))
        .file("pool.yaml", "{apiVersion: x.y/v1, kind: Pool, metadata: {name: a}, spec: {size: 1}}")
        .file("gpu.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: gpu}}")
}

fn spec(project: &Project, flags: &[&str]) -> (Value, usize) {
    let objects = project.build([&["config.yaml"], flags].concat());
    (find(&objects, "Pool", "a")["spec"].clone(), objects.len())
}

#[test]
fn a_flag_beats_the_target_which_beats_the_default_and_each_keeps_its_type() {
    let project = project(SPEC);
    let usual = json!({"size": 1, "replicas": 1, "gpu": false, "tag": "1.0", "zones": ["a"], "team": {"id": "x"}, "text": "n=1 ${var:gpu}"});
    assert_eq!(spec(&project, &[]), (usual.clone(), 1));
    assert_eq!(spec(&project, &["-t", "dev"]), (usual, 1));
    let (prod, count) = spec(&project, &["-t", "prod"]);
    assert_eq!(
        json!([prod["replicas"], prod["gpu"], prod["tag"], prod["scripted"], count]),
        json!([3, true, "1.10", 3, 2])
    );
    let (set, _) = spec(&project, &["-t=prod", "--var=replicas=5", "--var=zones=[b, 'no']"]);
    assert_eq!(json!([set["replicas"], set["zones"]]), json!([5, ["b", "no"]]));
    for text in ["007", "true", "null", "", "a: b", "[x", "${var:gpu}", "2001-01-01", "a\nb"] {
        assert_eq!(spec(&project, &["--var", &format!("tag={text}")]).0["tag"], text);
    }
}

#[test]
fn a_mistake_is_named_where_it_was_made() {
    for (from, to, flag, message) in [
        ("", "", "--var=replica=2", "did you mean `replicas`?"),
        (
            "",
            "",
            "--var=replicas=two",
            "--var replicas: the variable `replicas` takes a number, not a string",
        ),
        ("", "", "-tprd", "did you mean `prod`?"),
        (
            "replicas: 3",
            "replicas: [3]",
            "-tprod",
            "config.yaml:7: the variable `replicas` takes a number, not a list",
        ),
        (
            "${var:tag}",
            "${var:tags}",
            "-tdev",
            "config.yaml:20: the Pipeline has no variable `tags`",
        ),
        ("when: ${var:gpu}", "when: ${var:tag}", "-tdev", "config.yaml:27: `when` takes a boolean"),
        (
            "'1.0'",
            "'${var:gpu}'",
            "-tdev",
            "config.yaml:5: `vars` and `targets` cannot use a variable",
        ),
        ("context: dev", "contxt: dev", "-tprod", "did you mean `context`?"),
        (
            "context: dev",
            "context: '${env:UNSET:-}'",
            "-tdev",
            "the context of the target `dev` is empty",
        ),
        (
            "- manifests: pool.yaml",
            "- {manifests: pool.yaml, vars: {}}",
            "-tdev",
            "only a `pipeline` source takes `vars`",
        ),
    ] {
        let said = project(&SPEC.replace(from, to)).kfx(["build", "config.yaml", flag]).failure();
        assert!(said.contains(message), "{message}: {said}");
    }
}

#[test]
fn a_pipeline_with_no_vars_keeps_the_text_and_an_inner_one_gets_its_own() {
    let project = project(
        "vars: {n: 2}\n  sources: [{pipeline: inner.yaml, vars: {size: '${var:n}'}}, pipeline: plain.yaml]",
    );
    let generator = |name| {
        format!(
            "  configMapGenerator: [{{name: {name}, literals: ['a=${{var:size}}'], options: {{disableNameSuffixHash: true}}}}]"
        )
    };
    project.write("inner.yaml", pipeline(&format!("  vars: {{size: 1}}\n{}", generator("inner"))));
    project.write("plain.yaml", pipeline(&generator("plain")));
    let objects = project.build(["config.yaml"]);
    assert_eq!(
        ["inner", "plain"].map(|name| &find(&objects, "ConfigMap", name)["data"]["a"]),
        ["2", "${var:size}"]
    );
}

#[test]
fn an_entry_that_is_left_out_is_not_read() {
    let project =
        project("sources: [manifests: pool.yaml, {manifests: '${file:absent}', when: false}]");
    assert_eq!(project.build(["config.yaml"]).len(), 1);
}

#[test]
fn explain_names_the_variable_and_where_it_was_set() {
    let project = project(SPEC);
    let explain = |field, flag| {
        project.kfx(["explain", "config.yaml", "Pool/a", field, flag]).success().stdout
    };
    for (field, flag, set_at) in [
        ("spec.replicas", "-tdev", "replicas from config.yaml:5\n"),
        ("spec.replicas", "-tprod", "replicas from config.yaml:7\n"),
        ("spec.scripted", "-tprod", "replicas from config.yaml:7\n"),
        ("spec.text", "--var=replicas=8", "replicas from --var replicas\n"),
    ] {
        assert!(
            explain(field, flag).contains(&format!("with the variable {set_at}")),
            "{}",
            explain(field, flag)
        );
    }
    assert!(!explain("spec.size", "-tdev").contains("variable"));
}

#[test]
fn a_cluster_command_needs_a_target_and_several_go_in_the_order_of_the_file() {
    let project = project(SPEC);
    for command in ["run", "diff", "status", "delete", "history", "rollback"] {
        let said = project.kfx([command, "config.yaml"]).failure();
        assert!(said.contains("choose one of the config's targets: dev, prod"), "{said}");
    }
    let order = |flags: &[&str]| {
        let report = project
            .kfx([&["check", "config.yaml", "--output=json"], flags].concat())
            .success()
            .json();
        Vec::from_iter(report["targets"].as_array().unwrap().iter().map(|it| it["target"].clone()))
    };
    assert_eq!(order(&["-tdev", "-tprod"]), ["prod", "dev"]);
    project.write(
        "config.yaml",
        pipeline("  targets: {z: {}, a: , m: {}}\n  sources: [manifests: pool.yaml]"),
    );
    assert_eq!(order(&["--all-targets"]), ["z", "a", "m"]);
    assert_eq!(project.kfx(["build", "config.yaml", "--all-targets"]).exit, 2);
}
