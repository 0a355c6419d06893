mod crds;
mod generated;
mod kinds;

use kfx_sdk::Value;
use kfx_sdk::testing::{Test, yaml};

use crate::TRANSFORMER;

/// One object named `it`, with `fields` beside its metadata.
fn one(api_version: &str, kind: &str, fields: &str) -> Test {
    let head = format!("apiVersion: {api_version}, kind: {kind}, metadata: {{name: it}}");
    Test::new(TRANSFORMER).objects(&format!("{{{head}, {fields}}}"))
}

fn upgraded(api_version: &str, kind: &str, fields: &str) -> Value {
    one(api_version, kind, fields).run_twice().objects.remove(0)
}

#[test]
fn only_what_the_given_release_has_removed_is_converted() {
    for (api_version, kind, release, expected) in [
        ("batch/v1beta1", "CronJob", "1.24", "batch/v1beta1"),
        ("batch/v1beta1", "CronJob", "v1.25.0-gke.1", "batch/v1"),
        ("extensions/v1beta1", "PodSecurityPolicy", "1.21+", "policy/v1beta1"),
        (
            "flowcontrol.apiserver.k8s.io/v1beta1",
            "FlowSchema",
            "1.28",
            "flowcontrol.apiserver.k8s.io/v1beta2",
        ),
        (
            "flowcontrol.apiserver.k8s.io/v1beta1",
            "FlowSchema",
            "1.29",
            "flowcontrol.apiserver.k8s.io/v1",
        ),
        ("app.k8s.io/v1beta1", "Application", "1.34", "app.k8s.io/v1beta1"),
    ] {
        let test = one(api_version, kind, "spec: {}").settings(&format!("kubernetes: '{release}'"));
        assert_eq!(test.run_twice().objects[0]["apiVersion"], expected, "{kind} on {release}");
    }
}

#[test]
fn a_plain_successor_changes_one_field_and_a_current_object_is_not_fetched() {
    let current = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a}}";
    let outcome =
        one("rbac.authorization.k8s.io/v1beta1", "ClusterRole", "rules: []").objects(current).run();
    assert_eq!(outcome.writes, ["ClusterRole/it /apiVersion"]);
    assert!(!outcome.fetched.contains("CustomResourceDefinition/a"));
    assert_eq!(outcome.logs, []);
}

#[test]
fn what_has_no_successor_is_dropped_with_a_warning() {
    let outcome = one("extensions/v1beta1", "PodSecurityPolicy", "spec: {}").run_twice();
    assert_eq!(outcome.names(), [""; 0]);
    assert!(outcome.warnings()[0].contains("is dropped: Kubernetes 1.25 removed policy/v1beta1"));
}

#[test]
fn it_warns_when_it_has_nothing_to_convert_or_may_not() {
    assert!(one("v1", "ConfigMap", "data: {}").run().warnings()[0].starts_with("no object is in"));
    let old = "{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: a}}";
    assert_eq!(
        Test::new(TRANSFORMER).read_only(old).run().warnings(),
        ["CronJob/a: is not selected, but Kubernetes 1.25 removed batch/v1beta1"]
    );
}

#[test]
fn a_version_that_is_not_kubernetes_is_refused() {
    let error = Test::new(TRANSFORMER).settings("kubernetes: latest").error();
    assert!(error.starts_with("`latest` is not a version of Kubernetes"));
}

#[test]
fn a_malformed_object_is_passed_on() {
    for (api_version, kind) in [
        ("apiextensions.k8s.io/v1beta1", "CustomResourceDefinition"),
        ("admissionregistration.k8s.io/v1beta1", "MutatingWebhookConfiguration"),
        ("extensions/v1beta1", "Ingress"),
        ("autoscaling/v2beta1", "HorizontalPodAutoscaler"),
    ] {
        for fields in [
            "spec: 1, webhooks: [1]",
            "spec: {versions: [1], rules: [1], metrics: [1], conversion: 1}",
        ] {
            assert_ne!(upgraded(api_version, kind, fields)["apiVersion"], api_version);
        }
    }
}
