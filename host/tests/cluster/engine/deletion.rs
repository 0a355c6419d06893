//! Prune and `delete`: what goes, in which order, and what must stay.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use testbed::ControlPlane;

use super::manifests::*;
use super::site::{Site, assert_says, eventually, summary};

#[test]
#[ignore = "needs an API server"]
fn prune_deletes_only_what_is_listed_and_still_ours() {
    let [a, b, c, gone, disowned] =
        ["a", "b", "c", "gone", "disowned"].map(|name| config_map(name, ""));
    let site = Site::new("prune", &[&a, &b, &c, &gone, &disowned, CLAIM]);
    site.run();
    site.kubectl("annotate configmap/disowned kfx/owner-");
    site.want(&[&a, &b, &c]);
    assert_eq!(summary(&site.kfx("run --no-prune").success()), "3 unchanged");
    assert_eq!(site.run(), "3 unchanged, 1 deleted, 2 kept");
    assert!(!site.has("configmap/gone") && site.has("configmap/disowned") && site.has("pvc/data"));
    site.assert_settled();
}

#[test]
#[ignore = "needs an API server"]
fn nothing_is_pruned_while_its_replacement_has_failed() {
    let site = Site::new("unfinished", &[ACCOUNT, &config_map("old", "")]);
    site.run();
    site.want(&[ACCOUNT, &config_map("NEW", "")]);
    assert_says(&site.kfx("run --no-check").stderr, &["not pruning 1 object"]);
    assert!(site.has("configmap/old"));
}

#[test]
#[ignore = "needs an API server"]
fn an_empty_or_wrong_config_cannot_wipe_an_installation() {
    let site = Site::new("wipe", &[DEPLOYMENT, ACCOUNT, &config_map("settings", "")]);
    site.run();
    site.want(&["# nothing"]);
    assert_says(&site.refusal("run --yes"), &["no objects"]);
    // What was recorded and never made is no part of the installation.
    site.want(&[&["A", "B", "C", "D"].map(|name| config_map(name, "")).join("\n---\n")]);
    assert_eq!(summary(&site.kfx("run --no-prune")), "4 failed");
    site.want(&[&config_map("unrelated", "")]);
    assert_says(&site.refusal("run"), &["refusing to prune 3 of the installation's 3 objects"]);
    assert_eq!(summary(&site.kfx("run --yes").success()), "1 created, 3 deleted");
}

#[test]
#[ignore = "needs an API server"]
fn half_of_an_installation_is_pruned_without_asking_and_no_more() {
    let [a, b, c, d] = ["a", "b", "c", "d"].map(|name| config_map(name, ""));
    let site = Site::new("half", &[&a, &b, &c, &d]);
    site.run();
    site.want(&[&a]);
    assert_says(&site.refusal("run"), &["refusing to prune 3 of the installation's 4 objects"]);
    site.want(&[&a, &b]);
    assert_eq!(summary(&site.kfx("run").success()), "2 unchanged, 2 deleted");
}

#[test]
#[ignore = "needs an API server"]
fn an_application_or_a_scope_prunes_nothing_outside_it() {
    let [one, two, stays] = ["one", "two", "stays"].map(|name| config_map(name, ""));
    let site = Site::new("parts", &[ACCOUNT, &one, CLUSTER_ROLE]);
    site.configure("[{name: app, manifests: app}, {name: other, manifests: other}]");
    site.write("other/objects.yaml", &[&two, &stays]);
    site.run();
    site.want(&[ACCOUNT]);
    site.write("other/objects.yaml", &[&stays]);

    site.kfx("run --application app --scope namespaced").success();
    assert!(
        !site.has("configmap/one")
            && site.has("configmap/two")
            && site.has("clusterrole/$SITE:reader")
    );
    assert_says(&site.refusal("delete --application ap"), &["did you mean `app`"]);
    assert_eq!(summary(&site.kfx("delete --application other").success()), "2 deleted");
    assert!(site.has("serviceaccount/web"));
}

