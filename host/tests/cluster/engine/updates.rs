//! After a change to the config, an object is what `kubectl apply` makes of it from nothing.

use serde_json::{Value, json};

use super::manifests::*;
use super::site::{Site, assert_says, summary};

/// What `kubectl apply` would store for `manifest` in an empty namespace.
fn fresh(site: &Site, manifest: &str) -> Value {
    let apply = "apply --namespace=default --dry-run=server --output=json --filename=-";
    let manifest = manifest.replace("$SITE", site.name);
    site.plane.kubectl_with_input(apply.split(' '), &manifest).unwrap().parse().unwrap()
}

/// Without what differs between any two objects.
fn content(mut object: Value) -> Value {
    let fields = object.as_object_mut().unwrap();
    fields.retain(|key, _| key != "metadata" && key != "status");
    if let Some(spec) = fields.get_mut("spec").and_then(Value::as_object_mut) {
        spec.retain(|key, _| !key.starts_with("clusterIP"));
    }
    object
}

/// `diff` foresees a change, a run makes `object` as if it were new, and nothing is then left to do.
#[track_caller]
pub fn assert_converges(site: &Site, object: &str, manifest: &str) {
    assert_eq!(site.kfx("diff").exit, 1, "{manifest}");
    site.run();
    assert_eq!(content(site.get(object)), content(fresh(site, manifest)), "{manifest}");
    site.assert_settled();
}

#[track_caller]
fn assert_each_converges(site: &Site, object: &str, manifests: &[String]) {
    for manifest in manifests {
        site.want(&[manifest]);
        assert_converges(site, object, manifest);
    }
}

pub fn outdated_defaults_go(site: &Site) {
    let deployments = [
        web("", "serviceAccountName: admin, volumes: [{name: v}]", "strategy: {}"),
        web("", "volumes: [{name: v, secret: {secretName: s}}]", "strategy: {type: Recreate}"),
        web("", "serviceAccount: old", "").replace("web:1", "web:latest"),
        web("", "", "strategy: {type: Recreate, rollingUpdate: null}"),
    ];
    assert_each_converges(site, "deployment/web", &deployments);

    let policy = |rules| {
        format!(
            "{{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {{name: p}}, spec: {{podSelector: {{}}, {rules}}}}}"
        )
    };
    site.kfx("delete").success();
    assert_each_converges(site, "networkpolicy/p", &["", "egress: [{}]", ""].map(policy));

    site.kfx("delete").success();
    let services = ["ipFamilyPolicy: PreferDualStack", ""];
    let services = services.map(|policy| service("web", &format!("ports: [port: 80], {policy}")));
    assert_each_converges(site, "service/web", &services);

    // The server gives a partition only to a strategy that has no type.
    site.kfx("delete").success();
    let sets = ["serviceName: a", "serviceName: a, updateStrategy: {type: RollingUpdate}"];
    let sets = sets.map(|spec| web("", "", spec).replace("Deployment", "StatefulSet"));
    assert_each_converges(site, "statefulset/web", &sets);
}

#[test]
#[ignore = "needs an API server"]
fn what_the_server_filled_in_goes_with_the_setting_that_it_came_from() {
    outdated_defaults_go(&Site::new("defaults", &[]));
}

