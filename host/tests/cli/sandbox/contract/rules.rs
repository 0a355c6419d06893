//! A case on each side of each rule.

use super::*;

/// No Secret has a value of six characters or more, which kfx would blot out of the answers.
const OBJECTS: &str = "
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: a, namespace: web}
  data: {colour: red}
  list: [zero, one]
- {apiVersion: v1, kind: ConfigMap, metadata: {name: b, namespace: web, labels: {read-only: ''}}}
- apiVersion: v1
  kind: Secret
  metadata:
    name: db
    namespace: web
    annotations: {kapp.k14s.io/original: copy, kfx/keep: 'true', team: shop}
    stray: slip
  type: Opaque
  data: {key: eA==}
  stringdata: {user: me}
- {apiVersion: v1, kind: Namespace, metadata: {name: web}}
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: app, labels: {read-only: ''}}}
";

const A: u32 = 0;
const B: u32 = 1;
const SECRET: u32 = 2;
const NAMESPACE: u32 = 3;
const ADDED: u32 = 5;

fn usual() -> Case {
    Case::new(OBJECTS)
}

fn config_map(name: &str) -> Value {
    object("v1", "ConfigMap", name)
}

fn crd(group: &str, kind: &str, scope: &str) -> Value {
    let name = format!("{}s.{group}", kind.to_lowercase());
    let spec = json!({"group": group, "names": {"kind": kind}, "scope": scope});
    with(object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &name), "/spec", spec)
}

fn nested(depth: usize) -> Value {
    (0..depth).fold(json!(0), |inner, _| json!([inner]))
}

#[test]
fn pointers_read_and_write_the_same_fields() {
    let run = usual().accepts([
        set(A, "/new/-", "first"),
        set(A, "/deep/-/key", 1),
        set(A, "/map/0", "keyed"),
        set(A, "/data/-", "dash"),
        set(A, "/a~1b/c~0/", Value::Null),
        get(A, "/list/01"),
        get(A, "/list/-"),
        get(A, "/data/colour/0"),
        set(A, "/list/+1", json!({"x": 1})),
        unset(A, "/list/01/x"),
        unset(A, "/list/0"),
        unset(A, "/list/7"),
        unset(A, "/missing/key"),
    ]);
    assert_eq!(run.objects.unwrap()[0]["new"], json!(["first"]));
    for call in [get(A, "data"), unset(A, "data"), set(A, "data", 1), unset(A, "")] {
        usual().refuses([call]);
    }
    usual().refuses([set(A, "/list/2", 1)]);
    usual().refuses([set(A, "/data/colour/shade", 1)]);
}

#[test]
fn a_whole_number_is_an_integer_however_it_was_written() {
    let numbers = json!([1.0, -0.0, 1e3, 0.5, 1e21, u64::MAX, i64::MIN]);
    let added = with(config_map("c"), "/ratio", 2.0);
    let run = usual().accepts([set(A, "/n", numbers), get(A, "/n"), add(&added, None)]);
    assert_eq!(run.answers[1][0], json!(1));
}

#[test]
fn nesting_has_a_limit() {
    let steps = |count| "/a".repeat(count);
    usual().accepts([set(A, "/deep", nested(119)), get(A, &steps(120))]);
    usual().refuses([set(A, "/deep", nested(120))]);
    usual().refuses([get(A, &steps(121))]);
    usual().refuses([add(&with(config_map("c"), "/deep", nested(120)), None)]);
}

#[test]
fn entries_spell_labels_and_annotations_as_text() {
    let case = Case::new(
        "- {apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {a: 1, b: true, c: null}}}
- {apiVersion: v1, kind: Service, metadata: {name: s, namespace: '', annotations: {a: [1]}}}",
    );
    let run = case.accepts([entries(), set(0, "/metadata/labels/d", "x"), entries()]);
    assert_eq!(run.answers[2][0]["labels"], json!({"a": "1", "b": "true", "c": "", "d": "x"}));
}

#[test]
fn a_custom_kind_is_cluster_wide_only_by_a_crd_of_its_group() {
    let not_a_crd = with(crd("c.example", "Lamp", "Cluster"), "/kind", "Definition");
    let mut objects = vec![crd("a.example", "Issuer", "Cluster"), not_a_crd];
    objects.extend(
        [("a", "Issuer"), ("b", "Issuer"), ("c", "Lamp"), ("a", "Node"), ("a", "ClusterRole")]
            .map(|(group, kind)| object(&format!("{group}.example/v1"), kind, "web:x")),
    );
    let run = Case { objects, ..usual() }.accepts([entries()]);
    let scopes = Vec::from_iter((2..7).map(|index| &run.answers[0][index]["scope"]));
    assert_eq!(scopes, ["cluster", "namespaced", "namespaced", "namespaced", "namespaced"]);
}

