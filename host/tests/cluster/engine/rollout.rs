//! A first install: order, waiting, and what a failure stops.

use serde_json::json;
use testbed::{ControlPlane, Webhooks};

use super::manifests::*;
use super::site::{Site, assert_says, eventually, summary};
use crate::standin::StandIn;

#[test]
#[ignore = "needs an API server"]
fn an_install_is_one_pass_in_which_the_inventory_comes_first() {
    let settings = config_map("settings", "");
    let site =
        Site::new("one-pass", &[&widget("w"), DEPLOYMENT, &settings, ACCOUNT, CRD, NAMESPACE]);
    let (summary, writes) = site.recording(|| site.run());
    assert_eq!(summary, "6 created");
    assert!(!writes.iter().any(testbed::Request::is_refused), "{writes:#?}");

    let place = |resource: &str, name: &str| {
        writes.iter().position(|w| w.resource == resource && w.name.contains(name)).unwrap()
    };
    assert!(place("configmaps", "-namespaced") < place("customresourcedefinitions", ""));
    assert!(place("customresourcedefinitions", "") < place("widgets", "w"));
    assert!(place("configmaps", "settings") < place("deployments", "web"));
    assert_eq!(
        site.get("deployment/web")["metadata"]["annotations"]["kfx/owner"],
        "one-pass/one-pass"
    );
    site.assert_settled();
}

#[test]
#[ignore = "needs an API server"]
fn an_object_is_sent_when_what_it_needs_becomes_ready() {
    let site = Site::new("gated", &[DEPLOYMENT, &after_web(&config_map("late", "")), CLAIM]);
    let run = site.spawn("run", "log");
    site.await_log("log", "waiting for Deployment/gated/web to be ready: 0 of 2 pods are created");
    assert!(!site.has("configmap/late"));
    site.make_ready("web");
    // The claim never binds, and no pod is there to make it.
    assert_eq!(run.exit(), Some(0));
    assert!(site.has("configmap/late"));
}