#[test]
#[ignore = "needs an API server"]
fn a_null_is_unset_and_an_empty_map_stays_one() {
    let site = Site::new("nulls", &[]);
    let deployments = [
        web("resources: {limits: {cpu: 1, memory: null}}", "securityContext: {runAsUser: 1}", ""),
        web("resources: {limits: {cpu: null}}, securityContext: {}", "nodeSelector: {a: null}", ""),
    ];
    assert_each_converges(&site, "deployment/web", &deployments);
    site.kfx("delete").success();
    assert_each_converges(&site, "secret/login", &["a: x, b: z", "a: x, b: null"].map(secret));

    let crd = crd_with(&[("v1", "tags: {type: object, additionalProperties: {type: string}}")]);
    site.kfx("delete").success();
    for spec in ["tags: {a: b}", "tags: {}", "tags: {a: c}", "tags: {a: null}", ""] {
        site.want(&[&crd, &widget_with("v1", spec)]);
        assert_converges(&site, &format!("{WIDGETS}/w"), &widget_with("v1", spec));
    }
    let fields =
        "backup: {type: object, properties: {days: {type: integer}}}, size: {type: integer}";
    for spec in ["size: 1, backup: {days: 1}", "size: 1, backup: {}"] {
        site.want(&[&crd_with(&[("v1", fields)]), &widget_with("v1", spec)]);
        assert_converges(&site, &format!("{WIDGETS}/w"), &widget_with("v1", spec));
    }
}

#[test]
#[ignore = "needs an API server"]
fn items_with_one_key_are_merged_and_mean_what_they_did() {
    let container = "
        env: [{name: A, value: one}, {name: B, value: '$(A) $$(A)'}, {name: A, value: two},
              {name: P, valueFrom: {fieldRef: {fieldPath: status.podIP}}}, {name: P, value: '$(P):80'}],
        ports: [{name: http, containerPort: 80}, {containerPort: 80, protocol: UDP},
                {name: metrics, containerPort: 80, protocol: TCP}],
        livenessProbe: {httpGet: {port: http}}";
    let pod = "imagePullSecrets: [{name: s}, {}, null, {name: s}],
        hostAliases: [{ip: 192.0.2.1, hostnames: [a]}, {ip: 192.0.2.1, hostnames: [b]}]";
    let front = service("web", "selector: {app: web}, ports: [{port: 8, targetPort: http}]");
    let site = Site::new("repeats", &[&web(container, pod, ""), &front]);
    let said = site.kfx("run --wait none").success().stderr;
    assert_says(&said, &["objects.yaml:2: Deployment/repeats/web lists the variable A", "80/TCP"]);

    let pod = site.get("deployment/web")["spec"]["template"]["spec"].take();
    let container = &pod["containers"][0];
    let variables = container["env"].as_array().unwrap().iter();
    let variables = Value::from_iter(variables.map(|var| json!([var["name"], var["value"]])));
    assert_eq!(
        variables,
        json!([["B", "one $$(A)"], ["A", "two"], ["P_3", null], ["P", "$(P_3):80"]])
    );
    assert_eq!(container["ports"].as_array().unwrap().len(), 2);
    assert_eq!(container["livenessProbe"]["httpGet"]["port"], 80);
    assert_eq!(site.get("service/web")["spec"]["ports"][0]["targetPort"], 80);
    assert_eq!(pod["imagePullSecrets"], json!([{"name": "s"}]));
    assert_eq!(pod["hostAliases"], json!([{"ip": "192.0.2.1", "hostnames": ["a", "b"]}]));
    site.assert_settled();
}

#[test]
#[ignore = "needs an API server"]
fn a_custom_resource_follows_its_versions_and_its_crds_defaults() {
    const A: &str = "a: {type: string}, b: {type: string}";
    let with_default = |value| format!("{A}, policy: {{type: string, default: {value}}}");
    let site = Site::new("versions", &[]);
    let changes = [
        (with_default("deny"), "v1beta1", "a: x, b: x"),
        (with_default("deny"), "v1", "a: z"),
        (with_default("allow"), "v1", "a: z"),
        (format!("{A}, policy: {{type: string}}"), "v1", "a: z"),
    ];
    for (properties, version, spec) in changes {
        let widget = widget_with(version, spec);
        site.want(&[&crd_with(&[("v1beta1", A), ("v1", &properties)]), &widget]);
        assert_converges(&site, &format!("widgets.{version}.$SITE.example.com/w"), &widget);
    }
}