/// The kinds come from the two tables' source, so a kind that is added to either is checked.
#[test]
fn every_built_in_kind_has_the_same_scope() {
    let sources = ["host/src/resource/scope.rs", "sdk/src/scope.rs"]
        .map(|file| std::fs::read_to_string(crate::support::repository().join(file)).unwrap());
    let mut kinds = std::collections::BTreeSet::new();
    let mut group = "";
    for literal in sources.iter().flat_map(|source| source.split('"').skip(1).step_by(2)) {
        if !literal.chars().all(|c| c.is_ascii_alphanumeric() || c == '.') {
            continue;
        }
        if literal.starts_with(char::is_uppercase) {
            kinds.extend([(group, literal), (group, "Other"), ("corp.example", literal)]);
        } else {
            group = literal;
        }
    }
    let objects = kinds
        .into_iter()
        .map(|(group, kind)| object(format!("{group}/v1").trim_start_matches('/'), kind, "web:x"));
    let run = Case { objects: objects.collect(), ..usual() }.accepts([entries()]);
    let entries = run.answers[0].as_array().unwrap();
    assert!(entries.iter().filter(|entry| entry["scope"] == "cluster").count() >= 33);
}

#[test]
fn the_entry_of_an_added_or_retyped_object_has_its_kinds_scope() {
    let mut case = usual();
    case.objects.push(crd("a.example", "Issuer", "Cluster"));
    case.accepts([
        add(&object("v1", "Service", "s"), Some(A)),
        add(&object("storage.k8s.io/v1", "StorageClass", "web:fast"), Some(B)),
        add(&object("a.example/v1", "Issuer", "i"), None),
        add(&object("b.example/v1", "Issuer", "i"), None),
        set(A, "/kind", "PersistentVolume"),
        entries(),
    ]);
}

#[test]
fn objects_are_added_moved_and_removed_in_the_same_places() {
    let run = usual().accepts([
        add(&config_map("web:c"), Some(A)),
        add(&config_map("web:d"), Some(A)),
        add(&config_map("web:e"), Some(ADDED)),
        add(&config_map("web:f"), None),
        reorder(&[NAMESPACE, ADDED, SECRET, A]),
        add(&config_map("web:g"), Some(A)),
        remove(ADDED),
        entries(),
    ]);
    assert_eq!(run.objects.unwrap()[0]["kind"], "Namespace");
    usual().refuses([reorder(&[A, A])]);
    for call in [get(A, ""), remove(A), reorder(&[A]), add(&config_map("c"), Some(A))] {
        usual().refuses([remove(A), call]);
    }
}

#[test]
fn a_read_only_object_can_only_be_read() {
    usual().accepts([get(B, ""), add(&config_map("web:c"), Some(B))]);
    let wait = depends_on(B, &config_map("web:a"), "exists");
    for call in [set(B, "/data", 1), unset(B, "/missing"), remove(B), reorder(&[B]), wait] {
        usual().refuses([call]);
    }
}

#[test]
fn a_secret_shows_only_its_public_fields_without_the_capability() {
    let calls = [entries(), get(SECRET, ""), get(SECRET, "/stringdata/user")];
    assert_eq!(usual().accepts(calls.clone()).answers[2], json!({"says": "nothing"}));
    assert_eq!(usual().allow(&["secrets"]).accepts(calls).answers[2], "me");

    let types = [("core/v1", "Secret"), ("v2", "secret"), ("vault.example/v1", "Secret")];
    let objects = types.map(|(version, kind)| with(object(version, kind, "s"), "/data/k", "eA=="));
    Case { objects: objects.into(), ..usual() }.accepts([0, 1, 2].map(|id| get(id, "")));
}

#[test]
fn only_the_metadata_of_a_secret_can_change_without_the_capability() {
    let annotations = json!({"kfx/keep": "yes"});
    let public = with(object("v1", "Secret", "web:new"), "/metadata/annotations", annotations);
    usual().accepts([
        set(SECRET, "/type", "Opaque"),
        set(SECRET, "", with(public, "/type", "Opaque")),
        set(A, "/kind", "Secret"),
        set(A, "/data/key", "eA=="),
        get(A, ""),
    ]);
    for call in [
        set(SECRET, "/type", "kubernetes.io/tls"),
        set(SECRET, "/metadataX", 1),
        set(SECRET, "/metadata/other", 1),
        unset(SECRET, "/metadata"),
        unset(SECRET, "/data"),
        remove(SECRET),
    ] {
        usual().refuses([call]);
    }
    usual().allow(&["secrets"]).accepts([unset(SECRET, "/data"), remove(SECRET)]);
}

#[test]
fn no_metadata_can_get_rid_of_a_protected_object() {
    let owners = json!([{"kind": "Pod", "name": "gone"}]);
    let calls = [
        set(SECRET, "/metadata/annotations/helm.sh~1hook", "test"),
        set(SECRET, "/metadata/annotations/config.kubernetes.io~1local-config", "true"),
        set(SECRET, "/metadata/annotations/kfx~1keep", "false"),
        set(SECRET, "/metadata/ownerReferences", owners.clone()),
        set(NAMESPACE, "/metadata/ownerReferences", owners),
    ];
    calls.iter().for_each(|call| usual().refuses([call.clone()]));
    let mut unprotected = usual().allow(&["secrets"]);
    unprotected.objects.iter_mut().for_each(|object| object["metadata"]["labels"] = json!({}));
    unprotected.accepts(calls);
}