#[test]
#[ignore = "needs an API server"]
fn delete_goes_in_reverse_and_keeps_users_data_until_told() {
    let profile = profile("user");
    let marked = with_metadata(&config_map("marked", ""), "annotations: {kfx/keep: 'true'}");
    let settings = config_map("settings", "");
    let site = Site::new(
        "data",
        &[
            NAMESPACE,
            CRD,
            &widget("ours"),
            &profiles_crd(),
            &profile,
            &marked,
            DEPLOYMENT,
            &settings,
        ],
    );
    site.run();
    site.kubectl_with("create", &[&widget("theirs")]);

    // The config's sources are not needed.
    site.want(&["broken: ["]);
    let (outcome, writes) = site.recording(|| site.kfx("delete").success());
    assert_eq!(summary(&outcome), "3 deleted, 5 kept");
    let place = |name| writes.iter().position(|write| write.name == name).unwrap();
    assert!(place("web") < place("settings"));
    assert!(site.has(&format!("{WIDGETS}/theirs")) && !site.has(&format!("{WIDGETS}/ours")));
    assert!(site.has("profiles.kubeflow.org/user") && site.has("configmap/marked"));

    assert_says(&site.refusal("delete --delete-data"), &["Namespace/data", "without --yes"]);
    assert_eq!(summary(&site.kfx("delete --delete-data --yes").success()), "5 deleted");
    assert!(!site.has("namespace/$SITE") && !site.has(&format!("crd/{WIDGETS}")));
    assert_eq!(summary(&site.kfx("delete").success()), "nothing to do");
}

#[test]
#[ignore = "needs an API server"]
fn the_owner_of_a_kept_object_is_deleted_without_it() {
    let site = Site::new("orphan", &[&config_map("parent", ""), CLAIM]);
    site.run();
    site.kubectl_with(
        "apply --server-side",
        &[&with_metadata(CLAIM, &site.owned_by("configmap/parent"))],
    );
    site.kfx("delete").success();
    let claim = &site.get("pvc/data")["metadata"];
    assert!(claim["ownerReferences"].is_null() && claim["deletionTimestamp"].is_null(), "{claim}");
}

#[test]
#[ignore = "needs an API server"]
fn an_operator_outlives_the_resources_that_it_must_finalize() {
    let site = Site::new(
        "finalizer",
        &[
            CRD,
            &with_metadata(&widget("w"), "finalizers: [example.com/tidy]"),
            DEPLOYMENT,
            &after("$SITE.example.com/namespaces/$SITE/Widget/w", &config_map("user", "")),
        ],
    );
    site.run();
    let outcome = site.kfx("delete --timeout 3s");
    assert_says(&outcome.stderr, &["Widget/finalizer/w", "finalizers example.com/tidy"]);
    assert!(outcome.exit == 1 && site.has("deployment/web"));

    site.kubectl(&format!(
        r#"patch {WIDGETS}/w --type=merge --patch={{"metadata":{{"finalizers":null}}}}"#
    ));
    eventually(|| !site.has(&format!("{WIDGETS}/w")));
    assert_eq!(summary(&site.kfx("delete").success()), "1 deleted, 1 kept");
}

#[test]
#[ignore = "needs an API server"]
fn the_inventory_holds_20_000_objects_and_shrinks_again() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut name = || String::from_iter(std::iter::repeat_with(|| random.lowercase()).take(90));
    // They wait for an object that fails, so they are recorded and the server is spared them.
    let held = |name: String| after("/namespaces/$SITE/ConfigMap/BAD", &config_map(&name, ""));
    let many = Vec::from_iter((1..20_000).map(|_| held(name()))).join("\n---\n");
    let site = Site::new("large", &[&config_map("BAD", ""), &many]);
    assert_eq!(summary(&site.kfx("run --no-check")), "19999 skipped, 1 failed");

    let parts =
        || site.kubectl("get configmaps --selector=kfx/installation --output=name").lines().count();
    assert!(parts() > 2, "it should be more than one ConfigMap holds");
    assert_eq!(summary(&site.kfx("status")), "0 of 20000 ready");
    site.want(&[ACCOUNT]);
    site.run();
    assert_eq!((summary(&site.kfx("status")).as_str(), parts()), ("1 of 1 ready", 1));
}

