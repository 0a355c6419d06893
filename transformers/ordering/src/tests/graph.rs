use super::*;

const RBAC: &str = "rbac.authorization.k8s.io/v1";

fn binding(name: &str, account: &str) -> Value {
    let body = format!(
        "roleRef: {{kind: Role, name: reader}}, subjects: [{{kind: ServiceAccount, name: {account}}}]"
    );
    object(RBAC, "RoleBinding", name, &body)
}

#[test]
fn an_object_waits_for_its_namespace_and_for_the_crd_of_its_own_group() {
    let outcome = order([
        object("knative.dev/v1", "Certificate", "a/theirs", ""),
        certificate("a/ours", "tls"),
        crd("cert-manager.io", "Certificate", "certificates", "Namespaced"),
        core("Namespace", "a"),
    ]);
    assert_eq!(
        needs(&outcome, "Certificate/a/ours"),
        ["CustomResourceDefinition/certificates.cert-manager.io ready", "Namespace/a exists"]
    );
    assert_eq!(needs(&outcome, "Certificate/a/theirs"), ["Namespace/a exists"]);
}

#[test]
fn a_workload_waits_for_what_its_pods_name_in_its_own_namespace() {
    let pod = "serviceAccountName: web, priorityClassName: high, imagePullSecrets: [{name: pull}],
        volumes: [{persistentVolumeClaim: {claimName: data}}, {secret: {secretName: elsewhere}},
            {projected: {sources: [{configMap: {name: files}}]}}],
        initContainers: [{envFrom: [{secretRef: {name: keys}}],
            env: [{valueFrom: {configMapKeyRef: {name: flags, optional: true}}}]}]";
    let outcome = order([
        deployment("a/web", &pod.replace('\n', "")),
        object("scheduling.k8s.io/v1", "PriorityClass", "high", ""),
        core("ConfigMap", "a/files"),
        core("ConfigMap", "a/flags"),
        core("ConfigMap", "a/unused"),
        core("LimitRange", "a/limits"),
        core("PersistentVolumeClaim", "a/data"),
        core("Secret", "a/keys"),
        core("Secret", "a/pull"),
        core("Secret", "b/elsewhere"),
        core("ServiceAccount", "a/web"),
    ]);
    assert_eq!(
        needs(&outcome, "Deployment/a/web"),
        [
            "ConfigMap/a/files exists",
            "ConfigMap/a/flags exists",
            "LimitRange/a/limits exists",
            "PersistentVolumeClaim/a/data exists",
            "PriorityClass/high exists",
            "Secret/a/keys exists",
            "Secret/a/pull exists",
            "ServiceAccount/a/web exists",
        ]
    );
}

#[test]
fn cron_jobs_pods_and_custom_resources_are_workloads_too() {
    let template = "{spec: {containers: [{envFrom: [{secretRef: {name: keys}}]}]}}";
    let outcome = order([
        object("batch/v1", "CronJob", "a/x", "").with("/spec/jobTemplate/spec/template", template),
        object("kubeflow.org/v1", "Notebook", "a/x", "").with("/spec/template", template),
        core("Pod", "a/x").with("/spec", "containers: [{envFrom: [{secretRef: {name: keys}}]}]"),
        core("Secret", "a/keys"),
    ]);
    for workload in ["CronJob/a/x", "Notebook/a/x", "Pod/a/x"] {
        assert_eq!(needs(&outcome, workload), ["Secret/a/keys exists"]);
    }
}

#[test]
fn a_workload_waits_for_the_rights_of_its_account() {
    let outcome = order([
        deployment("a/web", ""),
        binding("a/ours", "default"),
        binding("a/another-account", "robot"),
        binding("b/another-namespace", "default"),
        object(RBAC, "Role", "a/reader", ""),
    ]);
    assert_eq!(needs(&outcome, "Deployment/a/web"), ["RoleBinding/a/ours exists"]);
    assert_eq!(needs(&outcome, "RoleBinding/a/ours"), ["Role/a/reader exists"]);
}

#[test]
fn an_object_with_no_namespace_is_found_by_one_that_gives_the_default() {
    let outcome = order([
        deployment("web", "serviceAccountName: web"),
        core("ServiceAccount", "web"),
        binding("home/web", "web"),
    ]);
    assert_eq!(
        needs(&outcome, "Deployment/web"),
        ["RoleBinding/home/web exists", "ServiceAccount/web exists"]
    );
}

#[test]
fn a_secret_outside_the_list_is_awaited_only_if_required_and_a_certificate_makes_it() {
    let volumes = "volumes: [{secret: {secretName: tls}}, {secret: {secretName: unknown}}, \
                   {secret: {secretName: acme, optional: true}}]";
    let outcome = order([
        deployment("a/web", volumes),
        certificate("a/web", "tls"),
        certificate("a/public", "acme"),
        object("cert-manager.io/v1", "Issuer", "a/issuer", ""),
        deployment("certs/cert-manager-controller", ""),
    ]);
    assert_eq!(
        needs(&outcome, "Deployment/a/web"),
        ["Certificate/a/web exists", "Secret/a/tls exists"]
    );
    assert_eq!(
        needs(&outcome, "Certificate/a/web"),
        ["Deployment/certs/cert-manager-controller exists", "Issuer/a/issuer exists"]
    );
}

