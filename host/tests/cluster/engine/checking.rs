//! A run validates its objects before it writes any, and refuses only what the server would.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use testbed::{ControlPlane, Webhooks};

use super::manifests::*;
use super::site::{Site, assert_says, summary};
use crate::standin::StandIn;

/// Runs kfx, which must fail without any write, and returns its errors.
#[track_caller]
fn refused(site: &Site) -> String {
    let (outcome, writes) = site.recording(|| site.kfx("run --wait none"));
    assert!(outcome.exit == 1 && writes.is_empty(), "{writes:#?}\n{outcome}");
    assert_says(&outcome.stdout, &["nothing was written"]);
    outcome.stderr
}

#[test]
#[ignore = "needs an API server"]
fn a_first_install_with_typos_writes_nothing_and_lists_them_all() {
    let crd = crd_with(&[("v1", "size: {type: integer, maximum: 9}")]);
    let (typo, port) =
        (web("imagePulPolicy: Always", "", ""), service("web", "ports: [port: 70000]"));
    let site = Site::new("typos", &[NAMESPACE, &crd, &widget_with("v1", "size: 10"), &typo, &port]);
    let phrases = [
        "did you mean `imagePullPolicy`?",
        "must be at most 65535",
        "`spec.size` must be at most 9",
    ];
    assert_says(&refused(&site), &phrases);
    assert!(!site.has("namespace/$SITE"));

    let report = site.kfx("run --output json").json();
    assert_eq!(report["summary"], json!({"failed": 3, "skipped": 2}));
    assert_eq!(summary(&site.kfx("run --wait none --no-check")), "2 created, 3 failed");
}

#[test]
#[ignore = "needs an API server"]
fn a_typo_in_an_update_leaves_the_installation_and_its_history_as_they_were() {
    let site = Site::new("typo-later", &[&config_map("settings", "a: b"), &web("", "", "")]);
    site.run();
    site.want(&[&config_map("settings", "a: c"), &web("", "", "replicas: -1")]);
    assert_says(&refused(&site), &["app/objects.yaml:3", "`spec.replicas` must be at least 0"]);
}

#[test]
#[ignore = "needs an API server"]
fn what_only_this_server_accepts_is_not_refused() {
    let site = Site::new("completed", &[ACCOUNT]);
    site.run();
    // Another manager has the fields that the manifest lacks.
    site.kubectl_with("apply --server-side --field-manager=other", &[&web("", "", "")]);
    site.want(&[
        ACCOUNT,
        "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {paused: true}}",
    ]);
    assert_eq!(site.kfx("check").exit, 1);
    assert_eq!(site.run(), "1 configured, 1 unchanged");

    // The server lets a live resource keep a value that its new CRD no longer allows.
    let with_maximum = |maximum| {
        crd_with(&[(
            "v1",
            &format!("size: {{type: integer, maximum: {maximum}}}, note: {{type: string}}"),
        )])
    };
    site.want(&[ACCOUNT, &with_maximum(9), &widget_with("v1", "size: 9")]);
    site.run();
    site.want(&[ACCOUNT, &with_maximum(5), &widget_with("v1", "size: 9, note: old")]);
    assert_eq!(site.kfx("check").exit, 1);
    assert_eq!(site.run(), "2 configured, 1 unchanged");
}

#[test]
#[ignore = "needs an API server"]
fn what_a_webhook_of_the_cluster_mends_is_not_refused() {
    let plane = ControlPlane::options().webhooks(Webhooks::On).start().unwrap();
    let stand_in = StandIn::start(&plane);
    let patch = BASE64_STANDARD.encode(r#"[{"op": "replace", "path": "/spec/size", "value": 9}]"#);
    stand_in
        .review_with(move |_| json!({"allowed": true, "patchType": "JSONPatch", "patch": patch}));
    let webhook = "{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: mend},
      webhooks: [{name: mend.example.com, sideEffects: None, admissionReviewVersions: [v1],
        clientConfig: {service: {name: web, namespace: default}},
        rules: [{apiGroups: [mended.example.com], apiVersions: [v1], operations: [CREATE], resources: [widgets]}]}]}";
    let backend =
        [&web("", "", ""), &service("web", "selector: {app: web}, ports: [port: 443]"), webhook];
    Site::on(&plane, "default", &backend).kfx("run").success();

    let crd = crd_with(&[("v1", "size: {type: integer, maximum: 9}")]);
    let site = Site::on(&plane, "mended", &[&crd, &widget_with("v1", "size: 10")]);
    assert_eq!(site.kfx("check").exit, 1);
    assert_eq!(site.run(), "2 created");
}

#[test]
#[ignore = "needs an API server"]
fn strict_refuses_a_warning_before_any_write_and_the_cluster_is_named_first() {
    let twice = web("env: [{name: A, value: '1'}, {name: A, value: '2'}]", "", "");
    let site = Site::new("strictly", &[&twice]);
    let said = site.refusal("run --strict");
    assert!(
        said.starts_with("installation strictly/strictly in context local (https://127.0.0.1:"),
        "{said}"
    );
    assert_says(&said, &["more than once", "--strict allows none"]);
}