#[test]
#[ignore = "needs an API server"]
fn the_inventory_tells_nothing_about_a_secret() {
    let site = Site::new("salted", &[&secret("key: hunter2")]);
    let stored = || {
        site.run();
        let list = site.get("configmaps --selector=kfx/installation");
        let gzip = BASE64_STANDARD
            .decode(list["items"][0]["binaryData"]["objects.json.gz"].as_str().unwrap());
        let mut json = String::new();
        flate2::read::GzDecoder::new(&gzip.unwrap()[..]).read_to_string(&mut json).unwrap();
        json.parse::<serde_json::Value>().unwrap()["objects"][0].take()
    };
    let first = stored();
    let uid = site.get("secret/login")["metadata"]["uid"].take();
    assert_eq!(first["id"], "/Secret/salted/login");
    assert!(!first.to_string().contains(uid.as_str().unwrap()));
    site.kubectl("delete secret/login");
    assert_ne!(stored()["seal"]["content"], first["seal"]["content"]);
}

#[test]
#[ignore = "needs an API server"]
fn an_object_that_moved_to_another_application_is_not_pruned_from_its_old_one() {
    let [moved, other] = ["moved", "other"].map(|name| config_map(name, ""));
    let site = Site::new("moved", &[ACCOUNT, &moved]);
    site.configure("[{name: app, manifests: app}, {name: other, manifests: other}]");
    site.write("other/objects.yaml", &[&other]);
    site.run();
    site.want(&[ACCOUNT]);
    site.write("other/objects.yaml", &[&other, &moved]);
    assert_eq!(summary(&site.kfx("run --application app").success()), "1 unchanged");
    assert!(site.has("configmap/moved"));

    // That run has noted the move, so the config need not build.
    site.want(&["broken: ["]);
    assert_eq!(summary(&site.kfx("delete --application app").success()), "1 deleted");
    assert!(site.has("configmap/moved"));
}

#[test]
#[ignore = "needs an API server"]
fn deleting_an_application_spares_what_has_left_it_since_the_last_run() {
    let [moved, other] = ["moved", "other"].map(|name| config_map(name, ""));
    let site = Site::new("leaving", &[ACCOUNT, &moved]);
    site.configure("[{name: app, manifests: app}, {name: other, manifests: other}]");
    site.write("other/objects.yaml", &[&other]);
    site.run();
    site.configure("[{name: other, manifests: other}]");
    site.write("other/objects.yaml", &[&other, &moved]);
    assert_eq!(summary(&site.kfx("delete --application app").success()), "1 deleted");
    assert_eq!(site.run(), "2 unchanged");
}

#[test]
#[ignore = "needs an API server"]
fn a_namespace_stays_while_it_holds_another_applications_kept_claim() {
    let site = Site::new("holder", &[NAMESPACE]);
    site.configure("[{name: app, manifests: app}, {name: db, manifests: db}]");
    site.write("db/objects.yaml", &[CLAIM]);
    site.kfx("run --wait none").success();
    site.kfx("delete --application db").success();
    let outcome = site.kfx("delete --application app --delete-data --yes").success();
    assert_eq!(summary(&outcome), "1 kept");
}

#[test]
#[ignore = "needs an API server"]
fn a_profile_stays_while_wanted_objects_live_in_its_namespace() {
    let plane = ControlPlane::start().unwrap();
    let guest = with_metadata(ACCOUNT, "namespace: tenant");
    let [crd, used, unused] = [profiles_crd(), profile("tenant"), profile("gone")];
    let site = Site::on(&plane, "profiled", &[&crd, &guest, &used, &unused]);
    site.kubectl("create namespace tenant");
    site.run();
    site.want(&[&crd, &guest]);
    let outcome = site.kfx("run --delete-data --yes").success();
    assert_eq!(summary(&outcome), "2 unchanged, 1 deleted, 1 kept");
    assert!(site.has("profiles.kubeflow.org/tenant"));
}

