use super::*;

const TEMPLATE: &str = "template: {metadata: {labels: {app: a}}}";

#[test]
fn a_workload_gets_a_selector_and_its_old_defaults() {
    let unlimited = "progressDeadlineSeconds: 2147483647, revisionHistoryLimit: 2147483647";
    let one_at_a_time = "strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 1}}";
    for (api_version, kind, given, expected) in [
        (
            "extensions/v1beta1",
            "Deployment",
            "rollbackTo: {}",
            &*format!("{unlimited}, {one_at_a_time}"),
        ),
        (
            "extensions/v1beta1",
            "Deployment",
            "strategy: {type: Recreate}",
            &format!("{unlimited}, strategy: {{type: Recreate}}"),
        ),
        ("apps/v1beta1", "Deployment", "", "revisionHistoryLimit: 2"),
        ("apps/v1beta1", "Deployment", "revisionHistoryLimit: 0", "revisionHistoryLimit: 0"),
        ("apps/v1beta1", "StatefulSet", "", "updateStrategy: {type: OnDelete}"),
        (
            "extensions/v1beta1",
            "DaemonSet",
            "templateGeneration: 2",
            "updateStrategy: {type: OnDelete}",
        ),
        ("extensions/v1beta1", "ReplicaSet", "", ""),
    ] {
        let workload = upgraded(api_version, kind, &format!("spec: {{{TEMPLATE}, {given}}}"));
        let spec = format!("{{selector: {{matchLabels: {{app: a}}}}, {TEMPLATE}, {expected}}}");
        assert_eq!(workload["spec"], yaml(&spec), "{api_version} {kind}");
        assert_eq!(workload["metadata"]["labels"], yaml("app: a"));
        assert_eq!(workload["apiVersion"], "apps/v1");
    }
}

#[test]
fn what_cannot_be_derived_is_an_error() {
    assert!(one("apps/v1beta1", "Deployment", "spec: {}").error().contains("has no labels"));
    let request = one("certificates.k8s.io/v1beta1", "CertificateSigningRequest", "spec: {}");
    assert!(request.error().contains("spec.signerName"));
}

#[test]
fn webhooks_keep_their_old_defaults_and_get_distinct_names() {
    let webhooks = "webhooks: [{name: a.example.com}, {name: a.example.com, failurePolicy: Fail, sideEffects: Some}]";
    let test =
        one("admissionregistration.k8s.io/v1beta1", "ValidatingWebhookConfiguration", webhooks);
    let outcome = test.run_twice();
    let old = "matchPolicy: Exact, timeoutSeconds: 30, admissionReviewVersions: [v1beta1]";
    let expected = format!(
        "[{{name: a.example.com, failurePolicy: Ignore, sideEffects: None, {old}}}, \
          {{name: 2.a.example.com, failurePolicy: Fail, sideEffects: NoneOnDryRun, {old}}}]"
    );
    assert_eq!(outcome.objects[0]["webhooks"], yaml(&expected));
    assert_eq!(outcome.warnings().len(), 1);
}

#[test]
fn an_ingress_gets_path_types_and_new_backends() {
    let spec = "
        spec: {backend: {serviceName: a, servicePort: 80}, rules: [{host: bare}, {http: {paths: [
          {path: /b, backend: {serviceName: b, servicePort: web}},
          {pathType: Exact, backend: {resource: {name: c}}}]}}]}";
    let expected = "
        {defaultBackend: {service: {name: a, port: {number: 80}}}, rules: [{host: bare}, {http: {paths: [
          {path: /b, pathType: ImplementationSpecific, backend: {service: {name: b, port: {name: web}}}},
          {pathType: Exact, backend: {resource: {name: c}}}]}}]}";
    assert_eq!(upgraded("extensions/v1beta1", "Ingress", spec)["spec"], yaml(expected));
}

