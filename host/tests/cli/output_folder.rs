//! `build -o DIR`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::support::{Project, repository};

fn object(kind: &str, name: &str) -> String {
    format!("---\napiVersion: v1\nkind: {kind}\nmetadata: {{name: {name:?}}}\n")
}

fn project(objects: &str) -> Project {
    Project::new()
        .file("in/kustomization.yaml", "resources: [objects.yaml]")
        .file("in/objects.yaml", objects)
}

fn listing(project: &Project, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(project.path(folder)).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn only_files_that_kfx_wrote_are_replaced_or_deleted() {
    let project = project(&object("ConfigMap", "old")).file("out/mine.yaml", "mine");
    project.kfx(["build", "in", "-o", "out"]).success();
    project.write("in/objects.yaml", object("ConfigMap", "new"));
    project.kfx(["build", "in", "-o", "out"]).success();
    assert_eq!(listing(&project, "out"), [".kfx-output", "mine.yaml", "v1_configmap_new.yaml"]);

    project.write("out/v1_configmap_old.yaml", "mine");
    project.write("in/objects.yaml", object("ConfigMap", "old"));
    assert!(project.kfx(["build", "in", "-o", "out"]).failure().contains("kfx did not write it"));
    assert_eq!(project.read("out/v1_configmap_old.yaml"), "mine");
}

#[test]
fn an_edited_index_reaches_nothing_outside() {
    let project =
        project(&object("ConfigMap", "a")).file("out/.kfx-output", "../in/objects.yaml\n");
    project.kfx(["build", "in", "-o", "out"]).success();
    assert!(project.path("in/objects.yaml").exists());
}

#[test]
fn any_name_gets_a_file_of_its_own_inside_the_folder() {
    let names = ["../../x", "system:a", "system-a", "System-A", &"n".repeat(253)];
    let project = project(&names.map(|name| object("Role", name)).concat());
    project.kfx(["build", "in", "-o", "out"]).success();
    assert_eq!(listing(&project, "out").len(), names.len() + 1);
    assert_eq!(listing(&project, "."), ["in", "out"]);
}

#[test]
fn a_group_and_a_namespace_of_one_name_do_not_share_a_file() {
    let project = project(
        "{apiVersion: b/v1, kind: K, metadata: {name: a}}\n---\n\
         {apiVersion: v1, kind: K, metadata: {name: a, namespace: b}}",
    );
    project.kfx(["build", "in", "-o", "out"]).success();
    assert_eq!(listing(&project, "out").len(), 3);
}

#[test]
fn only_its_owner_can_read_a_secret() {
    let project = project(&object("Secret", "key"));
    project.kfx(["build", "in", "-o", "out"]).success();
    let mode = fs::metadata(project.path("out/v1_secret_key.yaml")).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
}

#[test]
fn a_write_that_fails_leaves_the_last_output_whole() {
    let project = project(&object("ConfigMap", "old"));
    project.kfx(["build", "in", "-o", "out"]).success();
    let large = format!("{}data: {{a: {}}}\n", object("ConfigMap", "large"), "x".repeat(9000));
    project.write("in/objects.yaml", object("ConfigMap", "small") + &large);

    let limited = "trap '' XFSZ; ulimit -f 4; exec \"$0\" build in -o out";
    let mut shell = Command::new("sh");
    shell.args(["-c", limited, env!("CARGO_BIN_EXE_kfx")]).current_dir(project.root());
    assert!(project.run(&mut shell).failure().contains("cannot write to out"));
    assert_eq!(listing(&project, "out"), [".kfx-output", "v1_configmap_old.yaml"]);
}

#[test]
fn the_last_output_keeps_a_generated_certificate() {
    let project = Project::new();
    let config = repository().join("examples/dex/config.yaml");
    let build = || {
        project.kfx(["build", config.to_str().unwrap(), "-o", "out"]).success();
        project.read("out/auth_v1_secret_dex-tls.yaml")
    };
    assert_eq!(build(), build());
}

#[test]
fn a_dash_is_standard_output() {
    let project = project(&object("ConfigMap", "a"));
    assert!(project.kfx(["build", "in", "-o", "-"]).success().stdout.contains("kind: ConfigMap"));
    assert_eq!(listing(&project, "."), ["in"]);
}