#[test]
#[ignore = "needs an API server"]
fn what_a_wanted_object_depends_on_is_pruned_only_after_it() {
    let [needed, plain] = ["needed", "user"].map(|name| config_map(name, ""));
    let user = after("/namespaces/$SITE/ConfigMap/needed", &plain);
    let site = Site::new("needed", &[ACCOUNT, &needed, &user]);
    site.run();
    site.want(&[ACCOUNT, &user]);
    site.run();
    assert!(site.has("configmap/needed"));
    site.want(&[ACCOUNT, &plain]);
    site.run();
    assert!(!site.has("configmap/needed"));
}

#[test]
#[ignore = "needs an API server"]
fn a_claim_that_a_controller_made_goes_only_with_delete_data() {
    let set = DEPLOYMENT.replace("Deployment", "StatefulSet");
    let site = Site::new("stateful", &[&set, CRD, &widget("db")]);
    let give_claim = |name: &str, owner: &str| {
        let claim = with_metadata(CLAIM, &site.owned_by(owner));
        site.kubectl_with("create", &[&claim.replace("name: data", &format!("name: {name}"))]);
    };
    site.run();
    give_claim("of-set", "statefulset/web");
    give_claim("of-widget", &format!("{WIDGETS}/db"));
    assert_says(&site.kfx("delete").success().stderr, &["Widget/stateful/db owns a volume claim"]);
    for name in ["pvc/of-set", "pvc/of-widget"] {
        let claim = &site.get(name)["metadata"];
        assert!(
            claim["ownerReferences"].is_null() && claim["deletionTimestamp"].is_null(),
            "{claim}"
        );
    }

    site.run();
    give_claim("doomed", "statefulset/web");
    site.kfx("delete --delete-data --yes").success();
    eventually(|| site.get("pvc/doomed")["metadata"]["deletionTimestamp"].is_string());
}

#[test]
#[ignore = "needs an API server"]
fn an_operator_outlives_the_crd_that_holds_users_resources() {
    let site = Site::new("tidy", &[CRD, DEPLOYMENT]);
    site.run();
    site.kubectl_with(
        "create",
        &[&with_metadata(&widget("theirs"), "finalizers: [example.com/tidy]")],
    );
    let outcome = site.kfx("delete --delete-data --yes --timeout 3s");
    assert!(outcome.exit == 1 && site.has("deployment/web"), "{outcome}");
}

#[test]
#[ignore = "needs an API server"]
fn what_another_application_needs_is_not_pruned() {
    let site = Site::new("lent", &[ACCOUNT, &config_map("settings", "")]);
    site.configure("[{name: app, manifests: app}, {name: other, manifests: other}]");
    site.write("other/objects.yaml", &[DEPLOYMENT]);
    site.run();
    site.want(&[ACCOUNT]);
    assert_eq!(summary(&site.kfx("run --application app").success()), "1 unchanged, 1 kept");
}

#[test]
#[ignore = "needs an API server"]
fn an_object_marked_to_keep_in_this_very_run_is_not_recreated() {
    let frozen = |data| config_map("frozen", data).replace(", data: ", ", immutable: true, data: ");
    let site = Site::new("precious", &[&frozen("a: b")]);
    site.run();
    site.want(&[&with_metadata(&frozen("a: c"), "annotations: {kfx/keep: 'true'}")]);
    assert_says(&site.kfx("run --recreate").stderr, &["never recreates it"]);
    assert_eq!(site.get("configmap/frozen")["data"]["a"], "b");
}

#[test]
#[ignore = "needs an API server"]
fn prune_finds_an_object_whose_version_the_same_run_retires() {
    let site = Site::new("retired", &[CRD, ACCOUNT, &widget("old")]);
    site.run();
    let retired =
        "- {name: v1, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}}";
    site.want(&[&CRD.replace("- name: v1", &format!("{retired}\n    - name: v2")), ACCOUNT]);
    site.kfx("run").success();
    assert_eq!(
        site.kubectl("get --raw=/apis/$SITE.example.com/v2/widgets").matches("old").count(),
        0
    );
}
