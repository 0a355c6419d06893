use std::fs;

use super::*;

fn load(module: impl AsRef<[u8]>) -> String {
    let project = project(json!([]), json!({})).file("puppet.wasm", module);
    let message = project.kfx(["build", "config.yaml"]).failure();
    let reason = message.strip_prefix("error: config.yaml:6: cannot load puppet.wasm: ");
    reason.unwrap_or_else(|| panic!("{message}")).to_owned()
}

fn exporting(interface: &str, imports: &str) -> Vec<u8> {
    let text =
        format!(r#"(component {imports} (instance $i) (export "{interface}" (instance $i)))"#);
    wat::parse_str(text).unwrap()
}

#[test]
fn a_file_that_is_no_transformer_is_told_apart() {
    let newer = r#"(import "kfx:transformer/host@1.1.0" (instance (export "new" (func))))"#;
    for (module, reason) in [
        (b"<html>".to_vec(), "it is not a WebAssembly component"),
        (b"version https://git-lfs".to_vec(), "it is a Git LFS pointer"),
        (PUPPET[..5_000].to_vec(), "it is not a valid WebAssembly component"),
        (wat::parse_str("(module)").unwrap(), "it is a core WebAssembly module"),
        (exporting("wasi:cli/run@0.2.0", ""), "it is a component for another world"),
        (exporting("kfx:transformer/guest@2.0.0", ""), "it is built for kfx:transformer@2.0.0"),
        (exporting("kfx:transformer/guest@1.1.0", newer), "it does not fit the interface"),
    ] {
        let message = load(module);
        assert!(message.starts_with(reason) && message.contains("hint: "), "{message}");
    }
}

#[test]
fn a_module_past_the_size_limit_is_refused_unread() {
    let project = project(json!([]), json!({}));
    fs::File::create(project.path("puppet.wasm")).unwrap().set_len((64 << 20) + 1).unwrap();
    let message = project.kfx(["build", "config.yaml"]).failure();
    assert!(message.contains("puppet.wasm is larger than 64 MiB"), "{message}");
}

#[test]
fn a_damaged_or_unwritable_cache_changes_nothing() {
    let project = Project::new().file("puppet.wasm", PUPPET).with_own_cache();
    let inspect = || project.kfx(["transformer", "inspect", "puppet.wasm"]).success().to_string();
    let first = inspect();
    let folder = project.path(".cache/kfx/compiled");
    let entry = fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
    let intact = fs::read(&entry).unwrap();
    let mut damaged = intact.clone();
    damaged[intact.len() / 4] ^= 1;
    fs::write(&entry, damaged).unwrap();
    assert_eq!(inspect(), first);
    assert!(fs::read(&entry).unwrap() == intact, "the entry was compiled again");

    fs::remove_dir_all(&folder).unwrap();
    fs::write(&folder, "in the way").unwrap();
    assert_eq!(inspect(), first);
}

#[test]
fn the_built_ins_run_without_being_compiled() {
    let project = Project::new().with_own_cache();
    assert!(project.kfx(["transformer", "list"]).success().to_string().contains("ordering"));
    assert!(!project.path(".cache/kfx/compiled").exists());
}

/// Neither this test nor its module may ever be changed: it stands for every guest already shipped.
#[test]
fn a_guest_compiled_against_1_0_0_can_make_every_call() {
    let calls = json!([
        "entries",
        {"get": [A, "/data"]},
        {"lookup": reference("ConfigMap", "a")},
        {"set": [A, "/metadata/labels/tier", r#""front""#]},
        {"unset": [A, "/data"]},
        {"add": [manifest("ConfigMap", "c"), A]},
        {"remove": B},
        {"reorder": [3, A]},
        {"dependsOn": [A, reference("ConfigMap", "c"), "exists"]},
        {"report": ["topic", "{}"]},
    ]);
    let frozen = include_bytes!("../../frozen/guest-1.0.0.wasm");
    let project = project(calls, json!({"allow": ["lookup"]})).file("puppet.wasm", frozen);
    let outcome = project.kfx(["build", "config.yaml", "--output", "json"]).success();

    let log = Vec::from_iter(
        outcome.stderr.lines().filter_map(|line| line.strip_prefix("puppet.wasm: ")),
    );
    assert_eq!(log[1..], [r#"{"colour":"red"}"#, "no cluster"]);
    let entries: Value = log[0].parse().unwrap();
    let entry = json!({
        "id": 0, "apiVersion": "v1", "kind": "ConfigMap", "namespace": "web", "name": "a",
        "labels": {}, "annotations": {}, "scope": "namespaced", "application": null, "writable": true,
    });
    for (key, value) in entry.as_object().unwrap() {
        assert_eq!(entries[0].get(key), Some(value), "{key}");
    }
    let items = outcome.json()["items"].take();
    let names = items.as_array().unwrap().iter().map(|item| &item["metadata"]["name"]);
    assert_eq!(Vec::from_iter(names), ["c", "a", "db"]);
    assert_eq!(
        (&items[1]["metadata"]["labels"], items[1].get("data")),
        (&json!({"tier": "front"}), None)
    );
}