#[test]
#[ignore = "needs an API server"]
fn diff_and_run_agree_when_only_the_api_version_changes() {
    let crd = crd_with(&[("v1", "a: {type: string}"), ("v2", "a: {type: string}")]);
    let site = Site::new("relabelled", &[&crd, &widget_with("v1", "a: x")]);
    site.run();
    site.want(&[&crd, &widget_with("v2", "a: x")]);
    assert_says(&site.kfx("diff").success().stderr, &["2 unchanged"]);
    assert_eq!(site.run(), "2 unchanged");
    site.assert_settled();
}

#[test]
#[ignore = "needs an API server"]
fn a_field_that_a_crd_dropped_fails_each_run_and_comes_back_with_it() {
    let [old, interim] =
        ["a", "b"].map(|key| crd_with(&[("v1", &format!("{key}: {{type: string}}"))]));
    let widget = widget_with("v1", "a: x");
    let site = Site::new("interim", &[&old, &widget]);
    site.run();
    site.want(&[&interim, &widget]);
    for _ in 0..2 {
        assert_says(&site.kfx("run --no-check").stderr, &[".spec.a: field not declared"]);
    }
    site.kubectl(&format!(
        r#"patch {WIDGETS}/w --subresource=status --type=merge --patch={{"status":{{"x":1}}}}"#
    ));
    site.want(&[&old, &widget]);
    assert_converges(&site, &format!("{WIDGETS}/w"), &widget);
}

