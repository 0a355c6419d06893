//! The summary, and the diffs after it.

use serde_json::json;

use super::{WEB, diff, json, pair};
use crate::support::Project;

fn role(name: &str, rules: &str) -> String {
    format!(
        "---\n{{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {{name: {name}}}, rules: [{rules}]}}\n"
    )
}

fn binding(role: &str, account: &str) -> String {
    format!(
        "---\n{{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {{name: {role}}}, \
         roleRef: {{kind: ClusterRole, name: {role}}}, subjects: [{{kind: ServiceAccount, name: {account}}}]}}\n"
    )
}

#[test]
fn a_diff_opens_with_what_a_reviewer_must_not_miss() {
    let claim = "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}\n";
    let account = "---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: old}}\n";
    let reader = |verbs| {
        role("reader", &format!("{{apiGroups: [''], resources: [secrets], verbs: [{verbs}]}}"))
    };
    let old = [WEB, claim, account, &reader("get"), &binding("reader", "web")].concat();
    let new = WEB.replace("web:1", "web:2") + &reader("get, list") + &binding("reader", "web");
    insta::assert_snapshot!(diff(&pair(&old, &new, ""), &[]), @r"
    exit: 1
    stdout:
    shop against old.yaml: 2 configured, 1 unchanged, 2 deleted

    Applications (1)
      app  2 configured, 2 deleted

    Images (1)
      example.org/web:1 -> 2

    Restarts (1)
      Deployment/shop/web

    Rights gained (1)
      ServiceAccount/shop/web: list secrets in namespace shop

    Deleted (1)
      ServiceAccount/shop/old

    Dropped but holds data, so a run keeps it unless given --delete-data (1)
      PersistentVolumeClaim/shop/data

    --- base/ClusterRole/reader
    +++ config/ClusterRole/reader
    @@ -9,3 +9,4 @@ rules.verbs
       - secrets
       verbs:
       - get
    +  - list
    --- base/Deployment/shop/web
    +++ config/Deployment/shop/web
    @@ -19,5 +19,5 @@ spec.template.spec.containers
             envFrom:
             - configMapRef:
                 name: settings
    -        image: example.org/web:1
    +        image: example.org/web:2
             name: web
    --- base/ServiceAccount/shop/old
    +++ config/ServiceAccount/shop/old
    @@ -1,5 +0,0 @@
    -apiVersion: v1
    -kind: ServiceAccount
    -metadata:
    -  name: old
    -  namespace: shop
    --- base/PersistentVolumeClaim/shop/data
    +++ config/PersistentVolumeClaim/shop/data
    @@ -1,5 +0,0 @@
    -apiVersion: v1
    -kind: PersistentVolumeClaim
    -metadata:
    -  name: data
    -  namespace: shop
    ");
}

#[test]
fn equal_configs_give_nothing_and_exit_with_0() {
    let spelt_otherwise = WEB.replace("{name: web}", "{name: web, namespace: shop, labels: null}");
    assert_eq!(diff(&pair(WEB, &spelt_otherwise, ""), &[]).to_string(), "exit: 0\n");
}

#[test]
fn only_a_changed_template_restarts_pods() {
    let restarts = |new: String| {
        json(&pair(WEB, &new, ""))["highlights"]["restarts"].as_array().unwrap().len()
    };
    let changed = || WEB.replace("port=80", "port=81");
    assert_eq!(restarts(changed()), 1);
    assert_eq!(restarts(WEB.replace("replicas: 1", "replicas: 2")), 0);
    assert_eq!(restarts(changed().replace("replicas: 1", "paused: true")), 0);
}

#[test]
fn rights_are_followed_through_bindings_and_wildcards() {
    let gains = |old: &[String], new: &[String]| {
        json(&pair(&old.concat(), &new.concat(), ""))["highlights"]["rights"].take()
    };
    let (pods, all) = (
        "{apiGroups: [''], resources: [pods], verbs: [get]}",
        "{apiGroups: [''], resources: ['*'], verbs: ['*']}",
    );
    let old = [role("a", all), binding("a", "web")];
    assert_eq!(gains(&old, &[role("b", pods), binding("b", "web")]), json!([]));
    assert_eq!(
        gains(&old, &[role("a", all), binding("a", "web"), binding("cluster-admin", "ci")]),
        json!([{"holder": "ServiceAccount/shop/ci", "rights": ["all that is allowed by ClusterRole/cluster-admin in namespace shop"]}])
    );

    let whole = role("whole", "")
        .replace("rules: []", "aggregationRule: {clusterRoleSelectors: [matchLabels: {part: a}]}");
    let part = role("part", pods).replace("{name: part}", "{name: part, labels: {part: a}}");
    assert_eq!(
        gains(std::slice::from_ref(&whole), &[whole.clone(), part]),
        json!([{"holder": "ClusterRole/whole", "rights": ["get pods"]}])
    );
}

#[test]
fn a_renamed_generated_map_is_one_change_and_its_files_are_compared_by_field() {
    let project = Project::new();
    for (side, level, ttl) in [("old", "info", 60), ("new", "debug", 90)] {
        let generator = "configMapGenerator: [{name: settings, files: [app.yaml, cache.json]}]";
        project.write(
            &format!("{side}/kustomization.yaml"),
            format!("resources: [web.yaml]\n{generator}"),
        );
        project.write(&format!("{side}/web.yaml"), WEB);
        project.write(&format!("{side}/app.yaml"), format!("name: shop\nlog:\n  level: {level}\n"));
        project.write(&format!("{side}/cache.json"), format!(r#"{{"size":1,"ttl":{ttl}}}"#));
    }
    let diff = |flag| project.kfx(["diff", "new", "--base", "old", flag]);
    insta::assert_snapshot!(diff("--output=text").stdout, @r"
    new against old: 2 configured

    Applications (2)
      (namespace default)  1 configured
      web.yaml             1 configured

    Restarts (1)
      Deployment/default/web

    --- base/ConfigMap/default/settings-887m8fdcmb
    +++ config/ConfigMap/default/settings-g58m6kdttb
    @@ -4,5 +4,5 @@ metadata
       cache.json: (compared by field below)
     kind: ConfigMap
     metadata:
    -  name: settings-887m8fdcmb
    +  name: settings-g58m6kdttb
       namespace: default
    @@ data[app.yaml].log.level @@
    -info
    +debug
    @@ data[cache.json].ttl @@
    -60
    +90
    --- base/Deployment/default/web
    +++ config/Deployment/default/web
    @@ -18,6 +18,6 @@ spec.template.spec.containers.envFrom.configMapRef
             - --port=80
             envFrom:
             - configMapRef:
    -            name: settings-887m8fdcmb
    +            name: settings-g58m6kdttb
             image: example.org/web:1
             name: web
    ");
    let map = diff("--output=json").json()["objects"][0].take();
    assert!(map["renamedFrom"].as_str().unwrap().starts_with("settings-"));
    let level = json!({"field": "data[app.yaml].log.level", "before": "info", "after": "debug"});
    assert!(map["fields"].as_array().unwrap().contains(&level), "{map}");
    assert!(diff("--full").stdout.contains(r#"+  cache.json: '{"size":1,"ttl":90}'"#));
}

#[test]
fn an_embedded_file_of_which_only_a_comment_changes_is_compared_as_text() {
    let map = |comment| {
        format!(
            "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: {{f: \"# {comment}\\na: 1\\n\"}}}}"
        )
    };
    let text = diff(&pair(&map("old"), &map("new"), ""), &[]).stdout;
    assert!(text.contains("-    # old\n+    # new\n"), "{text}");
}

#[test]
fn a_crds_schema_is_folded_unless_asked_for() {
    let crd = |fields| {
        format!(
            "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: a.b.c}}, spec: {{versions: \
             [{{name: v1, schema: {{openAPIV3Schema: {{properties: {{spec: {{properties: {{{fields}}}}}}}}}}}}}]}}}}"
        )
    };
    let project =
        pair(&crd("size: {type: string}, gone: {}"), &crd("size: {type: integer}, fresh: {}"), "");
    let folded = diff(&project, &[]).stdout;
    let words = Vec::from_iter(folded.split_whitespace().filter(|word| *word != "+")).join(" ");
    assert!(
        words.contains("1 field added, 1 field changed, 1 field removed (spec.gone)"),
        "{folded}"
    );
    assert!(
        !folded.contains("integer") && diff(&project, &["--full"]).stdout.contains("type: integer")
    );
}

#[test]
fn a_generated_certificate_is_no_difference() {
    let project = Project::new().with_examples();
    let config = "examples/dex/config.yaml";
    assert!(project.kfx(["build", config]).stdout.contains("tls.key"));
    assert_eq!(project.kfx(["diff", config, "--base", config]).to_string(), "exit: 0\n");
}

#[test]
fn a_long_summary_is_cut_and_says_by_how_much() {
    let many = |tag| {
        String::from_iter((0..300).map(|n| {
            WEB.replace("web:1", &format!("w{n}:{tag}"))
                .replace("{name: web}", &format!("{{name: w{n}}}"))
                + "---\n"
        }))
    };
    let project = pair(&many(1), &many(2), "");
    let summary = diff(&project, &["--stat"]).stdout;
    assert!(summary.lines().count() <= 120 && summary.contains("Images (300)"), "{summary}");
    let shown = summary.matches(":1 -> 2").count();
    assert!(summary.contains(&format!("… and {} more", 300 - shown)), "{summary}");
    assert_eq!(diff(&project, &["--stat", "--full"]).stdout.matches(":1 -> 2").count(), 300);
}
