use fastrand::Rng;
use kfx_sdk::testing::{Outcome, Test};
use kfx_sdk::{Document, Value, encode_base64, json};

use crate::TRANSFORMER;

const DEX: &str = "\
# Who may log in.
issuer: http://dex   # inside the cluster
enablePasswordDB: true
staticPasswords:
- email: user@example.com
  userID: \"15841185641784\"
staticClients:
- name: app
  redirectURIs: ['/callback']
- name: old
";

fn test(text: &str, settings: &str) -> Test {
    let metadata = json!({"name": "dex-5252m69c4c", "namespace": "auth"});
    let config =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"c": text}});
    Test::new(TRANSFORMER).settings(settings).values([config])
}

fn merged(text: &str, merge: &str) -> String {
    let outcome = test(text, &format!("{{name: dex, merge: {merge}}}")).run_twice();
    outcome.objects[0]["data"]["c"].as_str().unwrap().into()
}

#[test]
fn adds_a_connector_and_keeps_every_other_byte() {
    let merge = "{connectors: [{id: corp, config: {clientSecret: $SECRET, port: '0644'}}]}";
    let added =
        "connectors:\n- config:\n    clientSecret: $SECRET\n    port: \"0644\"\n  id: corp\n";
    assert_eq!(merged(DEX, merge), format!("{DEX}{added}"));
}

#[test]
fn null_deletes() {
    let text = merged(DEX, "{enablePasswordDB: null, staticPasswords: null}");
    let (start, end) = (DEX.find("enable").unwrap(), DEX.find("staticClients").unwrap());
    assert_eq!(text, format!("{}{}", &DEX[..start], &DEX[end..]));
}

#[test]
fn a_list_merges_by_id_or_name_and_else_is_replaced() {
    let merge = "{staticClients: [{name: app, redirectURIs: [/new]}, {name: old, $patch: delete}]}";
    assert_eq!(merged(DEX, merge), DEX.replace("/callback", "/new").replace("- name: old\n", ""));
    assert_eq!(merged("- {id: a, name: x}\n", "[{id: a, name: z}]"), "- {id: a, name: z}\n");
    assert_eq!(merged("a:\n- id: x\n", "{a: []}"), "a: []\n");
}

#[test]
fn json_stays_json() {
    let text = merged("{\n    \"a\" : 1\n}", "{a: 2, b: c}");
    assert_eq!(text, "{\n    \"a\" : 2,\n    \"b\": \"c\"\n}");
}

#[test]
fn a_secret_is_edited_in_base64_and_its_namesake_without_the_key_is_not() {
    let metadata = json!({"name": "dex", "namespace": "auth"});
    let data = json!({"s": encode_base64("a: 1\n")});
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data});
    let outcome = test(DEX, "{name: dex, key: s, merge: {a: 2}}").values([secret]).run_twice();
    assert_eq!(outcome.object("Secret", "dex")["data"]["s"], encode_base64("a: 2\n"));
    assert_eq!(outcome.writes, ["Secret/auth/dex /data/s"]);
}

#[test]
fn a_workload_that_mounts_the_config_rolls_when_it_changes() {
    let run = |issuer: &str| {
        test(DEX, &format!("{{name: dex, merge: {{issuer: {issuer}}}}}"))
            .objects(
                "{apiVersion: apps/v1, kind: Deployment, metadata: {name: dex, namespace: auth},
                  spec: {template: {spec: {containers: [name: dex],
                         volumes: [{name: c, configMap: {name: dex-5252m69c4c}}]}}}}",
            )
            .run_twice()
    };
    let template = |outcome: Outcome| outcome.objects[1]["spec"]["template"].clone();
    assert_eq!(template(run("a")), template(run("a")));
    assert_ne!(template(run("a")), template(run("b")));
}

#[test]
fn a_setting_that_matches_nothing_warns_and_changes_nothing() {
    let cases = [
        ("{name: de, merge: {a: 1}}", "no ConfigMap or Secret is named `de`"),
        ("{name: dex, namespace: x, merge: {}}", "no ConfigMap or Secret is named `dex` in `x`"),
        ("{name: dex, key: k, merge: {}}", "ConfigMap/auth/dex-5252m69c4c: has no key `k`"),
        (
            "{name: dex, merge: {user: null}}",
            "ConfigMap/auth/dex-5252m69c4c: `c` has no /user to delete",
        ),
    ];
    for (settings, warning) in cases {
        let outcome = test(DEX, settings).run();
        assert_eq!((outcome.warnings(), outcome.writes), (vec![warning.into()], vec![]));
    }
}

#[test]
fn text_that_is_not_yaml_is_refused_by_name() {
    for text in ["provider = \"oidc\"\n", "a: [1\n"] {
        let error = test(text, "{name: dex, merge: {a: 1}}").error();
        assert!(error.starts_with("cannot edit `c` of ConfigMap/auth/dex-5252m69c4c: "), "{error}");
    }
}

#[test]
fn items_that_share_a_name_are_not_merged_into_one() {
    let text = merged("a: 1\n", "{a: [{name: h, value: 1}, {name: h, value: 2}]}");
    assert_eq!(text, "a:\n- name: h\n  value: 1\n- name: h\n  value: 2\n");
}

#[test]
fn a_directive_that_would_be_copied_into_the_config_is_refused() {
    for merge in [
        "{web: {$patch: delete}}",
        "{staticClients: [{name: app, $patch: replace}]}",
        "{staticPasswords: [{email: user@example.com, $patch: delete}]}",
    ] {
        let error = test(DEX, &format!("{{name: dex, merge: {merge}}}")).error();
        assert!(error.starts_with("`merge` has a `$patch`"), "{error}");
    }
}

/// A map of scalars, maps and lists, whose few keys and names are bound to meet another's.
fn generate(rng: &mut Rng, depth: u8) -> Value {
    let mut field = |key| {
        let value = match rng.u8(..if depth == 0 { 2 } else { 4 }) {
            0 => Value::Null,
            1 => rng.choice([json!("on"), json!(1), json!([1, 2]), json!("a\nb")]).unwrap(),
            2 => generate(rng, depth - 1),
            _ => Value::from_iter((0..rng.u8(..4)).map(|_| {
                let mut item = generate(rng, depth - 1);
                item["name"] = rng.u8(..3).into();
                item
            })),
        };
        (key, value)
    };
    Value::from_iter(["a", "b"].map(&mut field))
}

#[test]
fn on_any_config_twice_is_once() {
    for seed in 0..500 {
        let mut rng = Rng::with_seed(seed);
        let mut config = Document::parse(if rng.bool() { "" } else { "{}" }).unwrap();
        config.set("", generate(&mut rng, 2)).unwrap();
        let mut merge = generate(&mut rng, 2);
        if rng.bool() {
            merge["a"] = json!([{"name": rng.u8(..3), "$patch": "delete"}]);
        }
        merged(config.as_str(), &merge.to_string());
    }
}
