use super::*;

fn only_a() -> Value {
    json!({"select": {"kind": "ConfigMap"}, "exclude": {"name": "b"}})
}

#[test]
fn what_is_not_selected_can_be_read() {
    let read = answers(json!(["entries", {"get": [B, "/metadata/name"]}]), only_a());
    let entries: Vec<Value> = serde_json::from_str(&read[0]).unwrap();
    assert_eq!(
        Vec::from_iter(entries.iter().map(|entry| &entry["writable"])),
        [true, false, false]
    );
    assert_eq!(read[1], r#""b""#);
}

#[test]
fn what_is_not_selected_cannot_be_touched() {
    let set = |id| json!({"set": [id, "/data/colour", r#""blue""#]});
    assert_eq!(objects(json!([set(A)]), only_a())[0]["data"]["colour"], "blue");
    for (call, verb) in [
        (set(B), "change"),
        (json!({"unset": [B, "/data"]}), "change"),
        (json!({"remove": B}), "remove"),
        (json!({"reorder": [B, A]}), "move"),
        (json!({"dependsOn": [B, reference("ConfigMap", "a"), "exists"]}), "give a dependency to"),
    ] {
        assert_eq!(refusal(json!([call]), only_a()), format!("it may not {verb} ConfigMap/web/b"));
    }
}

#[test]
fn a_select_that_picks_nothing_is_a_warning() {
    let log = answers(json!([]), json!({"select": {"kind": "Configmap"}}));
    assert_eq!(log, ["warning: config.yaml:6: the `select` of puppet.wasm picks no object"]);
}

#[test]
fn invalid_json_is_refused() {
    for call in [
        json!({"set": [A, "/data", "{"]}),
        json!({"add": ["nope", null]}),
        json!({"report": ["image", ""]}),
    ] {
        assert_eq!(refusal(json!([call]), json!({})), "it wrote invalid JSON");
    }
}

#[test]
fn an_invalid_object_is_refused() {
    for (pointer, value, flaw) in [
        ("", "[]", "`apiVersion` is missing, or is not a string"),
        ("/metadata/name", "7", "`metadata.name` is missing, or is not a string"),
        ("/metadata/name", r#""../b""#, "`../b` cannot be part of an object's name"),
        ("/metadata/labels/n", "7", "`metadata.labels` is not a map of strings"),
    ] {
        let reason = refusal(json!([{"set": [A, pointer, value]}]), json!({}));
        assert_eq!(reason, format!("it left ConfigMap/web/a invalid: {flaw}"));
    }
}

#[test]
fn an_id_is_dead_once_its_object_is_removed() {
    let reason = refusal(json!([{"remove": A}, {"get": [A, ""]}]), json!({}));
    assert_eq!(reason, "it used the id 0, which no object in the list has");
}

#[test]
fn a_duplicate_identity_is_refused_only_if_it_remains() {
    let add = json!({"add": [manifest("ConfigMap", "b"), null]});
    for call in [&add, &json!({"set": [A, "/metadata/name", r#""b""#]})] {
        assert_eq!(refusal(json!([call]), json!({})), "it left two objects named ConfigMap/web/b");
    }
    assert_eq!(objects(json!([add, {"remove": B}]), json!({})).len(), 3);
}

#[test]
fn a_dependency_cycle_is_shown_as_a_chain() {
    let wait = |id, name| json!({"dependsOn": [id, reference("ConfigMap", name), "ready"]});
    run(json!([wait(B, "a")]), json!({})).success();
    let message = run(json!([wait(A, "b"), wait(B, "a")]), json!({})).failure();
    let words = Vec::from_iter(message.split_whitespace()).join(" ");
    assert!(
        words.starts_with("error: config.yaml:6: puppet.wasm left a dependency cycle"),
        "{message}"
    );
    let chain = "ConfigMap/web/a waits for ConfigMap/web/b (puppet.wasm) waits for ConfigMap/web/a";
    assert!(words.contains(chain), "{message}");
}

#[test]
fn a_logged_error_fails_the_run_and_names_its_object() {
    let reason = refusal(json!([{"error": ["is too red", A]}]), json!({}));
    assert_eq!(reason, "ConfigMap/web/a: is too red");
    let message = run(json!([{"fail": "no paint\nhint: buy some"}]), json!({})).failure();
    assert!(
        message.contains("failed: no paint\n") && message.contains("= hint: buy some"),
        "{message}"
    );
}

#[test]
fn terminal_escapes_are_not_passed_on() {
    let text = "\u{1b}]0;title\u{7}\r\u{1b}[2J";
    let calls = json!([{"warn": text}, {"print": text}, {"get": [A, "/data"]}, {"fail": text}]);
    let project = project(calls, json!({})).env("CLICOLOR_FORCE", "1");
    let message = project.kfx(["build", "config.yaml", "--verbose"]).failure();
    assert_eq!(
        message.matches("\u{fffd}]0;title\u{fffd}\u{fffd}\u{fffd}[2J").count(),
        3,
        "{message}"
    );
    assert!(!message.contains("\u{1b}]") && !message.contains("\u{1b}[2J"));
}

#[test]
fn values_survive_the_trip_through_a_guest() {
    let values = json!([i64::MIN, u64::MAX, 0.1, 1e21, "on", "0644", "1e3", "a\n\tb\u{0}", null]);
    let calls = json!([{"set": [A, "/spec", values.to_string()]}, {"get": [A, "/spec"]}]);
    let outcome = run(calls, json!({})).success();
    assert_eq!(outcome.json()["items"][0]["spec"], values);
    assert_eq!(outcome.stderr, format!("puppet.wasm: {values}\n"));
}

#[test]
fn a_guest_that_fails_leaves_no_output() {
    let project = project(json!([{"remove": A}, "crash"]), json!({}));
    project.kfx(["build", "config.yaml", "-o", "out"]).failure();
    assert!(!project.path("out").exists());
}

#[test]
fn all_of_a_guests_edits_are_one_step_of_a_history() {
    let paint = |colour: &str| json!({"set": [3, "/data/colour", json!(colour).to_string()]});
    let calls = json!([{"add": [manifest("ConfigMap", "c"), null]}, paint("blue"), paint("green")]);
    let outcome = project(calls, json!({})).kfx(["explain", "config.yaml", "ConfigMap/c", "data"]);
    assert_eq!(
        outcome.success().stdout,
        "ConfigMap/web/c data\n  1. puppet.wasm: config.yaml:6\n     colour: green\n"
    );
}