#[test]
fn an_added_or_edited_object_must_be_valid() {
    for object in [json!([]), config_map(""), with(config_map("c"), "/kind", json!({}))] {
        usual().refuses([add(&object, None)]);
    }
    for call in [
        add(&with(config_map("c"), "/apiVersion", Value::Null), None),
        set(A, "/metadata/name", 7),
        set(A, "/metadata/name", "a/b"),
        set(A, "/metadata/namespace", true),
        set(A, "/apiVersion", "a/b/c"),
        set(A, "/metadata/labels/n", 7),
        set(A, "/metadata/annotations", json!([])),
    ] {
        usual().refuses([call]);
    }
    usual().accepts([unset(A, "/kind"), set(A, "/kind", "Pod"), set(A, "/metadata/labels/n", ())]);

    let mut flawed = usual();
    flawed.objects[0]["metadata"]["labels"] = json!({"n": 7});
    flawed.accepts([set(A, "/metadata/labels/m", 8)]);
}

#[test]
fn no_two_objects_may_share_an_identity_at_the_end() {
    usual().refuses([add(&config_map("web:a"), None)]);
    usual().refuses([add(&object("v1", "Namespace", "shop:web"), None)]);
    usual().accepts([
        add(&config_map("web:a"), None),
        remove(A),
        add(&config_map("a"), None),
        add(&object("corp.example/v1", "ConfigMap", "web:a"), None),
    ]);
}

#[test]
fn a_protected_object_cannot_be_replaced_under_another_spelling() {
    for added in [
        config_map("b"),
        object("v1", "configmap", "web:b"),
        object("core/v1", "Secret", "web:db"),
        object("extensions/v1beta1", "Deployment", "shop:app"),
    ] {
        usual().refuses([add(&added, None)]);
    }
    let rename = set(SECRET, "/metadata/name", "old");
    usual().refuses([rename.clone(), add(&object("v1", "Secret", "web:db"), None)]);
    usual().accepts([rename, add(&config_map("shop:b"), None)]);
}

#[test]
fn a_list_is_replaced_by_its_items() {
    let list = |kind, items: Value| with(object("v1", kind, "list"), "/items", items);
    let inner = json!({"kind": "List", "items": [config_map("d")]});
    let run = usual().accepts([
        add(&list("PodList", json!([config_map("c"), inner])), Some(A)),
        add(&list("AllowList", json!(["10.0.0.0/8"])), None),
        add(&list("List", Value::Null), None),
    ]);
    assert_eq!(run.objects.unwrap()[2], config_map("d"));
    usual().refuses([add(&list("List", json!([config_map("web:b")])), None)]);
    usual().refuses([add(&list("List", json!([1])), None)]);
    usual().refuses([set(A, "/items", json!([config_map("c")]))]);
}

#[test]
fn a_dependency_needs_a_name_and_a_state_and_closes_no_cycle() {
    let (a, web) = (config_map("web:a"), object("v1", "Namespace", "shop:web"));
    let wait = depends_on(A, &web, "condition=Ready");
    usual().accepts([wait.clone(), depends_on(A, &config_map("../x"), "field=")]);
    usual().refuses([depends_on(A, &web, "condition=")]);
    usual().refuses([depends_on(A, &web, "field=status")]);
    usual().refuses([depends_on(A, &config_map(""), "ready")]);

    let back = depends_on(NAMESPACE, &a, "exists");
    usual().refuses([wait.clone(), back.clone()]);
    usual().refuses([wait.clone(), back.clone(), set(A, "/metadata/name", "renamed")]);
    usual().accepts([wait, back, remove(A), add(&a, None)]);
}

#[test]
fn a_lookup_needs_its_capabilities_and_a_possible_name() {
    let secret = lookup(&object("v1", "secret", "web:db"));
    let custom = lookup(&object("vault.example/v1", "Secret", "web:db"));
    usual().refuses([custom.clone()]);
    usual().allow(&["lookup", "secrets"]).accepts([secret.clone()]);
    let case = usual().allow(&["lookup"]);
    case.accepts([custom]);
    for call in [secret, lookup(&config_map("../secrets/db")), lookup(&config_map(""))] {
        case.refuses([call]);
    }
    let many = |times| json!({"repeat": [times, lookup(&config_map("a"))]});
    case.refuses([many(1000), lookup(&config_map("a"))]);
}

#[test]
fn a_lookup_finds_the_same_live_object() {
    let live =
        [config_map("web:live"), config_map("default:live"), object("v1", "Namespace", "live")];
    let case = Case { live: Some(live.to_vec()), ..usual().allow(&["lookup"]) };
    let run = case.accepts([
        lookup(&config_map("web:live")),
        lookup(&config_map("live")),
        lookup(&object("v1", "Namespace", "web:live")),
        lookup(&config_map("shop:live")),
    ]);
    assert_eq!(run.answers[..3], live);
}
