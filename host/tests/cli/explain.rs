//! `kfx explain`.

use serde_json::json;

use crate::support::Project;

const BASE: &str = "apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  paused: true
  template:
    spec:
      containers:
      - name: web
        image: shop:1
";

const OVERLAY: &str = "resources: [../base]
namePrefix: prod-
patches:
- path: sidecar.yaml
images:
- {name: shop, newTag: '2'}
";

const SIDECAR: &str = "apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  paused: null
  template:
    spec:
      containers:
      - name: logger
        image: logger:1
";

const CONFIG: &str = "apiVersion: kfx/v1
kind: Pipeline
spec:
  sources: [{kustomize: prod}]
  transformers:
  - use: image-override
    with: {mirror: corp.example}
";

fn shop() -> Project {
    Project::new()
        .file("base/kustomization.yaml", "resources: [web.yaml]")
        .file("base/web.yaml", BASE)
        .file("prod/kustomization.yaml", OVERLAY)
        .file("prod/sidecar.yaml", SIDECAR)
        .file("config.yaml", CONFIG)
}

#[test]
fn an_object_shows_who_set_each_field_last() {
    insta::assert_snapshot!(shop().kfx(["explain", "prod", "deployment/web"]), @r"
    exit: 0
    stdout:
    apiVersion: apps/v1                                          # base/web.yaml:1
    kind: Deployment                                             # base/web.yaml:2
    metadata:
      name: prod-web                                             # namePrefix: prod/kustomization.yaml:2
    spec:
      template:
        spec:
          containers:
          - image: logger:1                                      # patches: prod/sidecar.yaml:11
            name: logger                                         # patches: prod/sidecar.yaml:10
          - image: shop:2                                        # images: prod/kustomization.yaml:6
            name: web                                            # base/web.yaml:10
    # spec.paused was removed by patches: prod/sidecar.yaml:1
    ");
}

#[test]
fn a_field_is_followed_though_a_patch_moved_its_container() {
    let field = "spec.template.spec.containers[1].image";
    insta::assert_snapshot!(shop().kfx(["explain", "config.yaml", "Deployment/prod-web", field]), @r"
    exit: 0
    stdout:
    Deployment/prod-web spec.template.spec.containers[1].image
      1. base/web.yaml:11
         shop:1
      2. images: prod/kustomization.yaml:6
         shop:2
      3. image-override: config.yaml:6
         corp.example/docker.io/library/shop:2
    ");
}

#[test]
fn a_removed_field_has_a_history_too() {
    let outcome =
        shop().kfx(["explain", "-f", "prod", "Deployment/web", "spec.paused", "--output", "json"]);
    let history = outcome.success().json()["history"].take();
    assert_eq!(
        history[0],
        json!({"by": "manifest", "at": "base/web.yaml:6", "from": null, "removed": false, "value": true})
    );
    assert_eq!((&history[1]["by"], &history[1]["removed"]), (&json!("patches"), &json!(true)));
}

#[test]
fn a_field_set_by_a_parameter_names_it() {
    let project = Project::new().with_examples();
    let explain = |object, field| {
        project.kfx(["explain", "examples/dex/kfdef.yaml", object, field]).success().stdout
    };
    assert!(explain("ConfigMap/dex-parameters", "data.issuer").contains("parameter dex.issuer"));
    assert!(explain("ConfigMap/dex", "metadata.namespace").contains("kfdef.yaml:4"));
    let config = explain("ConfigMap/dex", "data[config.yaml]");
    assert!(
        config.contains("parameter dex.issuer") && config.contains("parameter dex.log_level"),
        "{config}"
    );
}

#[test]
fn a_secrets_values_are_hidden_but_not_their_changes() {
    let kustomization = "secretGenerator: [{name: key, literals: [a=hunter2]}]
patches: [{target: {kind: Secret}, patch: '- {op: replace, path: /data/a, value: b3RoZXI=}'}]";
    let project = Project::new().file("kustomization.yaml", kustomization);
    let field = project.kfx(["explain", ".", "Secret/key", "data"]).success().stdout;
    assert!(field.contains("(secret 1)") && field.contains("(secret 2)"), "{field}");
    let whole = project.kfx(["explain", ".", "Secret/key", "--output", "json"]).success().stdout;
    assert!(
        ["aHVudGVyMg", "b3RoZXI"]
            .iter()
            .all(|value| !field.contains(value) && !whole.contains(value))
    );
}

#[test]
fn a_near_miss_gets_a_suggestion() {
    let project = shop();
    assert!(
        project
            .kfx(["explain", "prod", "Deployment/prod-wbe"])
            .failure()
            .contains("`Deployment/prod-web`")
    );
    assert!(
        project
            .kfx(["explain", "prod", "Deployment/web", "metadata.nmae"])
            .failure()
            .contains("`metadata.name`")
    );
}

#[test]
fn the_graph_joins_applications() {
    let graph =
        Project::new().with_examples().kfx(["explain", "examples/dex/kfdef.yaml", "--graph"]);
    insta::assert_snapshot!(graph, @r#"
    exit: 0
    stdout:
    flowchart LR
      a0["dex-crds (1)"]
      a1["dex (9)"]
      a0 --> a1
    "#);
}

#[test]
fn a_urls_password_is_hidden_in_any_object() {
    let generator =
        "configMapGenerator: [{name: proxy, literals: ['url=http://me:hunter2@proxy']}]";
    let project = Project::new().file("kustomization.yaml", generator);
    assert!(
        project
            .kfx(["explain", ".", "ConfigMap/proxy"])
            .success()
            .stdout
            .contains("http://***@proxy")
    );
}

#[test]
fn the_copies_that_other_tools_keep_of_a_secret_are_hidden() {
    let secret = "apiVersion: v1
kind: Secret
metadata:
  name: key
  annotations:
    kapp.k14s.io/original: hunter2
    kubectl.kubernetes.io/last-applied-configuration: hunter2
stringdata: {misspelt: hunter2}
";
    let project = Project::new()
        .file("kustomization.yaml", "resources: [secret.yaml]")
        .file("secret.yaml", secret);
    let shown = project.kfx(["explain", ".", "Secret/key"]).success().stdout;
    assert_eq!(shown.matches("(secret 1)").count(), 3, "{shown}");
}

#[test]
fn a_kind_without_a_group_is_the_core_one() {
    let service =
        |version| format!("{{apiVersion: {version}, kind: Service, metadata: {{name: a}}}}");
    let project = Project::new()
        .file("kustomization.yaml", "resources: [a.yaml, b.yaml]")
        .file("a.yaml", service("v1"))
        .file("b.yaml", service("serving.example/v1"));
    for (wanted, file) in [("Service/a", "a.yaml"), ("Service.serving.example/a", "b.yaml")] {
        assert!(project.kfx(["explain", ".", wanted]).success().stdout.contains(file));
    }
}

#[test]
fn a_removal_is_put_down_to_its_own_line_of_a_json_patch() {
    let patch = "- {op: test, path: /spec/paused, value: true}\n- {op: remove, path: /spec/paused}\n\
                 - {op: add, path: /spec/replicas, value: 2}\n";
    let overlay = "resources: [../base]\npatches: [{path: p.yaml, target: {kind: Deployment}}]";
    let project = shop().file("prod/kustomization.yaml", overlay).file("prod/p.yaml", patch);
    let shown = project.kfx(["explain", "prod", "Deployment/web"]).success().stdout;
    assert!(shown.contains("spec.paused was removed by patches: prod/p.yaml:2"), "{shown}");
    assert!(!shown.contains("annotations"), "{shown}");
}
