use super::*;

fn granted() -> Value {
    json!({"allow": ["secrets"]})
}

#[test]
fn a_secrets_data_is_not_found_without_the_grant() {
    let pointers = ["", "/data", "/data/key", "/stringData", "/metadata", "/metadata/annotations"];
    let mut calls = Vec::from(pointers.map(|pointer| json!({"get": [SECRET, pointer]})));
    calls.push(json!("entries"));
    // A guest that is not granted has nothing blotted out: this is all that it saw.
    let seen = answers(json!(calls), json!({}));
    assert_eq!(seen[1..4], ["nothing"; 3]);
    let seen = seen.concat();
    assert!(!["swordfish", "aHVudGVy", "***"].iter().any(|value| seen.contains(value)), "{seen}");
}

#[test]
fn with_the_grant_the_data_is_read_and_written_but_never_logged() {
    let calls =
        json!([{"get": [SECRET, "/data"]}, {"set": [SECRET, "/stringData/user", r#""marlin""#]}]);
    let outcome = run(calls, granted()).success();
    assert_eq!(outcome.stderr, "puppet.wasm: {\"key\":\"***\"}\n");
    assert_eq!(outcome.json()["items"][2]["stringData"]["user"], "marlin");
    let reason = refusal(json!([{"fail": "hunter2! is not swordfish"}]), granted());
    assert_eq!(reason, "*** is not ***");
}

#[test]
fn without_the_grant_only_the_metadata_can_change() {
    for call in [
        json!({"set": [SECRET, "/data/key", r#""eA==""#]}),
        json!({"unset": [SECRET, "/data"]}),
        json!({"set": [SECRET, "/type", r#""Opaque""#]}),
        json!({"set": [SECRET, "/kind", r#""ConfigMap""#]}),
        json!({"set": [SECRET, "/apiVersion", r#""corp.example/v1""#]}),
        json!({"set": [SECRET, "", manifest("ConfigMap", "db")]}),
    ] {
        let reason = refusal(json!([call]), json!({}));
        assert_eq!(
            reason,
            "it may not change more than the metadata of Secret/web/db without `secrets`"
        );
    }
    let reason = refusal(json!([{"remove": SECRET}]), json!({}));
    assert_eq!(reason, "it may not remove Secret/web/db without `secrets`");
}

#[test]
fn writing_back_the_whole_of_a_secret_keeps_what_was_hidden() {
    let before = objects(json!([]), json!({})).remove(2);
    let calls = json!([{"set": [SECRET, "", manifest("Secret", "db")]}, {"set": [SECRET, "/metadata/labels/a", r#""b""#]}]);
    let mut after = objects(calls, json!({})).remove(2);
    let labels = after["metadata"].as_object_mut().unwrap().remove("labels");
    assert_eq!((after, labels), (before, Some(json!({"a": "b"}))));
}

#[test]
fn a_secret_can_be_added_but_not_in_place_of_another() {
    let add = |name| json!({"add": [manifest("Secret", name), null]});
    let calls = json!([add("own"), {"set": [3, "/data/key", r#""eA==""#]}]);
    assert_eq!(objects(calls, json!({}))[3]["data"]["key"], "eA==");
    let calls = json!([{"set": [SECRET, "/metadata/name", r#""old""#]}, add("db")]);
    assert_eq!(refusal(calls, json!({})), "it may not replace Secret/web/db without `secrets`");
}

#[test]
fn lookup_needs_its_grant_and_secrets_too_for_a_secret() {
    let lookup = |kind, name| json!([{"lookup": reference(kind, name)}]);
    let reason = refusal(lookup("ConfigMap", "a"), granted());
    assert_eq!(reason, "it may not look up ConfigMap/web/a without `lookup`");
    let step = json!({"allow": ["lookup"]});
    let reason = refusal(lookup("Secret", "db"), step.clone());
    assert_eq!(reason, "it may not look up Secret/web/db without `secrets`");
    let reason = refusal(lookup("ConfigMap", "../secrets/db"), step);
    assert_eq!(reason, "no object can be named ConfigMap/web/../secrets/db in v1");
    assert_eq!(
        answers(lookup("Secret", "db"), json!({"allow": ["lookup", "secrets"]})),
        ["no cluster"]
    );
}

#[test]
fn a_urls_password_is_not_logged_at_any_level() {
    let url = "http://me:hunter2@proxy";
    let calls = json!([{"set": [A, "/data/url", json!(url).to_string()]}, {"get": [A, "/data/url"]}, {"print": url}]);
    let log = project(calls, json!({})).kfx(["build", "config.yaml", "--verbose"]).success().stderr;
    assert_eq!(log.matches("http://***@proxy").count(), 2, "{log}");
}
