use super::*;

const WEBHOOK: &str = "
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: jobs}
webhooks: [{clientConfig: {service: {name: trainer, namespace: ops}}}]
";

fn container<'a>(outcome: &'a Outcome, deployment: &str) -> &'a Value {
    &outcome.object("Deployment", deployment)["spec"]["template"]["spec"]["containers"][0]
}

fn with(image: &str, words: &str) -> String {
    OPERATOR.replace("tf_operator:1", image).replace("args: [--config=trainer]", words)
}

#[test]
fn each_namespace_gets_the_operator_and_all_that_it_needs() {
    let outcome = confining(OPERATOR, "a, b").run_twice();
    let kinds = ["ConfigMap", "Deployment", "Role", "RoleBinding", "Service", "ServiceAccount"];
    let mut expected = vec!["Namespace/a".to_owned(), "Namespace/b".to_owned()];
    expected.extend(
        kinds.iter().flat_map(|kind| ["a", "b"].map(|team| format!("{kind}/{team}/trainer"))),
    );
    expected.sort();
    assert_eq!(names(&outcome), expected);
    assert_eq!(container(&outcome, "b/trainer")["args"], yaml("[--config=trainer, --namespace=b]"));
    assert_eq!(
        container(&outcome, "b/trainer")["env"],
        yaml("[{name: KUBEFLOW_NAMESPACE, value: b}]")
    );
    assert_eq!(outcome.logs, []);
}

#[test]
fn the_operators_own_namespace_may_be_one_of_them() {
    let outcome = confining(OPERATOR, "ops, z").run_twice();
    assert_eq!(container(&outcome, "ops/trainer")["args"][1], "--namespace=ops");
    assert_eq!(container(&outcome, "z/trainer")["args"], yaml("[--config=trainer, --namespace=z]"));
    assert!(
        !outcome.names().iter().any(|name| name.starts_with("Cluster") || name == "Namespace/ops")
    );
}

#[test]
fn what_another_workload_uses_stays_behind_too() {
    let outcome = confining(OPERATOR, "a").objects(NEIGHBOUR).run_twice();
    let left = Vec::from_iter(names(&outcome).into_iter().filter(|name| name.contains("/ops/")));
    assert_eq!(left, ["ConfigMap/ops/trainer", "Deployment/ops/ui"]);
}

#[test]
fn the_flag_goes_where_the_others_are_and_replaces_its_namesake() {
    for (image, given, field, expected) in [
        ("pytorch-operator", "command: [/op, -v=1]", "command", "[/op, -v=1, --namespace=a]"),
        (
            "mxnet-operator",
            "args: [-namespace, all, --namespaces]",
            "args",
            "[--namespaces, --namespace=a]",
        ),
        ("training-operator@sha256:0", "tty: false", "args", "[--namespace=a]"),
        ("workflow-controller:v3.5.1", "args: [--namespaced, -v]", "args", "[-v, --namespaced]"),
    ] {
        let outcome = confining(&with(image, given), "a").run_twice();
        assert_eq!(container(&outcome, "trainer")[field], yaml(expected), "{image}");
    }
}

#[test]
fn a_flag_that_a_shell_would_swallow_is_an_error() {
    let script = with("tf_operator", "command: [/bin/sh, -c, exec /op]");
    assert!(confining(&script, "a").error().contains("starts from a shell"));
}

#[test]
fn an_argo_that_has_no_flag_is_told_in_its_config() {
    let outcome =
        confining(&with("workflow-controller:v2.3.0", "args: [--configmap, trainer]"), "a")
            .run_twice();
    assert_eq!(container(&outcome, "trainer")["args"], yaml("[--configmap, trainer]"));
    assert_eq!(outcome.object("ConfigMap", "a/trainer")["data"]["config"], "namespace: a\n");
}

