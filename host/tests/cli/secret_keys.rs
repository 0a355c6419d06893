//! A Secret's value stays hidden when a typo has made it part of a key or of a path.

use serde_json::json;

use crate::api_server::{ApiServer, is_write, kubeconfig};
use crate::support::{Outcome, Project, repository};

const VALUE: &str = "hunter2";

/// Keys that Kubernetes refuses.
const INVALID: [&str; 6] = [
    "stringData: {password:hunter2}",
    "stringData: {password hunter2}",
    "stringData: {password=hunter2}",
    "stringData: {user: me, 'password: hunter2'}",
    "stringData:\n  password:hunter2: more",
    "data: {password:hunter2=}",
];

const OTHER_TYPOS: [&str; 8] = [
    "stringData: {password: abc,hunter2}",
    "stringData: {password: abc,hunter2,hunter2}",
    "stringData: {password:hunter2, password:hunter2}",
    "stringData:\n  password:hunter2",
    "stringData:\n  user: me\n  password:hunter2",
    "stringData: [password:hunter2]",
    "stringdata: {password:hunter2}",
    "password:hunter2: x",
];

/// A Secret whose `fields` start on line 4, in a Pipeline with `steps` and in a kustomization.
fn project(fields: &str, steps: serde_json::Value) -> Project {
    let spec = json!({"sources": [{"manifests": "db.yaml"}], "transformers": steps});
    let pipeline = json!({"apiVersion": "kfx/v1", "kind": "Pipeline", "metadata": {"name": "a"}, "spec": spec});
    Project::new()
        .file(
            "db.yaml",
            format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: db}}\n{fields}\n"),
        )
        .file("config.yaml", pipeline.to_string())
        .file("kustomization.yaml", "resources: [db.yaml]")
}

#[track_caller]
fn assert_hidden(outcome: &Outcome, place: &str) {
    let said = outcome.to_string();
    assert!(said.contains(place) && !said.contains(VALUE), "{said}");
}

#[test]
fn explain_shows_the_line_of_a_typo_and_not_the_value() {
    for fields in INVALID.iter().chain(&OTHER_TYPOS) {
        let project = project(fields, json!([]));
        for config in ["config.yaml", "."] {
            for more in [&[][..], &["--output", "json"]] {
                let explain = ["explain", config, "Secret/db"];
                assert_hidden(&project.kfx([&explain, more].concat()), "db.yaml:");
            }
        }
        // This hints at the fields that there are.
        let missing = project.kfx(["explain", ".", "Secret/db", "stringData.password2"]);
        assert_hidden(&missing, "error: ");
    }
}

#[test]
fn a_value_that_has_slipped_into_a_public_field_is_hidden() {
    for secret in [
        "{apiVersion: v1, kind: Secret, metadata: {name: db, stringData: {password: hunter2}}}",
        "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\ntype: Opaque\n  password:hunter2",
        "{apiVersion: v1, kind: secret, metadata: {name: db}, stringData: {password: hunter2}}",
    ] {
        let project = project("", json!([])).file("db.yaml", secret);
        assert_hidden(&project.kfx(["explain", "config.yaml", "Secret/db"]), "db.yaml:");
    }
}

#[test]
fn a_key_that_is_written_with_no_value_on_purpose_is_shown() {
    for fields in
        ["stringData: {token: , a: b}", "stringData: {token: ''}", "stringData:\n  token:"]
    {
        let outcome = project(fields, json!([])).kfx(["explain", ".", "Secret/db"]).success();
        assert!(outcome.stdout.contains("token: ") && outcome.stderr.is_empty(), "{outcome}");
    }
}

#[test]
fn build_keeps_the_key_and_warns_without_it() {
    let outcome = project(INVALID[0], json!([])).kfx(["build", "."]).success();
    assert!(outcome.stdout.contains("password:hunter2: null"), "{outcome}");
    insta::assert_snapshot!(outcome.stderr, @r"
    warning: db.yaml:4: Secret/db has a key that Kubernetes refuses
     |
     = hint: put a space after the `:`; a key has only letters, digits, `-`, `_` and `.`
    ");
}

#[test]
fn a_key_that_kubernetes_would_refuse_is_never_sent() {
    for fields in INVALID {
        let server = ApiServer::start(|_| None);
        let project = project(fields, json!([])).file("kubeconfig", kubeconfig("a", &server.url));
        for command in ["run", "run --dry-run=server", "diff"] {
            let outcome = project.kfx(command.split(' ').chain(["config.yaml"]));
            assert_hidden(&outcome, "error: db.yaml:");
            assert!(
                outcome.failure().contains("Secret/default/db has a key that Kubernetes refuses")
            );
        }
        assert_hidden(&project.kfx(["run", "--dry-run", "config.yaml"]), "warning: db.yaml:");
        assert!(server.requests(is_write).is_empty());
    }
}

#[test]
fn a_guest_cannot_log_such_a_key() {
    let calls = json!([{"get": [0, ""]}, {"warn": "it ends in hunter2"}]);
    let puppet = repository().join("host/tests/puppet/puppet.wasm");
    let steps = json!([{"use": puppet, "with": {"calls": calls}, "allow": ["secrets"]}]);
    for fields in [INVALID[0], INVALID[1], OTHER_TYPOS[0]] {
        let said = project(fields, steps.clone()).kfx(["build", "config.yaml"]).success().stderr;
        assert!(said.contains("it ends in ***") && !said.contains(VALUE), "{said}");
    }
}

#[test]
fn a_generator_and_a_patch_hide_it_too() {
    let generator = |fields| format!("secretGenerator: [{{name: db, {fields}}}]");
    let operation = |fields| {
        let patch = format!("patches: [{{target: {{kind: Secret}}, patch: '[{{{fields}}}]'}}]");
        format!("{}\n{patch}", generator("literals: [a=b]"))
    };
    for (kustomization, env) in [
        (generator("literals: [password:hunter2]"), ""),
        (generator("literals: [password:hunter2=x]"), ""),
        (generator("literals: [hunter2==]"), ""),
        (generator("literals: [a=b], password=hunter2"), ""),
        (generator("literals: [a=b], type: x,hunter2"), ""),
        (generator("files: [password=hunter2]"), ""),
        (generator("envs: [password=hunter2]"), ""),
        (generator("envs: [db.env]"), "password:hunter2"),
        (generator("envs: [db.env]"), "password=\nhunter2"),
        (generator("envs: [db.env]"), "hunter2\nhunter2"),
        (generator("envs: [db.env]"), "password=abc\nhunter2=="),
        (operation("op: add, path: /data/password value:hunter2"), ""),
        (operation("op: test, path: /data/a value:hunter2, value: x"), ""),
        (operation("op: remove, path: /data/password:hunter2"), ""),
    ] {
        let project = Project::new().file("kustomization.yaml", kustomization).file("db.env", env);
        let place = if env.is_empty() { "kustomization.yaml:" } else { "db.env:" };
        assert_hidden(&project.kfx(["explain", ".", "Secret/db"]), place);
    }
}

#[test]
fn an_unknown_setting_is_quoted_only_up_to_its_value() {
    let steps = json!([{"use": "ordering", "with": {"password:hunter2": null}}]);
    assert_hidden(&project("", steps).kfx(["build", "config.yaml"]), "setting `password:…`");
}
