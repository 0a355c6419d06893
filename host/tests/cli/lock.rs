//! `kfx lock` and `kfx vendor`, with `--locked` and `--offline`.

use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use crate::support::repo::{kfdef, tarball};
use crate::support::web::{Server, response};
use crate::support::{Project, repository};

/// A project whose repo's content, the name of its ConfigMap, can be changed.
fn moving_repo() -> (Project, Server, impl Fn(&'static str)) {
    let name = Arc::new(Mutex::new("one"));
    let served = name.clone();
    let server = Server::start(move |_| response(200, &[], &tarball(&served.lock().unwrap())));
    (Project::of_repo(&server.url("/r")), server, move |next| *name.lock().unwrap() = next)
}

fn vendored(project: &Project) -> Vec<PathBuf> {
    let entries = project.path("kfx-vendor").read_dir().unwrap();
    entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect()
}

#[test]
fn a_pinned_repo_stays_as_it_was_or_stops_the_run() {
    let (project, server, move_to) = moving_repo();
    project.kfx(["lock", "kfdef.yaml"]).success();
    move_to("two");
    assert_eq!((&*project.built_name(&[]), server.requests().len()), ("one", 1));

    project.empty_cache();
    for command in ["build", "lock"] {
        let message = project.kfx([command, "kfdef.yaml"]).failure();
        assert!(
            message.contains("kfx.lock:6: ") && message.contains("no longer matches its digest"),
            "{message}"
        );
    }
    let update = project.kfx(["lock", "kfdef.yaml", "--update"]).success();
    assert_eq!(update.stderr, format!("updated {}\n", server.url("/r")));
    assert_eq!(project.built_name(&["--locked"]), "two");
}

#[test]
fn a_repo_that_a_flag_replaces_is_said_not_to_be_pinned() {
    let (project, server, _) = moving_repo();
    project.write("local.tar.gz", tarball("local"));
    let outcome = project.kfx(["vendor", "kfdef.yaml", "--repo", "repo=local.tar.gz"]);
    assert!(outcome.success().stderr.contains("is not pinned") && server.requests().is_empty());
}

#[test]
fn locked_refuses_an_unpinned_input_before_fetching_it() {
    let (project, server, _) = moving_repo();
    let message = project.kfx(["build", "kfdef.yaml", "--locked"]).failure();
    assert!(
        message.contains("is not pinned in kfx.lock") && server.requests().is_empty(),
        "{message}"
    );
}

#[test]
fn configs_in_one_folder_share_a_lock_that_holds_no_secret() {
    let (project, server, _) = moving_repo();
    project.write(
        "other.yaml",
        kfdef(&format!("http://me:hunter2@{}/other?token=hunter3", server.host)),
    );
    project.kfx(["lock", "kfdef.yaml"]).success();
    assert!(project.kfx(["build", "other.yaml"]).success().stderr.contains("is not pinned"));
    project.kfx(["lock", "other.yaml"]).success();
    let pins = || project.read("kfx.lock").matches("- uri: ").count();
    assert!(pins() == 2 && !project.read("kfx.lock").contains("hunter"));
    project.kfx(["lock", "other.yaml", "--prune"]).success();
    assert_eq!(pins(), 1);
}

#[test]
fn a_vendored_config_builds_the_same_with_no_cache_and_no_connection() {
    let (project, server, _) = moving_repo();
    let before = project.kfx(["build", "kfdef.yaml"]).success().stdout;
    project.empty_cache();
    assert!(
        project
            .kfx(["build", "kfdef.yaml", "--offline"])
            .failure()
            .contains("neither vendored nor cached")
    );
    project.kfx(["vendor", "kfdef.yaml"]).success();
    project.empty_cache();
    assert_eq!(
        project.kfx(["build", "kfdef.yaml", "--offline", "--locked"]).success().stdout,
        before
    );
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn vendor_restores_what_was_edited_and_removes_only_its_own_leftovers() {
    let (project, _, move_to) = moving_repo();
    project.kfx(["vendor", "kfdef.yaml"]).success();
    fs::write(vendored(&project)[0].join("app/map.yaml"), "").unwrap();
    assert!(project.kfx(["build", "kfdef.yaml"]).failure().contains("the vendored copy of"));
    project.kfx(["vendor", "kfdef.yaml"]).success();
    assert_eq!(project.built_name(&[]), "one");

    move_to("two");
    project.write("kfx-vendor/NOTES", "mine");
    project.kfx(["vendor", "kfdef.yaml", "--update"]).success();
    assert_eq!((vendored(&project).len(), &*project.read("kfx-vendor/NOTES")), (1, "mine"));
}

#[test]
fn a_newer_format_is_refused_untouched() {
    const NEWER: &str = "version: 3\npins: {}\n";
    for file in ["kfx.lock", "kfx-vendor/format"] {
        let (project, ..) = moving_repo();
        project.kfx(["vendor", "kfdef.yaml"]).success();
        project.write(file, NEWER);
        for args in [&["build", "kfdef.yaml"][..], &["vendor", "kfdef.yaml", "--update"]] {
            let message = project.kfx(args).failure();
            assert!(message.contains(&format!("{file}:1: this is version 3")), "{message}");
        }
        assert_eq!(project.read(file), NEWER);
    }
}

/// Never edit that folder: users have committed ones like it.
#[test]
fn the_frozen_lock_and_vendor_folder_still_build() {
    let config = repository().join("host/tests/frozen/lock-v1/config.yaml");
    let objects = Project::new().build([config.to_str().unwrap(), "--offline", "--locked"]);
    let mut names: Vec<_> =
        objects.iter().map(|object| object["metadata"]["name"].as_str().unwrap()).collect();
    names.sort();
    assert_eq!(names, ["from-archive", "from-file", "from-git"]);
}

#[test]
fn a_kustomizations_remote_file_is_pinned_too() {
    let manifest = b"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}";
    let server = Server::start(|_| response(200, &[], manifest));
    let resources = format!("resources: ['{}']", server.url("/org/repo/main/map.yaml"));
    let project = Project::new().with_own_cache().file("kustomization.yaml", resources);
    let message = project.kfx(["build", ".", "--locked"]).failure();
    assert!(message.contains("map.yaml is not pinned"), "{message}");
    project.kfx(["vendor", "."]).success();
    assert_eq!(project.build([".", "--locked", "--offline"]).len(), 1);
}
