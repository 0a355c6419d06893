//! What the fields of a kustomization do.

use serde_json::{Value, json};

use crate::support::{Project, find};

const WEB: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  template:
    spec:
      serviceAccountName: web
      containers:
      - name: web
        image: shop:2
        args: [$(HOST), $$(HOST), $(OTHER), $($$]
        env:
        - {name: HOST, value: unset}
        - {name: DB_HOST, value: db}
        envFrom:
        - configMapRef: {name: settings}
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  ports:
  - {name: http, port: 80}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: web
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: web
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects:
- {kind: ServiceAccount, name: web}
";

/// An overlay with `fields` on a base that has [`WEB`] and generates `settings`.
fn overlay(fields: &str) -> Project {
    let base = "resources: [web.yaml]\nconfigMapGenerator:\n- {name: settings, literals: [k=v]}\n";
    Project::new()
        .file("base/web.yaml", WEB)
        .file("base/kustomization.yaml", base)
        .file("kustomization.yaml", format!("resources: [base]\n{fields}"))
}

fn of_kind<'a>(objects: &'a [Value], kind: &str) -> &'a Value {
    objects.iter().find(|object| object["kind"] == kind).unwrap()
}

fn container(objects: &[Value]) -> &Value {
    &of_kind(objects, "Deployment")["spec"]["template"]["spec"]["containers"][0]
}

fn env_names(objects: &[Value]) -> Vec<&str> {
    let env = container(objects)["env"].as_array().unwrap();
    env.iter().map(|item| item["name"].as_str().unwrap()).collect()
}

/// An entry of `patches` for the Deployment's container.
fn container_patch(fields: &str) -> String {
    let spec = format!("{{template: {{spec: {{containers: [{{name: web, {fields}}}]}}}}}}");
    format!(
        "patches:\n- patch: '{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: web}}, spec: {spec}}}'\n"
    )
}

#[test]
fn objects_are_sorted_by_kind_unless_the_order_is_fifo() {
    let kinds = |fields| -> Vec<Value> {
        overlay(fields).build(["."]).iter().map(|o| o["kind"].clone()).collect()
    };
    assert_eq!(
        kinds(""),
        ["ServiceAccount", "ClusterRoleBinding", "ConfigMap", "Service", "Deployment"]
    );
    assert_eq!(
        kinds("sortOptions: {order: fifo}"),
        ["Deployment", "Service", "ServiceAccount", "ClusterRoleBinding", "ConfigMap"]
    );
}

#[test]
fn references_follow_a_prefix_a_hash_and_a_namespace() {
    let objects = overlay("namePrefix: dev-\nnamespace: shop").build(["."]);
    find(&objects, "ConfigMap", "dev-settings-bdg947hgcc");
    assert_eq!(
        container(&objects)["envFrom"][0]["configMapRef"]["name"],
        "dev-settings-bdg947hgcc"
    );
    let binding = find(&objects, "ClusterRoleBinding", "dev-web");
    assert_eq!(
        binding["subjects"],
        json!([{"kind": "ServiceAccount", "name": "dev-web", "namespace": "shop"}])
    );
    assert_eq!(
        (&binding["roleRef"]["name"], &binding["metadata"]["namespace"]),
        (&json!("view"), &Value::Null)
    );
}

#[test]
fn a_role_binding_follows_an_account_of_another_namespace_only_if_that_names_it() {
    let subject_after = |metadata: &str| {
        let objects = format!(
            "{{apiVersion: v1, kind: ServiceAccount, metadata: {metadata}}}\n--- \
             {{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, \
             metadata: {{name: b, namespace: shop}}, \
             subjects: [{{kind: ServiceAccount, name: a, namespace: default}}]}}"
        );
        let project = Project::new()
            .file("in.yaml", objects)
            .file("kustomization.yaml", "resources: [in.yaml]\nnamePrefix: dev-");
        of_kind(&project.build(["."]), "RoleBinding")["subjects"][0]["name"].clone()
    };
    assert_eq!(subject_after("{name: a, namespace: default}"), "dev-a");
    assert_eq!(subject_after("{name: a}"), "a");
}

#[test]
fn two_overlays_of_one_base_each_refer_to_their_own_objects() {
    let project = overlay("")
        .file("a/kustomization.yaml", "resources: [../base]\nnamePrefix: a-")
        .file("b/kustomization.yaml", "resources: [../base]\nnamePrefix: b-")
        .file("kustomization.yaml", "resources: [a, b]");
    let objects = project.build(["."]);
    for name in ["a-web", "b-web"] {
        assert_eq!(
            find(&objects, "Deployment", name)["spec"]["template"]["spec"]["serviceAccountName"],
            name
        );
    }
}