#[test]
#[ignore = "needs an API server"]
fn a_time_out_says_what_was_waited_for_and_why() {
    let site = Site::new("slow", &[DEPLOYMENT, &after_web(&config_map("late", "")), ACCOUNT]);
    insta::assert_snapshot!(site.kfx("run --timeout 5s").stdout, @r"
    created, but not ready:
      Deployment/slow/web
    skipped (timed out waiting for Deployment/slow/web to be ready: 0 of 2 pods are created):
      ConfigMap/slow/late
    slow: 2 created, 1 skipped; 1 not ready
    ");
    site.want(&[DEPLOYMENT, ACCOUNT]);
    site.kfx("run --wait dependencies").success();
}

#[test]
#[ignore = "needs an API server"]
fn an_object_outside_the_list_is_waited_for_unless_wait_is_none() {
    let needy = |name| after("/namespaces/$SITE/Secret/issued", &config_map(name, ""));
    let site = Site::new("outsider", &[&needy("first")]);
    assert_eq!(site.run(), "1 created");

    site.want(&[&needy("first"), &needy("second")]);
    let outcome = site.kfx("run --timeout 3s");
    assert_eq!(outcome.exit, 1);
    assert_says(
        &outcome.stderr,
        &["error", "Secret/outsider/issued to be ready: it does not exist"],
    );
    let run = site.spawn("run", "log");
    site.await_log("log", "waiting for Secret/outsider/issued");
    site.kubectl("create secret generic issued");
    assert_eq!(run.exit(), Some(0));
}

#[test]
#[ignore = "needs an API server"]
fn with_wait_none_a_missing_namespace_holds_its_objects_back_without_failing() {
    let guest = after("/Namespace/$SITE-user", &with_metadata(ACCOUNT, "namespace: $SITE-user"));
    let site = Site::new("tenant", &[&guest]);
    let outcome = site.kfx("run --wait none").success();
    assert_says(&outcome.stdout, &["waiting (Namespace/tenant-user does not exist yet)"]);
    site.kubectl("create namespace $SITE-user");
    assert_eq!(site.run(), "1 created");
}

#[test]
#[ignore = "needs an API server"]
fn a_refusal_is_not_retried_and_stops_only_what_depends_on_it() {
    let misfit = config_map("settings", "").replace(" data:", " date:");
    let site =
        Site::new("misfit", &[&misfit, DEPLOYMENT, &after_web(&config_map("late", "")), ACCOUNT]);
    let (outcome, writes) = site.recording(|| site.kfx("run --no-check --wait none --output json"));
    assert_eq!(writes.iter().filter(|write| write.name == "settings").count(), 1);
    assert_eq!(outcome.exit, 1);
    assert_says(
        &outcome.stderr,
        &["app/objects.yaml:1: ConfigMap/misfit/settings", "not declared in schema"],
    );

    let report = outcome.json();
    assert_eq!(report["summary"], json!({"created": 1, "skipped": 2, "failed": 1}));
    let late = report["objects"].as_array().unwrap().iter().find(|o| o["name"] == "late");
    let expected = json!({
        "group": "", "kind": "ConfigMap", "namespace": "misfit", "name": "late", "application": "app",
        "action": "skipped", "message": "ConfigMap/misfit/settings failed",
    });
    assert_eq!(late, Some(&expected));
}

#[test]
#[ignore = "needs an API server"]
fn what_no_server_would_take_is_refused_before_any_write() {
    let old = "{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: old}}";
    let site = Site::new("unserved", &[ACCOUNT, old, &widget("w")]);
    let phrases = ["2 kinds", "`policy/v1` has", "has no Widget", "`api-upgrade`"];
    assert_says(&site.refusal("run"), &phrases);

    site.want(&[ACCOUNT, &config_map("big", &format!("key: {}", "x".repeat(1 << 20 | 1)))]);
    assert_says(&site.refusal("run"), &["ConfigMap/unserved/big has 1025 KiB of data"]);
    site.want(&[ACCOUNT, &config_map("'../x'", "")]);
    assert_says(&site.refusal("run"), &["`../x` is no name"]);
    site.want(&[ACCOUNT, &with_metadata(ACCOUNT, "namespace: $SITE, labels: {a: b}")]);
    assert_says(&site.refusal("run"), &["ServiceAccount/unserved/web differs"]);
    assert!(!site.has("namespace/$SITE"));
}

#[test]
#[ignore = "needs an API server"]
fn values_arrive_unchanged() {
    let spec = r#"{big: 9007199254740993, ratio: 0.1, texts: ["on", "0644", "1e3", "a\x7f\x85\u2028b", "é\n"]}"#;
    let odd = widget("odd").replace("kind: Widget", &format!("kind: Widget, spec: {spec}"));
    let site = Site::new("values", &[CRD, &odd]);
    site.run();
    let texts = ["on", "0644", "1e3", "a\x7f\u{85}\u{2028}b", "é\n"];
    let expected = json!({"big": 9_007_199_254_740_993_i64, "ratio": 0.1, "texts": texts});
    assert_eq!(site.get(&format!("{WIDGETS}/odd"))["spec"], expected);
}

#[test]
#[ignore = "needs an API server"]
fn a_kfdefs_namespace_is_created_and_gets_the_labels_that_it_lacks() {
    let site = Site::new("home", &[]);
    site.write("repo/app/kustomization.yaml", &["resources: [account.yaml]"]);
    site.write("repo/app/account.yaml", &[ACCOUNT]);
    let kfdef = "
apiVersion: kfdef.apps.kubeflow.org/v1
kind: KfDef
metadata: {name: $SITE, namespace: $SITE}
spec:
  applications: [{name: app, kustomizeConfig: {repoRef: {name: manifests, path: app}}}]
  repos: [{name: manifests, uri: repo}]";
    site.write("config.yaml", &[kfdef]);
    site.run();
    site.kubectl(
        "label namespace/$SITE control-plane=mine katib-metricscollector-injection- --overwrite",
    );
    site.run();
    let labels = &site.get("namespace/$SITE")["metadata"]["labels"];
    assert_eq!(labels["control-plane"], "mine");
    assert_eq!(labels["katib-metricscollector-injection"], "enabled");
    site.assert_settled();
}

const GUARD: &str = "
apiVersion: v1
kind: Service
metadata: {name: guard}
spec: {selector: {app: web}, ports: [{port: 443}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: guard}
webhooks:
  - name: guard.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {namespace: default, name: guard}}
    rules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [secrets]}]
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.dead.example.com}
spec:
  group: dead.example.com
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  service: {namespace: default, name: nobody}";

#[test]
#[ignore = "needs an API server"]
fn someone_elses_late_webhook_is_retried_and_a_dead_api_service_is_no_obstacle() {
    let plane = ControlPlane::options().webhooks(Webhooks::On).start().unwrap();
    let site = Site::on(&plane, "default", &[&secret("key: value"), &config_map("free", "")]);
    site.kubectl_with("create", &[GUARD, DEPLOYMENT, ACCOUNT, &config_map("settings", "")]);
    eventually(|| {
        plane.kubectl(["create", "secret", "generic", "probe", "--dry-run=server"]).is_err()
    });

    let outcome = site.kfx("run --timeout 3s");
    assert_eq!(summary(&outcome), "1 created, 1 failed");
    assert_says(&outcome.stderr, &["timed out", "failed calling webhook \"guard.example.com\""]);
    let run = site.spawn("run", "log");
    site.await_log("log", "retrying Secret/default/login");
    let _controllers = StandIn::start(&plane);
    assert_eq!(run.exit(), Some(0));
    assert!(site.has("secret/login"));
}
