//! `kfx transformer`, as far as it goes without a compiler.

use std::fs;

use insta::assert_snapshot;

use crate::support::{Project, repository};

const OBJECT: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}";

fn with_labels() -> Project {
    let labels = fs::read(repository().join("examples/labels/labels.wasm")).unwrap();
    Project::new().file("labels.wasm", labels)
}

#[test]
fn new_refuses_a_bad_name_and_a_folder_in_use() {
    let project = Project::new().file("mine/notes.txt", "keep");
    let new = |name| project.kfx(["transformer", "new", name]).failure();
    assert!(new("Cost Centre").contains("`Cost Centre` cannot name a transformer"));
    assert!(new("mine").contains("mine already exists"));
    assert_eq!(fs::read_dir(project.path("mine")).unwrap().count(), 1);
}

#[test]
fn update_replaces_the_vendored_sdk_and_nothing_else() {
    let project = Project::new();
    project.kfx(["transformer", "new", "team"]).success();
    for file in ["src/lib.rs", "vendor/kfx/sdk/src/lib.rs", "vendor/kfx/sdk/src/stale.rs"] {
        project.write(&format!("team/{file}"), "edited");
    }
    let mut update = project.command(["transformer", "update"]);
    project.run(update.current_dir(project.path("team/src"))).success();
    let sdk = fs::read_to_string(repository().join("sdk/src/lib.rs")).unwrap();
    assert_eq!(project.read("team/vendor/kfx/sdk/src/lib.rs"), sdk);
    assert!(!project.path("team/vendor/kfx/sdk/src/stale.rs").exists());
    assert_eq!(project.read("team/src/lib.rs"), "edited");
}

#[test]
fn the_vendored_manifest_has_the_sdks_own_dependencies() {
    let read = |path| fs::read_to_string(repository().join(path)).unwrap();
    let parse = |path| toml::from_str::<serde_json::Value>(&read(path)).unwrap();
    let (sdk, vendored, root) =
        (parse("sdk/Cargo.toml"), parse("host/templates/sdk.toml"), parse("Cargo.toml"));
    assert_eq!(vendored["features"], sdk["features"]);
    let targets = sdk["target"].as_object().unwrap().iter();
    let sections = targets.map(|(target, section)| (section, &vendored["target"][target]));
    for (own, copy) in sections.chain([(&sdk, &vendored)]) {
        let mut expected = own["dependencies"].clone();
        for (name, dependency) in expected.as_object_mut().unwrap() {
            if dependency["workspace"] == true {
                let optional = dependency.get("optional").cloned();
                *dependency = root["workspace"]["dependencies"][name].clone();
                optional.into_iter().for_each(|optional| dependency["optional"] = optional);
            }
        }
        assert_eq!(copy["dependencies"], expected);
    }
}

#[test]
fn build_says_what_to_install() {
    for (language, advice) in [
        ("rust", "rustup target add wasm32-unknown-unknown"),
        ("python", "pip install componentize-py"),
        ("js", "npm install"),
    ] {
        let project = Project::new().env("PATH", "");
        project.kfx(["transformer", "new", "team", "--lang", language]).success();
        let mut build = project.command(["transformer", "build"]);
        let message = project.run(build.current_dir(project.path("team"))).failure();
        assert!(message.contains("is not installed") && message.contains(advice), "{message}");
    }
}

#[test]
fn build_says_how_to_add_a_missing_wasm_target() {
    // rustc prints where a target's library would be, whether or not it is there.
    let project = Project::new().env("RUSTC", "echo");
    project.kfx(["transformer", "new", "team"]).success();
    let mut build = project.command(["transformer", "build"]);
    let message = project.run(build.current_dir(project.path("team"))).failure();
    assert!(message.starts_with("error: Rust's wasm32-unknown-unknown target is not installed"));
    assert!(message.contains("rustup target add wasm32-unknown-unknown"), "{message}");
}

#[test]
fn test_shows_a_difference_and_update_accepts_it() {
    let project = with_labels()
        .file("tests/one/input.yaml", OBJECT)
        .file("tests/one/settings.yaml", "costCentre: 1.10")
        .file("tests/one/expected.yaml", OBJECT);
    let test = |extra: &[&str]| {
        project.kfx([&["transformer", "test", "--module", "labels.wasm"], extra].concat())
    };
    let failed = test(&[]);
    assert_eq!((failed.exit, failed.stdout.as_str()), (1, "FAILED  tests/one\n"));
    assert!(failed.stderr.contains(r#"+    corp.example/cost-centre: "1.10""#), "{failed}");
    assert_eq!(test(&["--update"]).success().stdout, "updated tests/one\n");
    assert_eq!(test(&[]).success().stdout, "ok      tests/one\n");
}

#[test]
fn a_case_can_expect_an_error_but_update_never_makes_one_do_so() {
    let project = with_labels()
        .file("tests/expected/input.yaml", OBJECT)
        .file("tests/expected/error.txt", "`costCentre` is missing\n")
        .file("tests/surprise/input.yaml", OBJECT);
    let outcome = project.kfx(["transformer", "test", "--module", "labels.wasm", "--update"]);
    assert_eq!(
        (outcome.exit, outcome.stdout.as_str()),
        (1, "ok      tests/expected\nFAILED  tests/surprise\n")
    );
}

#[test]
fn inspect_shows_settings_and_capabilities() {
    assert_snapshot!(with_labels().kfx(["transformer", "inspect", "labels.wasm"]), @r"
    exit: 0
    stdout:
    labels 0.1.0
    Gives every object the organisation's labels

    capabilities: none
    settings:
      costCentre: string, required
          Who pays for these objects.
    ");
    let built_in = Project::new().kfx(["transformer", "inspect", "self-signed-cert"]).success();
    assert!(built_in.stdout.contains("capabilities: secrets, lookup\n"), "{built_in}");
}

#[test]
fn list_names_every_built_in() {
    let listed = Project::new().kfx(["transformer", "list"]).success().stdout;
    let names = Vec::from_iter(listed.lines().filter_map(|line| line.split(' ').next()));
    let folder = repository().join("transformers");
    let crates = fs::read_dir(&folder).unwrap().flatten().filter(|entry| entry.path().is_dir());
    // No step can `use` the interpreter.
    assert_eq!(names.len(), crates.filter(|entry| entry.file_name() != "script").count());
    assert!(names.iter().all(|name| folder.join(name).is_dir()), "{listed}");
}