#[test]
#[ignore = "needs an API server"]
fn the_hint_for_a_dropped_stored_version_works() {
    let site = Site::new("stored", &[&crd_with(&[("v1", "")]), &widget_with("v1", "")]);
    site.run();
    let last = [crd_with(&[("v2", "")]), widget_with("v2", "")].join("\n---\n");
    site.want(&[&last]);
    let outcome = site.kfx("run --output json");
    assert_says(&outcome.stderr, &["drops the version v1", "with v2 as its storage version"]);

    site.want(&[&crd_with(&[("v1", ""), ("v2", "")]), &widget_with("v2", "")]);
    site.run();
    let hint = outcome.json()["objects"][0]["hint"].take();
    let commands = hint.as_str().unwrap().lines().filter(|line| line.starts_with("kubectl"));
    let kubectl = site.plane.kubectl_command().unwrap();
    let mut shell = std::process::Command::new("sh");
    shell.envs(kubectl.get_envs().filter_map(|(key, value)| Some((key, value?))));
    let script = Vec::from_iter(commands).join("\n").replace("kubectl", r#""$0""#);
    testbed::stdout_of(shell.args(["-ec", &script]).arg(kubectl.get_program())).unwrap();
    site.want(&[&last]);
    assert_eq!(summary(&site.kfx("run").success()), "1 configured, 1 unchanged");
}

#[test]
#[ignore = "needs an API server"]
fn a_jobs_defaults_do_not_outlive_their_settings() {
    let job = |metadata: &str, spec: &str| {
        format!(
            "{{apiVersion: batch/v1, kind: Job, metadata: {{name: j, {metadata}}}, spec: {{template: \
             {{spec: {{restartPolicy: Never, containers: [{{name: c, image: j}}]}}}}, {spec}}}}}"
        )
    };
    let site = Site::new("jobs", &[&job("", "")]);
    site.run();
    let metadata = "labels: {team: a}, annotations: {note: null}";
    site.want(&[&job(metadata, "")]);
    site.run();
    let live = site.get("job/j")["metadata"].take();
    assert_eq!(
        (&live["labels"], &live["annotations"]["note"]),
        (&json!({"team": "a"}), &json!(""))
    );

    site.want(&[&job(metadata, "parallelism: 2")]);
    assert_says(&site.kfx("run --wait none").stderr, &["spec.completions", "--recreate"]);
    site.kfx("run --wait none --recreate").success();
    assert!(site.get("job/j")["spec"]["completions"].is_null());
}

#[test]
#[ignore = "needs an API server"]
fn an_account_follows_the_config_by_either_of_its_fields() {
    let site = Site::new("accounts", &[]);
    let accounts = [
        "serviceAccountName: a",
        "serviceAccountName: ''",
        "serviceAccount: a",
        "serviceAccount: b",
    ];
    assert_each_converges(&site, "deployment/web", &accounts.map(|pod| web("", pod, "")));
    site.kubectl("set serviceaccount deployment/web admin");
    assert_converges(&site, "deployment/web", &web("", "serviceAccount: b", ""));

    let job = |account| {
        format!(
            "{{apiVersion: batch/v1, kind: Job, metadata: {{name: j}}, spec: {{template: {{spec: \
             {{restartPolicy: Never, containers: [{{name: a, image: a}}], {account}}}}}}}}}"
        )
    };
    site.kfx("delete").success();
    site.want(&[&job("serviceAccountName: admin")]);
    site.run();
    site.want(&[&job("")]);
    assert_says(&site.kfx("run --wait none").stderr, &["spec.template", "--recreate"]);
    site.kfx("run --wait none --recreate").success();
    assert_eq!(site.get("job/j")["spec"]["template"]["spec"].get("serviceAccountName"), None);
}

#[test]
#[ignore = "needs an API server"]
fn an_empty_protocol_is_tcp_and_an_alias_can_become_a_service() {
    let site = Site::new("protocols", &[]);
    let specs = [
        "ports: [{port: 80, protocol: ''}]",
        "type: ExternalName, externalName: a.example",
        "ports: [port: 80]",
    ];
    assert_each_converges(&site, "service/web", &specs.map(|spec| service("web", spec)));
    site.kfx("delete").success();
    let deployment = web("ports: [{containerPort: 80, protocol: ''}]", "", "");
    assert_each_converges(&site, "deployment/web", &[deployment]);
}

#[test]
#[ignore = "needs an API server"]
fn an_autoscaler_that_goes_back_to_v1_loses_what_v1_cannot_say() {
    let more = "maxReplicas: 9, behavior: {scaleDown: {stabilizationWindowSeconds: 5}}, metrics: [{type: Resource, \
                resource: {name: memory, target: {type: Utilization, averageUtilization: 50}}}]";
    let v2 = AUTOSCALER.replace("autoscaling/v1", "autoscaling/v2").replace("maxReplicas: 9", more);
    let site = Site::new("autoscaler", &[&v2]);
    site.run();
    site.want(&[AUTOSCALER]);
    site.run();
    let spec = site.get("hpa/web")["spec"].to_string();
    assert!(!spec.contains("memory") && !spec.contains("behavior"), "{spec}");
    site.assert_settled();
}

#[test]
#[ignore = "needs an API server"]
fn a_job_may_drop_what_only_states_a_default() {
    let job = |spec: &str, pod: &str| {
        format!(
            "{{apiVersion: batch/v1, kind: Job, metadata: {{name: j}}, spec: {{template: {{spec: \
             {{restartPolicy: Never, containers: [{{name: a, image: a}}]}}, {pod}}}, {spec}}}}}"
        )
    };
    let site = Site::new("stated", &[&job("completions: 1", "metadata: {labels: {}}")]);
    site.run();
    site.want(&[&job("", "")]);
    assert_eq!(site.run(), "1 unchanged");
    site.assert_settled();
}

#[test]
#[ignore = "needs an API server"]
fn a_service_that_no_cluster_would_create_is_refused_as_an_update_too() {
    let spec = "externalTrafficPolicy: Cluster, ports: [port: 80]";
    let site = Site::new("untyped", &[&service("web", &format!("type: NodePort, {spec}"))]);
    site.run();
    site.want(&[&service("web", spec)]);
    assert_says(&site.kfx("run").stderr, &["spec.externalTrafficPolicy"]);
    assert_eq!(site.get("service/web")["spec"]["type"], "NodePort");
}
