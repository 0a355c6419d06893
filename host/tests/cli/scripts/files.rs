//! Scripts as files: as people save them, at a URL, in the lock, and as an earlier release had them.

use std::fs;

use super::{assert_has, config, project};
use crate::support::web::{Server, response};
use crate::support::{Project, copy_folder, find, repository};

const SCRIPT: &str =
    "# Café\nfor map in objects(kind = 'ConfigMap'):\n    map['data']['new'] = \"\"\"a\nb\"\"\"\n";

fn added(project: &Project, flags: &[&str]) -> serde_json::Value {
    let objects = project.build([&["config.yaml"], flags].concat());
    find(&objects, "ConfigMap", "settings")["data"]["new"].clone()
}

#[test]
fn a_byte_order_mark_and_windows_line_endings_change_nothing() {
    for script in
        [format!("\u{feff}{SCRIPT}"), SCRIPT.replace('\n', "\r\n"), SCRIPT.trim_end().into()]
    {
        assert_eq!(added(&project(&script, ""), &[]), "a\nb");
    }
}

#[test]
fn a_file_that_is_no_script_is_refused_with_the_cause() {
    let utf_16 = [0xff, 0xfe].into_iter().chain(SCRIPT.encode_utf16().flat_map(u16::to_le_bytes));
    for (content, cause) in [
        (utf_16.collect(), "save the file as UTF-8"),
        (SCRIPT.replace("    ", "\t").into_bytes(), "tabs are not allowed"),
        (b"version https://git-lfs.github.com/spec/v1\n".to_vec(), "Git LFS pointer"),
    ] {
        let project = project("", "").file("edit.star", content);
        assert_has(&project.kfx(["build", "config.yaml"]).failure(), &["edit.star", cause]);
    }
}

#[test]
fn a_script_at_a_url_is_pinned_and_vendored() {
    let server = Server::start(|_| response(200, &[], SCRIPT.as_bytes()));
    let step = format!("- use: {}", server.url("/edit.star?ref=1"));
    let project = project("", "").file("config.yaml", config(&step)).with_own_cache();
    assert_has(&project.kfx(["build", "config.yaml", "--locked"]).failure(), &["kfx.lock"]);
    project.kfx(["vendor", "config.yaml"]).success();
    assert_has(&project.read("kfx.lock"), &["version: 1", "/edit.star"]);

    fs::remove_dir_all(project.path(".cache")).unwrap();
    server.take_requests();
    assert_eq!(added(&project, &["--offline"]), "a\nb");
    assert!(server.requests().is_empty());
}

#[test]
fn a_mistake_in_a_remote_script_names_the_url_and_the_line() {
    let server = Server::start(|_| response(200, &[], b"\npds()"));
    let url = server.url("/edit.star");
    let project = project("", "").file("config.yaml", config(&format!("- use: {url}")));
    assert_has(&project.kfx(["build", "config.yaml"]).failure(), &[&format!("error: {url}:2: ")]);
}

#[test]
fn a_frozen_pipeline_of_scripts_gives_the_objects_that_it_gave() {
    let project = Project::new();
    copy_folder(&repository().join("host/tests/frozen/scripts-v1"), project.root());
    let built = project.kfx(["build", "config.yaml"]).success().stdout;
    assert_eq!(built, project.read("expected.yaml"));
}
