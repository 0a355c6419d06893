use super::*;

const CA_BUNDLE: &str = "/webhooks/0/clientConfig/caBundle";
const GUARD: &str = "MutatingWebhookConfiguration/guard";
const GUARD_ANSWERS: [&str; 3] = [
    "Deployment/system/guard ready",
    "MutatingWebhookConfiguration/guard exists",
    "Service/system/guard exists",
];

fn guard(resource: &str) -> Value {
    webhook("guard", "system/guard", resource)
}

/// Orders `objects` with a backend for [`guard`].
fn order_guarded(objects: impl IntoIterator<Item = Value>) -> Outcome {
    order(objects.into_iter().chain([service("system/guard"), deployment("system/guard", "")]))
}

fn is_held(configuration: Value, object: Value, others: &[Value]) -> bool {
    let name = Ref::of(&object).to_string();
    let outcome = order_guarded([configuration, object].into_iter().chain(others.to_vec()));
    needs(&outcome, &name).contains(&GUARD_ANSWERS[0].into())
}

#[test]
fn an_object_waits_until_its_webhook_answers_and_the_webhook_waits_for_nothing() {
    let outcome =
        order_guarded([core("ConfigMap", "a/x"), core("Secret", "a/x"), guard("/configmaps")]);
    assert_eq!(needs(&outcome, "ConfigMap/a/x"), GUARD_ANSWERS);
    for free in ["Secret/a/x", GUARD, "Deployment/system/guard"] {
        assert!(needs(&outcome, free).is_empty(), "{free}");
    }
}

#[test]
fn rules_match_as_the_api_server_has_them() {
    let policy = || object("networking.k8s.io/v1", "NetworkPolicy", "a/x", "");
    let holds = |key: &str, value| {
        let configuration = guard("networking.k8s.io/networkpolicies");
        is_held(configuration.with(&format!("/webhooks/0/rules/0/{key}"), value), policy(), &[])
    };
    for (key, matching, other) in [
        ("apiGroups", "['*']", "['']"),
        ("operations", "[UPDATE]", "[DELETE]"),
        ("resources", "['*/*']", "['*/status']"),
        ("resources", "[networkpolicies/*]", "[ingresses]"),
        ("scope", "Namespaced", "Cluster"),
    ] {
        assert!(holds(key, matching) && !holds(key, other), "{key}");
    }
    let definition = crd("example.com", "Index", "indices", "Namespaced");
    let index = object("example.com/v1", "Index", "a/x", "");
    assert!(is_held(guard("example.com/indices"), index, &[definition]));
}

#[test]
fn selectors_see_the_labels_of_the_namespace_and_of_the_pods() {
    let injector = guard("/pods")
        .with("/webhooks/0/namespaceSelector/matchLabels", "istio-injection: enabled")
        .with(
            "/webhooks/0/objectSelector/matchExpressions",
            "[{key: app, operator: NotIn, values: [opted-out]}]",
        );
    let namespaces = [
        core("Namespace", "mesh").with("/metadata/labels", "istio-injection: enabled"),
        core("Namespace", "plain"),
        object("kubeflow.org/v1", "Profile", "ada", ""),
    ];
    let holds = |name| is_held(injector.clone(), deployment(name, ""), &namespaces);
    assert!(holds("mesh/web") && holds("ada/web"));
    assert!(!holds("mesh/opted-out") && !holds("plain/web") && !holds("unlisted/web"));
}

#[test]
fn a_ca_bundle_is_awaited_when_someone_is_sure_to_fill_it_in() {
    let awaits = |configuration| {
        let outcome = order_guarded([core("ConfigMap", "a/x"), configuration]);
        needs(&outcome, "ConfigMap/a/x").contains(&format!("{GUARD} field={CA_BUNDLE}"))
    };
    let blank = || guard("/configmaps").with(CA_BUNDLE, "Cg==");
    let lenient = || blank().with("/webhooks/0/failurePolicy", "Ignore");
    assert!(awaits(blank()));
    assert!(awaits(lenient().annotated("cert-manager.io/inject-ca-from", "system/tls")));
    assert!(!awaits(lenient()));
    assert!(!awaits(blank().with("/webhooks/0/clientConfig", "url: https://guard.example")));
}

