//! Refusals of `docs/limits.md`, each under a cap on memory and time.
//!
//! The other rows are tested beside their features, under the same cap: search for `capped`.

use std::{fs, io};

use serde_json::json;

use crate::api_server::{ApiServer, kubeconfig};
use crate::support::Project;
use crate::support::repo::kfdef;
use crate::support::web::Request;

const SETTINGS: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";

fn kustomization(fields: &str) -> Project {
    let project = Project::new().capped().file("in.yaml", SETTINGS);
    project.file("kustomization.yaml", format!("resources: [in.yaml]\n{fields}"))
}

#[track_caller]
fn assert_refused(project: &Project, config: &str, words: &str) {
    let message = project.kfx(["build", config]).failure();
    assert!(message.contains(words), "{message}");
}

#[test]
fn a_huge_manifest_or_generator_file_is_refused() {
    for fields in ["bases: [huge]", "configMapGenerator: [{name: b, files: [huge]}]"] {
        let project = kustomization(fields);
        fs::File::create(project.path("huge")).unwrap().set_len(8 << 30).unwrap();
        assert_refused(&project, ".", "huge is larger than 64 MiB");
    }
}

#[test]
fn deep_nesting_is_refused() {
    for (open, close) in [("[", "]"), ("{a: ", "}")] {
        let deep = format!("{SETTINGS}data: {}{}", open.repeat(100_000), close.repeat(100_000));
        assert_refused(&kustomization("").file("in.yaml", deep), ".", "more than 120 levels");
    }
}

#[test]
fn aliases_that_multiply_are_refused_in_a_file_and_in_a_string() {
    let levels = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}, *a{0}]\n", n - 1));
    let aliases = format!("a0: &a0 x\n{}", String::from_iter(levels));
    let project = kustomization("").file("in.yaml", format!("{SETTINGS}{aliases}"));
    assert_refused(&project, ".", "expand to more than 16 MiB");

    let project = kustomization(&format!("patches: [{}]", json!({"patch": aliases})));
    assert_refused(&project, ".", "expand to more than 16 MiB");
}

#[test]
fn a_regular_expression_that_multiplies_is_refused() {
    let target = "{name: '((a{1000}){1000}){1000}'}";
    let patch = "'[{op: add, path: /data, value: {}}]'";
    let project = kustomization(&format!("patches: [{{target: {target}, patch: {patch}}}]"));
    assert_refused(&project, ".", "limit of 1048576 bytes");
}

#[test]
fn a_file_of_too_many_objects_is_refused() {
    let project = kustomization("").file("in.yaml", "--- {}\n".repeat(1_000_000));
    assert_refused(&project, ".", "more than 100000 documents");
}

#[test]
fn a_long_field_path_is_refused() {
    let targets = json!([{
        "select": {"name": "a"}, "fieldPaths": ["a.".repeat(100_000) + "a"], "options": {"create": true},
    }]);
    let replacement = json!({"source": {"name": "a"}, "targets": targets});
    let project = kustomization(&format!("replacements: [{replacement}]"));
    assert_refused(&project, ".", "more than 60 steps");
}

#[test]
fn a_kfdef_with_a_list_past_its_limit_is_refused() {
    let application = |overlays: usize| json!({"name": "a", "kustomizeConfig": {"repoRef": {"name": "r"}, "overlays": vec!["o"; overlays]}});
    let repos = Vec::from_iter((0..1_001).map(|n| json!({"name": format!("r{n}"), "uri": "."})));
    for (spec, words) in [
        (json!({"applications": vec![application(0); 1_001]}), "more than 1000 applications"),
        (json!({"applications": [], "repos": repos}), "more than 1000 repos"),
        (json!({"applications": [application(101)]}), "more than 100 overlays"),
    ] {
        let kfdef =
            json!({"apiVersion": "kfdef.apps.kubeflow.org/v1", "kind": "KfDef", "spec": spec});
        let project = Project::new().capped().file("kfdef.yaml", kfdef.to_string());
        assert_refused(&project, "kfdef.yaml", words);
    }
}

#[test]
fn an_archive_past_a_limit_is_refused() {
    // The header of a file, with none of its content.
    let entry = |path: &str, size: u64| {
        let (mut archive, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
        header.set_size(size);
        archive.append_data(&mut header, path, io::empty()).unwrap();
        archive.get_ref().clone()
    };
    let project = Project::new().capped().with_own_cache().file("kfdef.yaml", kfdef("repo.tar"));
    for (archive, words) in [
        (entry("big", 1 << 40), "its content is larger than 512 MiB"),
        (entry("a", 0).repeat(100_001), "more than 100000 entries"),
        (entry(&"a".repeat(4_097), 0), "a path of more than 4096 bytes"),
    ] {
        project.write("repo.tar", archive);
        assert_refused(&project, "kfdef.yaml", words);
    }
    fs::File::create(project.path("repo.tar")).unwrap().set_len(8 << 30).unwrap();
    assert_refused(&project, "kfdef.yaml", "repo.tar is larger than 512 MiB");
}

#[test]
fn an_object_past_a_limit_of_kubernetes_is_refused_before_any_write() {
    let server = ApiServer::start(|_| None);
    let config = "{apiVersion: kfx/v1, kind: Pipeline, metadata: {name: a}, spec: {sources: [manifests: in.json]}}";
    let project = Project::new().capped().file("config.yaml", config);
    project.write("kubeconfig", kubeconfig("test", &server.url));
    let text = |kibibytes: usize| json!({"a": "a".repeat((kibibytes << 10) + 1)});
    for (key, value, words) in [
        ("spec", text(3072), "of JSON, and Kubernetes takes 3072 KiB"),
        ("data", text(1024), "of data, and Kubernetes takes 1024 KiB"),
        ("metadata", json!({"name": "a", "annotations": text(256)}), "Kubernetes takes 256 KiB"),
    ] {
        let mut object =
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}});
        object[key] = value;
        project.write("in.json", object.to_string());
        let message = project.kfx(["run", "config.yaml"]).failure();
        assert!(message.contains(words), "{message}");
    }
    assert!(server.requests(|request: &Request| request.is("PATCH", "/configmaps/a?")).is_empty());
}
