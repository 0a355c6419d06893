use serde_json::{Value, json};

use super::*;

fn state_until(kind: &str, until: &str, live: Value) -> String {
    let (group, kind) = kind.split_once('/').unwrap();
    let object =
        Identity { group: group.into(), kind: kind.into(), namespace: None, name: "x".into() };
    let live = serde_json::from_value(live).unwrap();
    match assess(&object, Some(&live), &until.parse().unwrap()) {
        Readiness::Ready => "ready".into(),
        Readiness::Pending(why) => format!("pending: {why}"),
        Readiness::Failed(why) => format!("failed: {why}"),
    }
}

fn state(kind: &str, live: Value) -> String {
    state_until(kind, "ready", live)
}

fn with_condition(name: &str, status: &str, reason: &str) -> Value {
    json!({"status": {"conditions": [{"type": name, "status": status, "reason": reason}]}})
}

#[test]
fn a_deployment_is_ready_only_when_its_rollout_is_complete() {
    let changed = |pointer: &str, value: Value| {
        let mut live = json!({
            "metadata": {"generation": 2},
            "spec": {"replicas": 2, "progressDeadlineSeconds": 600},
            "status": {
                "observedGeneration": 2,
                "replicas": 2, "updatedReplicas": 2, "readyReplicas": 2, "availableReplicas": 2,
                "conditions": [
                    {"type": "Available", "status": "True"},
                    {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"},
                ],
            },
        });
        *live.pointer_mut(pointer).unwrap() = value;
        state("apps/Deployment", live)
    };
    assert_eq!(changed("/spec/replicas", json!(2)), "ready");
    assert_eq!(changed("/metadata/generation", json!(3)), format!("pending: {UNSEEN}"));
    assert_eq!(changed("/status/updatedReplicas", json!(1)), "pending: 1 of 2 pods are updated");
    assert_eq!(changed("/status/replicas", json!(3)), "pending: old pods are still running");
    let reason = "/status/conditions/1/reason";
    assert_eq!(changed(reason, json!("ReplicaSetUpdated")), "pending: its rollout is not complete");
    assert!(changed(reason, json!("ProgressDeadlineExceeded")).starts_with("failed"));
}

#[test]
fn a_stateful_set_is_judged_by_its_update_strategy() {
    let with = |strategy: Value| {
        let status = json!({"replicas": 3, "readyReplicas": 3, "updatedReplicas": 1, "currentReplicas": 3, "currentRevision": "a", "updateRevision": "b"});
        state(
            "apps/StatefulSet",
            json!({"spec": {"replicas": 3, "updateStrategy": strategy}, "status": status}),
        )
    };
    assert_eq!(with(json!({"type": "OnDelete"})), "ready");
    assert_eq!(with(json!({"rollingUpdate": {"partition": 2}})), "ready");
    assert_eq!(
        with(json!({"rollingUpdate": {"partition": 0}})),
        "pending: 1 of 3 pods are updated"
    );
    assert_eq!(with(json!({})), "pending: its rollout is not complete");
}

#[test]
fn a_daemon_set_that_no_controller_has_seen_is_not_ready_with_its_zero_pods() {
    let with = |status: Value| {
        state("apps/DaemonSet", json!({"metadata": {"generation": 1}, "status": status}))
    };
    assert_eq!(with(json!({"desiredNumberScheduled": 0})), format!("pending: {UNSEEN}"));
    assert_eq!(with(json!({"desiredNumberScheduled": 0, "observedGeneration": 1})), "ready");
}

#[test]
fn a_job_is_ready_once_started_and_complete_only_by_its_condition() {
    let started = json!({"status": {"startTime": "2026-01-01T00:00:00Z"}});
    let failed = with_condition("Failed", "True", "BackoffLimitExceeded");
    assert_eq!(state("batch/Job", json!({})), "pending: it has not started");
    assert_eq!(state("batch/Job", started.clone()), "ready");
    assert_eq!(
        state_until("batch/Job", "condition=Complete", started),
        "pending: it has no Complete condition"
    );
    assert_eq!(
        state_until("batch/Job", "condition=Complete", failed),
        "failed: Failed is True: BackoffLimitExceeded"
    );
}

#[test]
fn a_pod_fails_in_a_crash_loop_and_waits_for_its_image() {
    let waiting = |reason| {
        let container = json!({"name": "web", "state": {"waiting": {"reason": reason}}});
        state("/Pod", json!({"status": {"containerStatuses": [container]}}))
    };
    assert_eq!(waiting("CrashLoopBackOff"), "failed: container web: CrashLoopBackOff");
    assert_eq!(waiting("ErrImagePull"), "pending: container web: ErrImagePull");
    assert_eq!(state("/Pod", json!({"status": {"phase": "Succeeded"}})), "ready");
}

#[test]
fn a_crd_waits_to_be_established_and_fails_on_a_name_clash() {
    let crd = |live| state("apiextensions.k8s.io/CustomResourceDefinition", live);
    assert_eq!(
        crd(json!({"status": {"conditions": null}})),
        "pending: it has no Established condition"
    );
    assert!(crd(with_condition("Established", "False", "Installing")).starts_with("pending"));
    assert!(crd(with_condition("NamesAccepted", "False", "KindConflict")).starts_with("failed"));
    assert_eq!(crd(with_condition("Established", "True", "")), "ready");
}

#[test]
fn a_custom_resource_is_ready_unless_it_says_otherwise() {
    let widget = |live| state("example.com/Widget", live);
    assert_eq!(widget(json!({})), "ready");
    assert_eq!(
        widget(with_condition("Ready", "False", "NoIssuer")),
        "pending: Ready is False: NoIssuer"
    );
    assert!(widget(with_condition("Reconciling", "True", "")).starts_with("pending"));
    assert!(widget(with_condition("Stalled", "True", "")).starts_with("failed"));
}

#[test]
fn an_object_that_is_being_deleted_does_not_count_as_existing() {
    let going = json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}});
    assert_eq!(state_until("/Secret", "exists", going), "pending: it is being deleted");
}

#[test]
fn a_field_counts_only_when_it_is_not_empty() {
    let with = |value: Value| state_until("/Secret", "field=/data", json!({"data": value}));
    for empty in [json!(null), json!(""), json!([]), json!({})] {
        assert_eq!(with(empty), "pending: /data is empty");
    }
    assert_eq!(with(json!({"key": ""})), "ready");
}