#[test]
fn a_generator_merges_into_the_base_and_changes_its_hash() {
    let fields =
        "configMapGenerator:\n- {name: settings, behavior: merge, envs: [a.env], files: [x=note]}";
    let objects =
        overlay(fields).file("a.env", "# note\nk=1.10\n").file("note", "hi\n").build(["."]);
    let settings = of_kind(&objects, "ConfigMap");
    assert_eq!(settings["data"], json!({"k": "1.10", "x": "hi\n"}));
    assert_ne!(settings["metadata"]["name"], "settings-bdg947hgcc");
    assert_eq!(
        container(&objects)["envFrom"][0]["configMapRef"]["name"],
        settings["metadata"]["name"]
    );
}

#[test]
fn files_as_windows_saves_them_give_the_same_bytes() {
    let build = |save: fn(&str) -> String| {
        let kustomization =
            "resources:\n- web app.yaml\nsecretGenerator:\n- name: s\n  envs: [s.env]\n";
        let project = Project::new()
            .file("kustomization.yml", save(kustomization))
            .file("web app.yaml", save(WEB))
            .file("s.env", save("a=é\n\nb=2\n"));
        project.kfx(["build", "."]).success().stdout
    };
    assert_eq!(
        build(|text| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"))),
        build(str::to_owned)
    );
}

#[test]
fn labels_reach_selectors_only_when_asked() {
    let objects =
        overlay("labels:\n- pairs: {a: '1'}\n- {pairs: {b: '2'}, includeSelectors: true}")
            .build(["."]);
    let service = of_kind(&objects, "Service");
    assert_eq!(service["metadata"]["labels"], json!({"a": "1", "b": "2"}));
    assert_eq!(service["spec"]["selector"], json!({"b": "2"}));
}

#[test]
fn a_merge_patch_puts_its_items_first_in_dialect_5_and_in_place_in_dialect_3() {
    let project = overlay(&container_patch("env: [{name: DB_HOST, value: new}]"));
    assert_eq!(env_names(&project.build(["."])), ["DB_HOST", "HOST"]);
    assert_eq!(env_names(&project.build([".", "--kustomize-version=3"])), ["HOST", "DB_HOST"]);
}

#[test]
fn a_merge_patch_deletes_items_fields_and_objects() {
    let fields = container_patch("args: null, env: [{name: HOST, $patch: delete}]")
        + "- patch: '{apiVersion: v1, kind: Service, metadata: {name: web}, $patch: delete}'";
    let objects = overlay(&fields).build(["."]);
    assert_eq!((env_names(&objects), container(&objects).get("args")), (vec!["DB_HOST"], None));
    assert!(objects.iter().all(|object| object["kind"] != "Service"));
}

#[test]
fn a_json_patch_runs_its_operations_in_order() {
    let fields = "\
patches:
- target: {kind: Serv.ce}
  patch: |
    - {op: copy, from: /spec/ports/0, path: /spec/ports/-}
    - {op: replace, path: /spec/ports/-1/port, value: 443}
    - {op: move, from: /spec/ports/1/name, path: /metadata/annotations/a~1b}
    - {op: test, path: /spec/ports/0/port, value: 80}
";
    let objects = overlay(fields).build(["."]);
    let service = of_kind(&objects, "Service");
    assert_eq!(service["spec"]["ports"], json!([{"name": "http", "port": 80}, {"port": 443}]));
    assert_eq!(service["metadata"]["annotations"], json!({"a/b": "http"}));
}

#[test]
fn a_component_changes_what_its_parent_has_gathered() {
    let component = "kind: Component\nreplicas: [{name: web, count: 3}]\nimages: [{name: shop, digest: 'sha256:ab'}]";
    let objects = overlay("components: [ha]").file("ha/kustomization.yaml", component).build(["."]);
    assert_eq!(of_kind(&objects, "Deployment")["spec"]["replicas"], 3);
    assert_eq!(container(&objects)["image"], "shop@sha256:ab");
}

#[test]
fn a_var_takes_the_final_name() {
    let fields = "nameSuffix: -v2\nvars:\n- {name: HOST, objref: {apiVersion: v1, kind: Service, name: web}}";
    assert_eq!(
        container(&overlay(fields).build(["."]))["args"],
        json!(["web-v2", "$(HOST)", "$(OTHER)", "$($"])
    );
}

#[test]
fn a_replacement_keeps_the_type_of_its_target() {
    let fields = "\
replacements:
- source: {kind: Service, fieldPath: spec.ports.0.port}
  targets:
  - select: {kind: Deployment}
    fieldPaths: [spec.template.spec.containers.*.image]
    options: {delimiter: ':', index: 1}
  - select: {kind: Deployment}
    fieldPaths:
    - spec.template.spec.containers.0.env.1.value
    - spec.template.spec.containers.0.ports.[name=http].containerPort
    options: {create: true}
";
    let objects = overlay(fields).build(["."]);
    let container = container(&objects);
    assert_eq!(
        (&container["image"], &container["env"][1]["value"]),
        (&json!("shop:80"), &json!("80"))
    );
    assert_eq!(container["ports"], json!([{"name": "http", "containerPort": 80}]));
}

#[test]
fn configurations_and_openapi_teach_the_build_a_custom_kind() {
    let schema = "\
definitions:
  Shop:
    x-kubernetes-group-version-kind: [{group: example.com, version: v1, kind: Shop}]
    properties:
      tills: {x-kubernetes-patch-strategy: merge, x-kubernetes-patch-merge-key: id}
";
    let shop = |fields| {
        format!("{{apiVersion: example.com/v1, kind: Shop, metadata: {{name: s}}, {fields}}}")
    };
    let fields = "resources: [base, shop.yaml]\nconfigurations: [c.yaml]\nopenapi: {path: s.yaml}\npatches: [{path: p.yaml}]";
    let project = overlay("")
        .file("kustomization.yaml", fields)
        .file("shop.yaml", shop("config: settings, tills: [{id: 1}]"))
        .file("p.yaml", shop("tills: [{id: 2}]"))
        .file(
            "c.yaml",
            "nameReference:\n- {kind: ConfigMap, fieldSpecs: [{kind: Shop, path: config}]}",
        )
        .file("s.yaml", schema);
    let objects = project.build(["."]);
    let shop = of_kind(&objects, "Shop");
    assert_eq!(
        (&shop["config"], &shop["tills"]),
        (&json!("settings-bdg947hgcc"), &json!([{"id": 2}, {"id": 1}]))
    );
}

#[test]
fn a_built_in_plugin_uses_only_its_own_field_specs_and_leaves_its_name() {
    let fields =
        "buildMetadata: [originAnnotations, transformerAnnotations]\ntransformers: [t.yaml]";
    let plugin = "{apiVersion: builtin, kind: SuffixTransformer, metadata: {name: t}, suffix: -x, \
                  fieldSpecs: [{kind: Service, path: metadata/name}]}";
    let objects = overlay(fields).file("t.yaml", plugin).build(["."]);
    find(&objects, "Deployment", "web");
    let changes = "- configuredIn: t.yaml\n  configuredBy:\n    apiVersion: builtin\n    kind: SuffixTransformer\n    name: t\n";
    assert_eq!(
        find(&objects, "Service", "web-x")["metadata"]["annotations"],
        json!({"config.kubernetes.io/origin": "path: base/web.yaml\n", "alpha.config.kubernetes.io/transformations": changes})
    );
}

#[test]
fn a_patch_keeps_every_item_of_a_list_whose_merge_key_repeats() {
    let twins = "[{name: a, containerPort: 1}, {name: b, containerPort: 1}]";
    let web = WEB.replace("image: shop:2", &format!("ports: {twins}")).replace("DB_HOST", "HOST");
    let build = |patch| overlay(&container_patch(patch)).file("base/web.yaml", &web).build(["."]);
    assert_eq!(env_names(&build("image: other")), ["HOST", "HOST"]);
    assert_eq!(
        container(&build("ports: [{containerPort: 2}, {name: b, containerPort: 1, hostPort: 9}]"))
            ["ports"],
        json!([{"containerPort": 2}, {"name": "b", "containerPort": 1, "hostPort": 9}, {"name": "a", "containerPort": 1}])
    );
}

#[test]
fn a_patch_item_without_its_key_does_not_empty_the_list() {
    let project = overlay(&container_patch("env: [{value: db, $patch: delete}]"));
    assert_eq!(env_names(&project.build(["."])), ["HOST", "DB_HOST"]);
    assert!(project.kfx(["build", "."]).stderr.contains("this item has no `name`"));
}

#[test]
fn a_null_label_in_a_patch_deletes_the_label() {
    let fields = "patches:\n- target: {kind: Service}\n  patch: '{kind: Any, metadata: {name: any, labels: {a: null}}}'";
    let web = WEB.replace(
        "  name: web\nspec:\n  ports",
        "  name: web\n  labels: {a: b, c: d}\nspec:\n  ports",
    );
    let objects = overlay(fields).file("base/web.yaml", web).build(["."]);
    assert_eq!(of_kind(&objects, "Service")["metadata"]["labels"], json!({"c": "d"}));
}

#[test]
fn a_tag_suffix_is_added_once() {
    let objects = overlay("images: [{name: shop, tagSuffix: -debug}]").build(["."]);
    assert_eq!(container(&objects)["image"], "shop:2-debug");
}

#[test]
fn a_replacement_selects_by_a_literal_name_and_prefers_an_equal_item() {
    let fields = "\
replacements:
- sourceValue: new
  targets:
  - select: {kind: Deployment, name: $(team)}
    fieldPaths: ['spec.template.spec.containers.0.env.[name=HOST].value']
";
    let objects =
        overlay(fields).file("base/web.yaml", WEB.replacen("web", "$(team)", 1)).build(["."]);
    assert_eq!(
        container(&objects)["env"],
        json!([{"name": "HOST", "value": "new"}, {"name": "DB_HOST", "value": "db"}])
    );
}

#[test]
fn any_target_that_matches_nothing_draws_a_warning() {
    for fields in [
        "patches: [{target: {name: wbe}, patch: '{kind: A, metadata: {name: a}}'}]",
        "patches: [{target: {name: wbe}, patch: '[{op: remove, path: /spec}]'}]",
        "patchesJson6902: [{target: {name: wbe}, patch: '[{op: remove, path: /spec}]'}]",
        "replacements: [{sourceValue: a, targets: [{select: {name: wbe}}]}]",
    ] {
        let stderr = overlay(fields).kfx(["build", "."]).success().stderr;
        assert_eq!(
            stderr.trim_end(),
            "warning: kustomization.yaml:2: the target {name: wbe} matches no object"
        );
    }
}

#[test]
fn what_kustomize_ignores_in_a_patch_draws_a_warning() {
    let unpatched = overlay("").kfx(["build", "."]).stdout;
    for fields in [
        "$patch: replace, spec: {}",
        "spec: {ports: [{port: 80, $patch: replace}]}",
        "spec: {ports: [{port: 80, protocol: TCP, name: new}]}",
    ] {
        let patch = format!("{{apiVersion: v1, kind: Service, metadata: {{name: web}}, {fields}}}");
        let outcome = overlay(&format!("patches: [{{patch: '{patch}'}}]")).kfx(["build", "."]);
        assert!(
            outcome.stdout == unpatched && outcome.stderr.contains("does nothing"),
            "{outcome}"
        );
    }
}

#[test]
fn a_value_added_to_a_path_leaves_the_path_clean() {
    let plugin = "{apiVersion: builtin, kind: ValueAddTransformer, metadata: {name: add}, value: v,
      targets: [{selector: {kind: X}, fieldPath: p, filePathPosition: 1}]}";
    let project = Project::new()
        .file("kustomization.yaml", "{resources: [x.yaml], transformers: [add.yaml]}")
        .file("x.yaml", "{apiVersion: v1, kind: X, metadata: {name: x}, p: ./apps/base}")
        .file("add.yaml", plugin);
    assert_eq!(project.build(["."])[0]["p"], "v/apps/base");
}

