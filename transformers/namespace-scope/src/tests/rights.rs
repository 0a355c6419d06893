use super::*;

const RULE: &str = r#"{apiGroups: [""], resources: [pods], verbs: [get]}"#;

fn with_rule(rule: &str) -> Test {
    confining(&OPERATOR.replace(RULE, rule), "a")
}

fn role_binding(namespace: &str) -> String {
    format!(
        "{{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {{name: lock, namespace: {namespace}}}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{name: trainer, namespace: {namespace}}}
roleRef: {{kind: Role, name: lock}}
subjects: [{{kind: ServiceAccount, name: trainer, namespace: ops}}]"
    )
}

#[test]
fn rules_on_cluster_wide_resources_are_kept_apart_and_reported() {
    let crd = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, \
               metadata: {name: queues.example.com}, spec: {scope: Cluster}}";
    let rules =
        "{apiGroups: ['', example.com], resources: [pods, nodes/proxy, queues], verbs: [get]}
  - {nonResourceURLs: [/metrics], verbs: [get]}";
    let outcome = with_rule(rules).objects(crd).run_twice();
    assert_eq!(
        outcome.object("Role", "a/trainer")["rules"],
        yaml("[{apiGroups: ['', example.com], resources: [pods], verbs: [get]}]")
    );
    assert_eq!(
        outcome.object("ClusterRole", "trainer-a")["rules"],
        yaml(
            "[{apiGroups: [''], resources: [nodes/proxy], verbs: [get]}, \
              {apiGroups: [example.com], resources: [queues], verbs: [get]}, \
              {nonResourceURLs: [/metrics], verbs: [get]}]"
        )
    );
    let binding = outcome.object("ClusterRoleBinding", "trainer-a");
    assert_eq!(binding["roleRef"]["name"], "trainer-a");
    assert_eq!(binding["subjects"], yaml("[{kind: ServiceAccount, name: trainer, namespace: a}]"));
    assert!(outcome.warnings()[0].contains("cluster-wide rights on /metrics, nodes/proxy, queues"));
}

#[test]
fn a_wildcard_is_never_granted_across_namespaces() {
    for groups in ["'*'", "''", "storage.k8s.io"] {
        let outcome =
            with_rule(&format!("{{apiGroups: [{groups}], resources: ['*'], verbs: ['*']}}"))
                .run_twice();
        assert!(!outcome.names().iter().any(|name| name.starts_with("Cluster")), "{groups}");
        assert!(outcome.warnings()[0].contains("that a `*` in ClusterRole/trainer stood for"));
    }
}

#[test]
fn a_role_that_is_not_in_the_list_is_bound_in_the_namespace() {
    let admin =
        OPERATOR.replace("kind: ClusterRole, name: trainer", "kind: ClusterRole, name: admin");
    let outcome = confining(&admin, "a").run_twice();
    let role = &outcome.object("RoleBinding", "a/trainer")["roleRef"];
    assert_eq!([&role["kind"], &role["name"]], ["ClusterRole", "admin"]);
    assert_eq!(outcome.find("ClusterRoleBinding", "trainer"), None);
}

#[test]
fn other_subjects_keep_their_rights() {
    let shared = OPERATOR.replace("subjects: [", "subjects: [{kind: User, name: trainer}, ");
    let outcome = confining(&shared, "a").run_twice();
    assert_eq!(
        outcome.object("ClusterRoleBinding", "trainer")["subjects"],
        yaml("[{kind: User, name: trainer}]")
    );
    assert!(outcome.find("ClusterRole", "trainer").is_some());
    assert_eq!(outcome.object("RoleBinding", "a/trainer")["subjects"].as_array().unwrap().len(), 1);
}

#[test]
fn an_account_that_others_run_as_keeps_its_rights() {
    let neighbour = NEIGHBOUR.replace("Name: ui", "Name: trainer");
    let moved = confining(OPERATOR, "a").objects(&neighbour).run_twice();
    assert!(
        moved
            .find("ClusterRoleBinding", "trainer")
            .and(moved.find("ServiceAccount", "ops/trainer"))
            .is_some()
    );
    assert_eq!(moved.logs, []);

    let in_place = confining(OPERATOR, "ops").objects(&neighbour).run_twice();
    assert!(in_place.warnings()[0].contains("keeps its cluster-wide rights"));
}