#[test]
fn an_object_in_a_profile_waits_for_the_namespace_to_be_made() {
    let outcome =
        order([core("Secret", "ada/pull"), object("kubeflow.org/v1", "Profile", "ada", "")]);
    assert_eq!(needs(&outcome, "Secret/ada/pull"), ["Namespace/ada exists", "Profile/ada exists"]);
}

#[test]
fn a_service_draws_a_node_port_only_after_those_that_ask_for_one() {
    let exposed = |name, ports| {
        object("v1", "Service", name, &format!("spec: {{type: NodePort, ports: [{ports}]}}"))
    };
    let outcome = order([
        exposed("a/draws", "{port: 80}"),
        exposed("a/both", "{port: 80}, {port: 81, nodePort: 31000}"),
        exposed("a/asks", "{port: 80, nodePort: 32000}"),
        service("a/inside"),
    ]);
    assert_eq!(
        needs(&outcome, "Service/a/draws"),
        ["Service/a/asks exists", "Service/a/both exists"]
    );
    assert_eq!(needs(&outcome, "Service/a/both"), ["Service/a/asks exists"]);
    assert_eq!(needs(&outcome, "Service/a/inside"), [""; 0]);
}

#[test]
fn an_object_of_an_aggregated_api_waits_until_that_is_available() {
    let api = "spec: {service: {namespace: a, name: api}}";
    let outcome = order([
        object("example.com/v1", "Widget", "a/w", ""),
        object("apiregistration.k8s.io/v1", "APIService", "v1.example.com", api),
        service("a/api"),
        deployment("a/api", ""),
    ]);
    assert_eq!(
        needs(&outcome, "APIService/v1.example.com"),
        ["Deployment/a/api exists", "Service/a/api exists"]
    );
    assert_eq!(
        needs(&outcome, "Widget/a/w"),
        [
            "APIService/v1.example.com condition=Available",
            "Deployment/a/api ready",
            "Service/a/api exists"
        ]
    );
}

#[test]
fn only_objects_that_need_converting_wait_for_a_conversion_webhook() {
    let client = "{service: {namespace: a, name: convert}, caBundle: Q0E=}";
    let definition = crd("example.com", "Widget", "widgets", "Namespaced")
        .with("/spec/versions", "[{name: v1, storage: false}, {name: v2, storage: true}]")
        .with("/spec/conversion/webhook/clientConfig", client);
    let outcome = order([
        definition,
        object("example.com/v1", "Widget", "a/old", ""),
        object("example.com/v2", "Widget", "a/new", ""),
        service("a/convert"),
        deployment("a/convert", ""),
    ]);
    let established = "CustomResourceDefinition/widgets.example.com ready";
    assert!(needs(&outcome, "CustomResourceDefinition/widgets.example.com").is_empty());
    assert_eq!(needs(&outcome, "Widget/a/new"), [established]);
    assert_eq!(
        needs(&outcome, "Widget/a/old"),
        [established, "Deployment/a/convert ready", "Service/a/convert exists"]
    );
}

#[test]
fn the_annotation_names_objects_in_the_list_and_outside_it() {
    let outcome = order([
        core("ConfigMap", "a/last").after("apps/namespaces/a/Deployment/db,\n /Namespace/theirs,"),
        deployment("a/db", ""),
    ]);
    assert_eq!(
        needs(&outcome, "ConfigMap/a/last"),
        ["Deployment/a/db ready", "Namespace/theirs ready"]
    );
}

#[test]
fn a_malformed_annotation_is_an_error() {
    for entry in ["db", "Deployment/db", "apps/v1/Deployment/db", "apps/Deployment/"] {
        let error = test([core("ConfigMap", "a/x").after(entry)]).error();
        assert!(error.starts_with(&format!("ConfigMap/a/x: cannot read `{entry}`")), "{error}");
    }
}

#[test]
fn a_true_cycle_is_shown_as_a_chain_without_those_that_merely_wait_on_it() {
    let error = test([
        core("Namespace", "bystander").after("/namespaces/a/ConfigMap/settings"),
        core("ConfigMap", "a/settings").after("apps/namespaces/a/Deployment/web"),
        deployment("a/web", "volumes: [{configMap: {name: settings}}]"),
    ]);
    assert_eq!(
        error.error(),
        "these objects wait for each other: \
         ConfigMap/a/settings -> Deployment/a/web -> ConfigMap/a/settings\n\
         hint: check the config.kubernetes.io/depends-on of ConfigMap/a/settings"
    );
}

#[test]
fn the_annotation_overrides_what_a_pod_can_start_without() {
    let outcome = order([
        core("ConfigMap", "a/settings").after("apps/namespaces/a/Deployment/web"),
        deployment("a/web", "volumes: [{configMap: {name: settings, optional: true}}]"),
    ]);
    assert_eq!(outcome.names(), ["Deployment/a/web", "ConfigMap/a/settings"]);
}

#[test]
fn a_read_only_object_is_awaited_but_neither_moved_nor_held() {
    let outcome = test([
        deployment("a/web", "volumes: [{secret: {secretName: keys}}]"),
        core("Namespace", "a"),
    ])
    .read_only("{apiVersion: v1, kind: Secret, metadata: {name: keys, namespace: a}}")
    .run();
    assert_eq!(outcome.names(), ["Namespace/a", "Deployment/a/web", "Secret/a/keys"]);
    assert_eq!(needs(&outcome, "Deployment/a/web"), ["Namespace/a exists", "Secret/a/keys exists"]);
    assert!(needs(&outcome, "Secret/a/keys").is_empty());
}