#[test]
fn a_generator_merges_over_a_null_as_over_an_empty_string() {
    let project = Project::new()
        .file("in.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {k: null}}")
        .file(
            "kustomization.yaml",
            "resources: [in.yaml]\nconfigMapGenerator: [{name: a, behavior: merge}]",
        );
    assert_eq!(project.build(["."])[0]["data"], json!({"k": ""}));
}

#[test]
fn values_survive_every_kind_of_edit() {
    let values = json!([9_007_199_254_740_993_u64, u64::MAX, 1.5, "on", "0644", "1e3", "a\n b\n"]);
    let fields = format!(
        "patches:
- {{target: {{kind: Service}}, patch: '{{kind: Service, metadata: {{name: web}}, merged: {values}}}'}}
- {{target: {{kind: Service}}, patch: '[{{op: copy, from: /merged, path: /copied}}]'}}
replacements:
- source: {{kind: Service, fieldPath: copied}}
  targets: [{{select: {{kind: Service}}, fieldPaths: [replaced], options: {{create: true}}}}]"
    );
    assert_eq!(of_kind(&overlay(&fields).build(["."]), "Service")["replaced"], values);
}

#[test]
fn any_local_config_value_but_false_drops_the_object() {
    let marked = |(number, value)| {
        let annotations = format!("{{config.kubernetes.io/local-config: {value}}}");
        format!(
            "--- {{apiVersion: v1, kind: Pod, metadata: {{name: p{number}, annotations: {annotations}}}}}\n"
        )
    };
    let pods: String = ["'false'", "'true'", "null"].into_iter().enumerate().map(marked).collect();
    let project =
        Project::new().file("pods.yaml", pods).file("kustomization.yaml", "resources: [pods.yaml]");
    let names: Vec<_> =
        project.build(["."]).iter().map(|pod| pod["metadata"]["name"].clone()).collect();
    assert_eq!(names, ["p0"]);
}
