use kfx_sdk::prelude::*;
use kfx_sdk::testing::yaml;

use crate::test_of;

fn object(kind: &str, spec: &str) -> String {
    let (api_version, kind) = kind.split_once(' ').unwrap();
    format!("{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: a}}, spec: {spec}}}")
}

#[test]
fn finds_pods_and_containers_by_their_shape() {
    let test = test_of!(|items| for object in items {
        let mut draft = object.edit();
        items.report("counts", [draft.pods().len(), draft.containers().len()]);
    });
    let pod = "{containers: [name: a], initContainers: [name: b]}";
    let cases = [
        ("v1 Pod", pod.into(), [1, 2]),
        (
            "batch/v1 CronJob",
            format!("{{jobTemplate: {{spec: {{template: {{spec: {pod}}}}}}}}}"),
            [1, 2],
        ),
        (
            "x.io/v1 TFJob",
            format!("{{ps: {{template: {{spec: {pod}}}}}, worker: {{template: {{spec: {pod}}}}}}}"),
            [2, 4],
        ),
        ("x.io/v1 Runtime", format!("{{containers: [name: a], workerSpec: {pod}}}"), [2, 3]),
        (
            "x.io/v1 Workflow",
            "{templates: [container: {image: a}, script: {image: b}]}".into(),
            [0, 2],
        ),
        (
            "x.io/v1 Policy",
            "{pattern: {containers: [name: '*']}, container: {name: a}}".into(),
            [0, 0],
        ),
        ("sparkoperator.k8s.io/v1 SparkApplication", format!("{{driver: {pod}}}"), [1, 2]),
        ("networking.k8s.io/v1 Ingress", pod.into(), [0, 0]),
        ("v1 ConfigMap", pod.into(), [0, 0]),
    ];
    for (kind, spec, counts) in cases {
        let outcome = test.clone().objects(&object(kind, &spec)).run();
        assert_eq!(outcome.reports[0].1, json!(counts), "{kind}");
        assert_eq!(outcome.writes, [""; 0]);
    }
}

#[test]
fn a_pod_spec_inside_another_is_a_pod_of_its_own() {
    let test = test_of!(|items| for object in items {
        for mut pod in object.edit().pods() {
            let names: String = pod.containers().iter().map(Container::name).collect();
            pod.add_pull_secret(&names);
        }
    });
    let runtime =
        object("x.io/v1 Runtime", "{containers: [name: a], worker: {containers: [name: b]}}");
    let expected = "{containers: [name: a], imagePullSecrets: [name: a],
                     worker: {containers: [name: b], imagePullSecrets: [name: b]}}";
    assert_eq!(test.objects(&runtime).run_twice().objects[0]["spec"], yaml(expected));
}

#[test]
fn edits_replace_by_key_so_twice_is_once() {
    let test = test_of!(|items| for object in items {
        for mut pod in object.edit().pods() {
            pod.set_label("team", "ml");
            pod.set_volume(json!({"name": "ca", "emptyDir": {}}));
            let mut container = pod.container("a").unwrap();
            container.set_env("TZ", "UTC");
            container.mount("ca", "/ca");
        }
    });
    let before = "{template: {metadata: null, spec: {volumes: null, containers: [
                      {name: a, env: [{name: TZ, valueFrom: {}}, {name: B}]}]}}}";
    let after = "
        metadata: {labels: {team: ml}}
        spec:
          volumes: [{name: ca, emptyDir: {}}]
          containers:
          - name: a
            env: [{name: TZ, value: UTC}, {name: B}]
            volumeMounts: [{name: ca, mountPath: /ca, readOnly: true}]";
    let outcome = test.objects(&object("apps/v1 Deployment", before)).run_twice();
    assert_eq!(outcome.objects[0]["spec"]["template"], yaml(after));
}

#[test]
fn rolling_reaches_only_workloads_that_use_the_config_and_can_restart() {
    let test = test_of!(|items| items.roll(&items.iter().next().unwrap()))
        .objects("{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}");
    let template =
        |uses: &str| format!("{{template: {{spec: {{containers: [{{name: a, {uses}}}]}}}}}}");
    let uses = template("envFrom: [configMapRef: {name: c}]");
    let rolled = test.clone().objects(&object("apps/v1 Deployment", &uses)).run_twice();
    let annotations = &rolled.objects[1]["spec"]["template"]["metadata"]["annotations"];
    assert!(annotations["c.configmap.kfx/checksum"].is_string());

    let left = test
        .objects(&object("batch/v1 Job", &uses))
        .objects(&object("apps/v1 DaemonSet", &template("envFrom: [secretRef: {name: c}]")))
        .read_only(&object("apps/v1 Deployment", &uses))
        .run();
    assert_eq!(left.writes, [""; 0]);
    assert_eq!(
        left.warnings(),
        ["Deployment/a: is not selected, so it will not restart for ConfigMap/c"]
    );
}