#[test]
fn another_operator_needs_its_flag_or_variable() {
    let test = Test::new(TRANSFORMER).objects(&with("other", "args: []"));
    let named = "operators: [trainer], namespaces: [a]";
    assert!(test.clone().settings(&format!("{{{named}}}")).error().contains("set `flag`"));
    let outcome = test.settings(&format!("{{{named}, flag: --watch, env: WATCH}}")).run_twice();
    assert_eq!(container(&outcome, "trainer")["args"], yaml("[--watch=a]"));
    assert_eq!(container(&outcome, "trainer")["env"], yaml("[{name: WATCH, value: a}]"));
}

#[test]
fn two_teams_own_installations_have_no_object_in_common() {
    let rest = "
{apiVersion: v1, kind: ConfigMap, metadata: {name: parameters, namespace: ops}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: jobs-edit, labels: {aggregate-to-edit: 'true'}}}
";
    let manifests = OPERATOR.replace("[pods]", "[pods, nodes]");
    let [a, b] = ["a", "b"].map(|team| {
        names(
            &confining(&manifests, team)
                .application("roles")
                .objects(rest)
                .objects(WEBHOOK)
                .run_twice(),
        )
    });
    assert!(a.iter().all(|name| !b.contains(name)), "{a:?}");
    assert!(a.contains(&"ClusterRole/jobs-edit-a".into()));

    let whole = confining(&manifests, "a").objects(rest).objects(NEIGHBOUR).run_twice();
    assert!(
        whole
            .find("ClusterRole", "jobs-edit")
            .and(whole.find("ConfigMap", "ops/parameters"))
            .is_some()
    );
}

#[test]
fn a_webhook_calls_the_copy_in_the_namespace_of_the_job() {
    let expected = yaml(
        "[{clientConfig: {service: {name: trainer, namespace: a}}, namespaceSelector: \
         {matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [a]}]}}]",
    );
    for (namespaces, name) in [("a", "jobs"), ("a, b", "jobs-a")] {
        let outcome =
            confining(OPERATOR, namespaces).objects(WEBHOOK).objects(NEIGHBOUR).run_twice();
        assert_eq!(outcome.object("ValidatingWebhookConfiguration", name)["webhooks"], expected);
    }
}

#[test]
fn a_webhook_that_the_copies_would_fight_over_is_dropped() {
    let outcome =
        confining(&with("training-operator", "args: []"), "a, b").objects(WEBHOOK).run_twice();
    assert!(!outcome.names().iter().any(|name| name.contains("Webhook")));
    assert!(outcome.warnings()[0].contains("is dropped"));
}

#[test]
fn settings_that_match_nothing_warn_and_bad_ones_fail() {
    let absent = confining(OPERATOR, "a").settings("{operators: [absent], namespaces: [a]}").run();
    assert_eq!(
        absent.warnings(),
        ["`operators` names absent, but no selected Deployment has that name"]
    );
    assert_eq!(absent.writes, [""; 0]);
    assert!(confining(NEIGHBOUR, "a").run().warnings()[0].starts_with("found no known operator"));
    let again = confining("", "b").values(confining(OPERATOR, "a").run().objects).run();
    assert!(again.warnings()[0].contains("is already confined"));
    assert!(confining(OPERATOR, "").error().starts_with("`namespaces` is empty"));
    assert_eq!(confining(OPERATOR, "Team_A").error(), "`Team_A` is not a name for a namespace");
}

#[test]
fn a_conversion_webhook_that_is_left_behind_is_warned_of() {
    let crd = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: jobs},
        spec: {conversion: {webhook: {clientConfig: {service: {name: trainer, namespace: ops}}}}}}";
    let warnings = |namespaces| confining(OPERATOR, namespaces).objects(crd).run().warnings();
    assert!(warnings("a")[0].contains("its conversion webhook"));
    assert_eq!(warnings("a, ops"), [""; 0]);
}

#[test]
fn an_operator_does_not_take_the_place_of_its_namesake() {
    let namesake = NEIGHBOUR.replace("name: ui, namespace: ops", "name: trainer, namespace: a");
    let error = confining(OPERATOR, "a").objects(&namesake).error();
    assert!(error.contains("would take the place of Deployment/a/trainer"), "{error}");
}
