//! Remote bases, through the real git and a web server on loopback.

use std::process::Command;

use super::assert_same;
use crate::support::Project;
use crate::support::web::{Server, response};

fn config_map(name: &str) -> String {
    format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}}}")
}

/// Commits all of `repo` and tags it `v1`. Answers with its URL.
pub fn publish(repo: &Project) -> String {
    for args in ["init", "add .", "commit --message=one", "tag v1"] {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=kfx", "-c", "user.email=kfx@example.com"]).args(args.split(' '));
        repo.run(git.current_dir(repo.root()).env("GIT_CONFIG_GLOBAL", "/dev/null")).success();
    }
    format!("file://{}", repo.root().display())
}

fn using(kustomization: &str) -> Project {
    Project::new().with_own_cache().file("kustomization.yaml", kustomization)
}

#[test]
#[ignore = "needs git and kustomize"]
fn a_remote_base_and_component_build_as_in_kustomize() {
    let repo = Project::new()
        .file("base/kustomization.yaml", "resources: [map.yaml]")
        .file("base/map.yaml", config_map("a"))
        .file("prod/kustomization.yaml", "resources: [../base]\nnamePrefix: prod-")
        .file("part/kustomization.yaml", "kind: Component\nnameSuffix: -part");
    let url = publish(&repo);
    let project = using(&format!(
        "resources: ['{url}//prod?ref=v1']\ncomponents: ['{url}//part']\nbuildMetadata: [originAnnotations, transformerAnnotations]"
    ));
    assert!(assert_same(&project, &["."]).contains("name: prod-a-part"));
}

#[test]
#[ignore = "needs kustomize"]
fn files_on_the_web_build_as_in_kustomize() {
    let server = Server::start(|request| {
        let is_env = request.target.ends_with(".env");
        response(200, &[], if is_env { "k=v".to_owned() } else { config_map("a") }.as_bytes())
    });
    let (objects, env) = (server.url("/releases/latest/install"), server.url("/a.env"));
    let project = using(&format!(
        "resources: ['{objects}']\nconfigMapGenerator: [{{name: a, behavior: merge, envs: ['{env}']}}]"
    ));
    assert!(assert_same(&project, &["."]).contains("k: v"));
}

#[test]
#[cfg(unix)]
#[ignore = "needs git"]
fn a_remote_base_reads_nothing_outside_its_clone() {
    let private = Project::new()
        .file("map.yaml", config_map("private"))
        .file("kustomization.yaml", "resources: [map.yaml]");
    let (private_url, outside) = (publish(&private), private.root().display());
    let climb = "../".repeat(20);
    let entries = [
        format!("{outside}/map.yaml"),
        format!("{climb}{outside}"),
        "link".to_owned(),
        private_url,
    ];
    let repo = Project::new();
    for (number, entry) in entries.iter().enumerate() {
        repo.write(&format!("{number}/kustomization.yaml"), format!("resources: ['{entry}']"));
    }
    std::os::unix::fs::symlink(private.root(), repo.path("2/link")).unwrap();
    let url = publish(&repo);
    for (number, entry) in entries.iter().enumerate() {
        let project = using(&format!("resources: ['{url}//{number}']"));
        let message =
            project.kfx(["build", ".", "--load-restrictor=LoadRestrictionsNone"]).failure();
        // A link that leads outside is not even checked out.
        let expected = if entry == "link" { "does not exist" } else { "fetched" };
        assert!(message.contains(expected), "{message}");
    }
}