#[test]
fn a_role_moves_along_even_if_its_binding_shares_a_name() {
    let outcome = confining(OPERATOR, "a").objects(&role_binding("ops")).run_twice();
    assert_eq!(outcome.object("RoleBinding", "a/trainer")["roleRef"]["name"], "lock");
    assert_eq!(outcome.object("RoleBinding", "a/trainer-scoped")["roleRef"]["name"], "trainer");
    assert!(outcome.find("Role", "a/lock").is_some());
    assert!(!outcome.names().iter().any(|name| name.contains("/ops/")));
}

#[test]
fn a_teams_own_role_of_the_same_name_is_not_granted() {
    let own = "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: lock, namespace: a},
                rules: [{apiGroups: [''], resources: [secrets], verbs: [get]}]}";
    let outcome = confining(OPERATOR, "a").objects(&role_binding("ops")).objects(own).run_twice();
    assert_eq!(outcome.object("RoleBinding", "a/trainer")["roleRef"]["name"], "lock-scoped");
    assert_eq!(outcome.object("Role", "a/lock-scoped").get("rules"), None);
}

#[test]
fn on_any_rights_twice_is_once_and_pods_are_never_granted_cluster_wide() {
    for seed in 0..200 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut some = |words: [&str; 4]| {
            let count = rng.usize(1..4);
            rng.choose_multiple(words, count).join(", ")
        };
        let groups = some(["''", "'*'", "apps", "storage.k8s.io"]);
        let resources = some(["pods", "'*'", "nodes", "storageclasses"]);
        let namespaces = some(["a", "b", "ops", "kube-system"]);
        let rule = format!("{{apiGroups: [{groups}], resources: [{resources}], verbs: [get]}}");
        let outcome = confining(&OPERATOR.replace(RULE, &rule), &namespaces)
            .objects(&role_binding(rng.choice(["ops", "a", "kube-system"]).unwrap()))
            .objects(rng.choice(["", NEIGHBOUR]).unwrap())
            .run_twice();
        for role in outcome.objects.iter().filter(|object| object["kind"] == "ClusterRole") {
            let rules = role["rules"].to_string();
            assert!(!rules.contains("pods") && !rules.contains('*'), "seed {seed}: {rules}");
        }
    }
}

#[test]
fn rights_in_a_third_namespace_are_kept_and_reported() {
    let outcome = confining(OPERATOR, "a").objects(&role_binding("kube-system")).run_twice();
    assert_eq!(
        outcome.object("RoleBinding", "kube-system/trainer-a")["subjects"][0]["namespace"],
        "a"
    );
    assert!(outcome.find("Role", "kube-system/lock").is_some());
    assert!(outcome.warnings()[0].contains("RoleBinding/kube-system/trainer"));
}

#[test]
fn operators_that_share_an_account_gain_no_rights_in_each_others_namespaces() {
    let operator = |name: &str| {
        format!(
            "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: {name}}},
              spec: {{template: {{spec: {{serviceAccountName: op, containers: [{{name: op}}]}}}}}}}}"
        )
    };
    let rights = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: op}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: op},
 rules: [{apiGroups: [''], resources: [secrets], verbs: [get]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: op},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: op},
 subjects: [{kind: ServiceAccount, name: op, namespace: default}]}";
    let outcome = Test::new(TRANSFORMER)
        .objects(&[operator("one"), operator("two"), rights.to_owned()].join("\n---\n"))
        .settings("{operators: [one, two], namespaces: [ta, tb], env: WATCH}")
        .run();
    let bindings = Vec::from_iter(outcome.objects.iter().filter(|o| o["kind"] == "RoleBinding"));
    assert_eq!(bindings.len(), 2);
    for binding in bindings {
        assert_eq!(binding["subjects"][0]["namespace"], binding["metadata"]["namespace"]);
    }
}