#[test]
fn waiting_for_a_ca_bundle_implies_waiting_for_its_configuration() {
    let outcome = order([core("ConfigMap", "a/x"), guard("/configmaps").with(CA_BUNDLE, "''")]);
    assert_eq!(needs(&outcome, "ConfigMap/a/x"), [format!("{GUARD} field={CA_BUNDLE}")]);
}

#[test]
fn what_a_backend_needs_goes_before_its_webhook_is_registered() {
    let outcome = order([
        guard("/configmaps"),
        service("system/guard"),
        deployment("system/guard", "volumes: [{configMap: {name: own}}]"),
        core("ConfigMap", "system/own"),
        core("ConfigMap", "system/other"),
    ]);
    assert_eq!(needs(&outcome, GUARD), ["ConfigMap/system/own exists"]);
    assert_eq!(needs(&outcome, "ConfigMap/system/other"), GUARD_ANSWERS);
}

#[test]
fn a_webhook_that_would_refuse_its_own_pods_is_registered_once_they_run() {
    assert_eq!(needs(&order_guarded([guard("/pods")]), GUARD), ["Deployment/system/guard ready"]);
}

#[test]
fn a_webhook_that_sees_everything_holds_up_neither_its_neighbours_nor_crds() {
    let definition = crd("example.com", "Rule", "rules", "Cluster");
    assert!(!is_held(guard("*/*"), definition, &[]));
    assert!(!is_held(guard("*/*"), core("Secret", "system/read-by-api"), &[]));
    assert!(is_held(guard("*/*"), core("Secret", "a/x"), &[]));
}

#[test]
fn an_injector_that_needs_a_certificate_does_not_hold_up_cert_manager() {
    let outcome = order([
        guard("/pods"),
        service("system/guard"),
        deployment("system/guard", "volumes: [{secret: {secretName: tls}}]"),
        certificate("system/guard", "tls"),
        webhook("validator", "certs/validator", "cert-manager.io/*"),
        service("certs/validator"),
        deployment("certs/validator", ""),
        deployment("certs/cert-manager-controller", ""),
    ]);
    assert!(needs(&outcome, "Deployment/certs/cert-manager-controller").is_empty());
    assert!(needs(&outcome, "Deployment/certs/validator").is_empty());
    assert!(
        needs(&outcome, "Certificate/system/guard")
            .contains(&"Deployment/certs/validator ready".into())
    );
}

#[test]
fn a_webhook_called_through_an_aggregated_api_waits_for_that_api() {
    let path = "/apis/webhook.example.com/v1/mutations";
    let api = "spec: {service: {namespace: system, name: guard}}";
    let outcome = order_guarded([
        webhook("guard", "default/kubernetes", "/configmaps")
            .with("/webhooks/0/clientConfig/service/path", path),
        object("apiregistration.k8s.io/v1", "APIService", "v1.webhook.example.com", api),
        core("ConfigMap", "a/x"),
    ]);
    let needs = needs(&outcome, "ConfigMap/a/x");
    assert_eq!(needs[0], "APIService/v1.webhook.example.com condition=Available");
    assert_eq!(needs[1..], GUARD_ANSWERS);
}

#[test]
fn knative_gets_its_config_maps_first_and_fills_in_its_own_rules() {
    let config = webhook("config.webhook.serving.knative.dev", "system/guard", "/configmaps");
    assert!(!is_held(config, core("ConfigMap", "system/config-logging"), &[]));
    let defaulting = webhook("webhook.serving.knative.dev", "system/guard", "/none")
        .with("/webhooks/0/rules", "[]");
    assert!(is_held(defaulting, object("serving.knative.dev/v1", "Service", "a/x", ""), &[]));
}

#[test]
fn a_pod_with_an_istio_sidecar_waits_for_the_node_agent() {
    let outcome = order_guarded([
        webhook("namespace.sidecar-injector.istio.io", "system/guard", "/pods"),
        object("apps/v1", "DaemonSet", "kube-system/istio-cni-node", ""),
        deployment("a/web", ""),
    ]);
    assert_eq!(
        needs(&outcome, "Deployment/a/web")[0],
        "DaemonSet/kube-system/istio-cni-node ready"
    );
}