#[test]
fn each_kind_of_metric_gets_a_target() {
    for (old, new) in [
        (
            "resource: {name: cpu, targetAverageUtilization: 80}",
            "resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}",
        ),
        (
            "pods: {metricName: qps, selector: {}, targetAverageValue: 1k}",
            "pods: {metric: {name: qps, selector: {}}, target: {type: AverageValue, averageValue: 1k}}",
        ),
        (
            "object: {metricName: qps, target: {name: web}, targetValue: 0, averageValue: 2}",
            "object: {metric: {name: qps}, describedObject: {name: web}, target: {type: AverageValue, averageValue: 2}}",
        ),
        (
            "external: {metricName: jobs, metricSelector: {}, targetValue: 3}",
            "external: {metric: {name: jobs, selector: {}}, target: {type: Value, value: 3}}",
        ),
    ] {
        let spec = format!("spec: {{metrics: [{{{old}}}]}}");
        let autoscaler = upgraded("autoscaling/v2beta1", "HorizontalPodAutoscaler", &spec);
        assert_eq!(autoscaler["spec"]["metrics"][0], yaml(new));
    }
}

#[test]
fn an_autoscaler_follows_its_workload_to_the_new_api() {
    let spec = "spec: {scaleTargetRef: {apiVersion: extensions/v1beta1, kind: Deployment}}";
    let autoscaler = upgraded("autoscaling/v1", "HorizontalPodAutoscaler", spec);
    assert_eq!(autoscaler["spec"]["scaleTargetRef"]["apiVersion"], "apps/v1");
}

#[test]
fn a_budget_that_selected_no_pod_still_selects_none() {
    let spec = |given| upgraded("policy/v1beta1", "PodDisruptionBudget", given)["spec"].clone();
    assert_eq!(spec("spec: {selector: {matchLabels: {}}}"), yaml("{}"));
    assert_eq!(
        spec("spec: {selector: {matchLabels: {a: b}}}"),
        yaml("selector: {matchLabels: {a: b}}")
    );
}

#[test]
fn renamed_fields_move() {
    let shares = "spec: {limited: {assuredConcurrencyShares: 0}}";
    let level =
        upgraded("flowcontrol.apiserver.k8s.io/v1beta2", "PriorityLevelConfiguration", shares);
    assert_eq!(level["spec"]["limited"], yaml("nominalConcurrencyShares: 30"));

    let endpoints =
        "endpoints: [{topology: {kubernetes.io/hostname: a, topology.kubernetes.io/zone: b}}]";
    let slice = upgraded("discovery.k8s.io/v1beta1", "EndpointSlice", endpoints);
    assert_eq!(slice["endpoints"], yaml("[{nodeName: a, zone: b}]"));
}

#[test]
fn an_event_loses_the_fields_that_v1_refuses() {
    let old = "involvedObject: {name: a}, deprecatedCount: 2, deprecatedSource: {component: c, host: h}, \
               firstTimestamp: '2020-01-01T00:00:00Z', deprecatedLastTimestamp: '2020-01-02T00:00:00Z'";
    let new = "
        {apiVersion: events.k8s.io/v1, kind: Event, metadata: {name: it}, action: a, reason: r,
         regarding: {name: a}, reportingController: c, reportingInstance: h,
         eventTime: '2020-01-01T00:00:00.000000Z',
         series: {count: 2, lastObservedTime: '2020-01-02T00:00:00.000000Z'}}";
    let event = upgraded("events.k8s.io/v1beta1", "Event", &format!("action: a, reason: r, {old}"));
    assert_eq!(event, yaml(new));
    assert!(one("events.k8s.io/v1beta1", "Event", old).error().contains("needs its `action`"));
}

#[test]
fn an_access_review_names_its_groups() {
    let review =
        upgraded("authorization.k8s.io/v1beta1", "SubjectAccessReview", "spec: {group: [a]}");
    assert_eq!(review["spec"], yaml("groups: [a]"));
}
