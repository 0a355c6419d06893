use kfx_sdk::testing::{Outcome, Test, yaml};
use kfx_sdk::{Value, json};

use crate::TRANSFORMER;
use crate::image::Image;

const MIRROR: &str = "mirror: m.io/kf";

fn digest() -> String {
    format!("sha256:{}", "0a".repeat(32))
}

fn workload(settings: &str, name: &str, container: &str) -> Test {
    Test::new(TRANSFORMER).settings(settings).objects(&format!(
        "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: {name}, namespace: shop}},
          spec: {{template: {{spec: {{containers: [{container}]}}}}}}}}"
    ))
}

fn container(outcome: &Outcome) -> &Value {
    &outcome.objects[0]["spec"]["template"]["spec"]["containers"][0]
}

fn rewritten(settings: &str, image: &str) -> Value {
    container(&workload(settings, "web", &format!("image: '{image}'")).run_twice())["image"].clone()
}

fn config(settings: &str, key: &str, text: &str) -> Test {
    let metadata = json!({"name": "c"});
    let config =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {key: text}});
    Test::new(TRANSFORMER).settings(settings).values([config])
}

/// In `marked`, `<…>` encloses what the transformer must add. Nothing else may change.
#[track_caller]
fn assert_adds(key: &str, marked: &str) {
    let pieces = marked.split(['<', '>']);
    let before: String = pieces.clone().step_by(2).collect();
    let outcome = config(MIRROR, key, &before).run_twice();
    assert_eq!(outcome.objects[0]["data"][key], pieces.collect::<String>());
    let unmatched = "`mirror` matched no image";
    assert_eq!(Vec::from_iter(outcome.warnings().iter().filter(|w| *w != unmatched)), [""; 0]);
}

fn reported(outcome: &Outcome, side: &str) -> Vec<Value> {
    outcome.reports.iter().map(|(_, pair)| pair[side].clone()).collect()
}

#[test]
fn references_follow_the_registrys_grammar() {
    let pinned = format!("a.io/b:1@{}", digest());
    for valid in ["a", "registry:5000", "localhost:5000/a", "[::1]:5000/a", "a__b/c--d", &pinned] {
        assert_eq!(Image::parse(valid).map(|image| image.to_string()).as_deref(), Some(valid));
    }
    let id = "0a".repeat(32);
    assert!(Image::parse(&format!("{id}:1")).is_some());
    assert_eq!(Image::parse(&pinned.replace("0a", "0A")), None);
    for invalid in
        ["", "A", "a:", "a/", "/a", "a..b", "http://a/b", "a@sha256:0a", "a:-1", "é", &id]
    {
        assert_eq!(Image::parse(invalid), None, "{invalid}");
    }
}

#[test]
fn the_mirror_spells_out_short_names_and_keeps_tags_and_digests() {
    let pinned = format!("gcr.io/a/b:1@{}", digest());
    let cases = [
        ("busybox", "docker.io/library/busybox"),
        ("kserve/agent:v1", "docker.io/kserve/agent:v1"),
        ("index.docker.io/mysql:8", "docker.io/library/mysql:8"),
        ("registry:5000", "docker.io/library/registry:5000"),
        ("registry:5000/app", "registry-5000/app"),
        (&pinned, &pinned),
    ];
    for (from, to) in cases {
        assert_eq!(rewritten(MIRROR, from), format!("m.io/kf/{to}"));
    }
}

#[test]
fn the_first_rule_to_name_an_image_decides() {
    let settings = "
        mirror: m.io
        images: [{name: docker.io/library/mysql, newTag: '9'}, {name: a/dex, newName: p.io/dex}]
        registries: [{from: gcr.io, to: g.io/}, {from: gcr.io/istio, to: i.io/x}]";
    let cases = [
        ("mysql:8", "m.io/docker.io/library/mysql:9"),
        ("a/dex:2", "p.io/dex:2"),
        ("gcr.io/istio/pilot", "i.io/x/pilot"),
        ("gcr.io/istio-release/pilot", "g.io/istio-release/pilot"),
    ];
    for (from, to) in cases {
        assert_eq!(rewritten(settings, from), to);
    }
}

#[test]
fn a_new_tag_or_digest_replaces_both_as_in_kustomize() {
    let digest = digest();
    assert_eq!(rewritten("images: [{name: a, newTag: b}]", &format!("a:1@{digest}")), "a:b");
    assert_eq!(
        rewritten(&format!("images: [{{name: a, digest: '{digest}'}}]"), "a:1"),
        format!("a@{digest}")
    );
    assert_eq!(rewritten("images: [{name: a, tagSuffix: -fips}]", "a:1"), "a:1-fips");
    assert_eq!(rewritten("images: [{name: 'a:2', newTag: b}]", "a:1"), "a:1");
}

#[test]
fn entries_of_images_apply_in_turn_as_in_kustomize() {
    assert_eq!(rewritten("images: [{name: a, newName: b}, {name: b, newTag: c}]", "a:1"), "b:c");
    assert_eq!(rewritten("images: [{name: a, newTag: c}, {name: a, newName: b}]", "a:1"), "b:c");
}

#[test]
fn finds_images_in_custom_resources_and_none_in_base64() {
    let objects = |mirror: &str| {
        format!(
            "{{apiVersion: sparkoperator.k8s.io/v1beta2, kind: SparkApplication, metadata: {{name: a}},
              spec: {{image: '{mirror}spark:3'}}}}\n---\n\
             {{apiVersion: argoproj.io/v1alpha1, kind: Workflow, metadata: {{name: a}},
              spec: {{templates: [script: {{image: {mirror}python}}]}}}}\n---\n\
             {{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, binaryData: {{image: R0lG/abc}}}}"
        )
    };
    let outcome = Test::new(TRANSFORMER).settings(MIRROR).objects(&objects("")).run_twice();
    let expected = objects("m.io/kf/docker.io/library/");
    assert_eq!(outcome.objects, Vec::from_iter(expected.split("---").map(yaml)));
}

#[test]
fn finds_images_in_variables_and_arguments() {
    let spec = |m: &str| {
        format!(
            "{{name: a, args: [--solver-image={m}quay.io/a:1, --executor-image, {m}a.io/b, --log=default:info],
               command: [sh, -c, 'run --image {m}a.io/c:1 --host istiod.istio-system.svc:15012'],
               env: [{{name: DRIVER_IMAGE, value: '{m}a.io/d:1'}}, {{name: WORKER, value: '{m}gcr.io/e/f:1'}},
                     {{name: GATEWAY, value: kubeflow/gateway}}, {{name: IMAGE_PULL_POLICY, value: always}}]}}"
        )
    };
    let outcome = workload(MIRROR, "web", &spec("")).run_twice();
    assert_eq!(*container(&outcome), yaml(&spec("m.io/kf/")));
    assert_eq!(outcome.warnings(), [""; 0]);
}

#[test]
fn embedded_documents_keep_their_formatting() {
    assert_adds("cacheImage", "<m.io/kf/>registry.k8s.io/busybox\n");
    assert_adds(
        "agent",
        "{\n    \"image\" : \"<m.io/kf/docker.io/>kserve/agent:v1\", \"cpu\": \"1\"\n}",
    );
    assert_adds(
        "argo",
        "{\nexecutorImage: <m.io/kf/docker.io/>argoproj/argoexec:v2,\nport: 1\n}\n",
    );
    assert_adds(
        "form",
        "# image: a/b:1\r\nimageGroupOne:\r\n  value: '<m.io/kf/>a.io/b:1' # first\r\n  options:\r\n  - <m.io/kf/>a.io/b:1\r\n\
         ---\r\ncontainers: [{name: a, image: <m.io/kf/docker.io/library/>ubuntu}]\r\n",
    );
}

#[test]
fn templates_and_lists_are_edited_as_text() {
    assert_adds(
        "config",
        "templates:\n  simple: |\n    {{- if .X }}\n    - image: <m.io/kf/docker.io/library/>busybox:1.28\n\n    \
         image: \"{{ .ProxyImage }}\"\n    image: [[ or .A \"<m.io/kf/>docker.io/istio/proxyv2:1\" ]]\n",
    );
    assert_adds("images", "<m.io/kf/docker.io/>a/b:1 <m.io/kf/docker.io/>a/c:1");
    assert_adds("env", "A=1\nSIDECAR_IMAGE=<m.io/kf/>a.io/b:1\n");
    assert_adds("images", "<m.io/kf/>gcr.io/a/b:1,<m.io/kf/>gcr.io/a/c:1");
}

#[test]
fn look_alikes_are_left() {
    assert_adds("_example", "image: gcr.io/a/b:1\n");
    assert_adds(
        "config",
        "dbHost: mysql\ngateway: kubeflow/kubeflow-gateway\nallowCustomImage: 'true'\nimage: $VIEWER_IMAGE\n\
         logoImage: img/logo.png\ntaint: example.com/gpu:NoSchedule\nimageUrl: https://a.io/b:1\n",
    );
    assert_eq!(rewritten(MIRROR, "auto"), "auto");
}

#[test]
fn a_tag_in_a_field_of_its_own_stays_there() {
    assert_adds("a", "{image: <m.io/kf/docker.io/library/>art, defaultImageVersion: v1}");
    let settings = "{mirror: m.io, images: [{name: nginx, newTag: '2'}]}";
    let text = "image:\n  registry: docker.io\n  repository: library/nginx\n  tag: '1'\n";
    let outcome = config(settings, "values", text).run_twice();
    let expected = "image:\n  registry: m.io\n  repository: docker.io/library/nginx\n  tag: '2'\n";
    assert_eq!(outcome.objects[0]["data"]["values"], expected);

    let two_tags = "{image: a/b, defaultImageVersion: v1, defaultGpuImageVersion: v1-gpu}";
    assert_eq!(reported(&config("", "a", two_tags).run(), "from"), ["a/b:v1-gpu", "a/b:v1"]);
}

#[test]
fn a_hub_moves_and_a_name_under_it_becomes_whole_only_if_it_must() {
    let text = "global:\n  hub: gcr.io/istio\n  tag: v1\n  imagePullSecrets: []\n  proxy:\n    image: proxyv2\npilot:\n  image: pilot\n";
    assert_adds("values", &text.replace("gcr.io", "<m.io/kf/>gcr.io"));

    let settings = "{pullSecrets: [key], images: [{name: gcr.io/istio/proxyv2, newTag: v2}]}";
    let outcome = config(settings, "values", text).run_twice();
    let expected = text.replace("proxyv2", "gcr.io/istio/proxyv2:v2").replace(" []", "\n  - key");
    assert_eq!(outcome.objects[0]["data"]["values"], expected);
    assert_eq!(reported(&outcome, "to"), ["gcr.io/istio/proxyv2:v2"]);
}

#[test]
fn defaults_inside_programs_are_written_out_only_when_they_change() {
    let operator =
        |settings| workload(settings, "pytorch-operator", "name: pytorch-operator").run_twice();
    let flag = "--init-container-image=m.io/kf/docker.io/library/alpine:3.10";
    assert_eq!(container(&operator(MIRROR))["args"], json!([flag]));
    assert_eq!(
        (reported(&operator(""), "to"), operator("").writes),
        (vec![json!("alpine:3.10")], vec![])
    );

    let containers = "{name: script}, {name: ui, image: 'gcr.io/ml-pipeline/frontend:1.8'}";
    let outcome = workload(MIRROR, "kubeflow-pipelines-profile-controller", containers).run_twice();
    let variable = yaml("{name: FRONTEND_IMAGE, value: m.io/kf/gcr.io/ml-pipeline/frontend}");
    assert_eq!(container(&outcome)["env"][0], variable);
    assert_eq!(reported(&outcome, "to")[1], "m.io/kf/gcr.io/ml-pipeline/frontend:1.8");
}

#[test]
fn what_cannot_be_rewritten_safely_is_a_warning_or_with_strict_an_error() {
    let cases = [
        ("workerImage", "ubuntu"),
        ("image", "gcr.io/a/b:$(TAG)"),
        ("worker", "corp.example/a:1.0"),
        ("script", "docker run gcr.io/a/b:1\n"),
    ];
    for (key, text) in cases {
        let outcome = config(MIRROR, key, text).run();
        let warning = &outcome.warnings()[0];
        assert!(warning.starts_with(&format!("ConfigMap/c: data.{key}: `")), "{warning}");
        assert_eq!(outcome.writes, [""; 0]);
        assert_eq!(config("strict: true", key, text).error(), *warning);
    }
}

#[test]
fn a_serving_runtime_is_not_pinned_by_digest() {
    let outcome = Test::new(TRANSFORMER)
        .settings(&format!("images: [{{name: a, newName: b, digest: '{}'}}]", digest()))
        .objects("{apiVersion: serving.kserve.io/v1, kind: ServingRuntime, metadata: {name: r}, spec: {containers: [image: 'a:1']}}")
        .run();
    assert_eq!(outcome.objects[0]["spec"]["containers"][0]["image"], "b:1");
    assert!(outcome.warnings()[0].ends_with("must keep a tag here, so it gets no digest"));
}

#[test]
fn pull_secrets_join_those_of_each_pod() {
    let outcome = workload("pullSecrets: [key]", "web", "name: a").run_twice();
    assert_eq!(
        outcome.objects[0]["spec"]["template"]["spec"]["imagePullSecrets"],
        yaml("[name: key]")
    );
    assert_eq!(outcome.logs[0].message, "the pull secret `key` must also exist in shop");
}

#[test]
fn reports_what_it_may_not_change_and_never_reads_a_crd() {
    let outcome = workload(MIRROR, "web", "image: a")
        .read_only("{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [image: b]}}")
        .objects("{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: c}}")
        .run();
    assert_eq!(reported(&outcome, "from"), ["a", "b"]);
    assert_eq!(reported(&outcome, "to"), ["m.io/kf/docker.io/library/a", "b"]);
    assert_eq!(Vec::from_iter(outcome.fetched), ["Deployment/shop/web", "Pod/p"]);
}

#[test]
fn a_setting_that_matches_nothing_warns() {
    let settings = "{images: [{name: b, newTag: c}], registries: [{from: gcr.io, to: m.io}]}";
    let expected =
        ["`images` entry `b` matched no image", "`registries` entry `gcr.io` matched no image"];
    assert_eq!(workload(settings, "web", "image: a").run().warnings(), expected);
}

#[test]
fn a_setting_that_would_make_an_invalid_reference_is_refused() {
    let error = |settings| workload(settings, "web", "image: a").error();
    assert!(error("mirror: https://m.io").starts_with("`mirror` is not a registry"));
    assert_eq!(
        error("images: [{name: a, newName: 'b:1'}]"),
        "the `newName` of `a` must be a name with no tag"
    );
}

#[test]
fn on_any_text_twice_is_once_and_every_result_is_a_reference() {
    let pieces = "image~Image~: ~:~=~/~@~.~-~--~\n~\n  ~ ~\"~'~{~}~[~]~,~$~#~|~a~1~é~gcr.io/~a/b:1~\
                  hub: gcr.io~tag: v1~image: ";
    let pieces = Vec::from_iter(pieces.split('~'));
    let settings = [
        MIRROR,
        "{mirror: 'm.io:5000', registries: [{from: gcr.io, to: m.io/g}]}",
        "{mirror: m.io, images: [{name: a/b, tagSuffix: -x}, {name: a, newName: gcr.io/z}]}",
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let text: String =
            (0..rng.usize(1..12)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        assert!(Image::parse(&text).is_none_or(|image| image.to_string() == text));
        let key = if rng.bool() { "image" } else { "config" };
        let settings = rng.choice(settings).unwrap();
        for to in reported(&config(settings, key, &text).run_twice(), "to") {
            assert!(Image::parse(to.as_str().unwrap()).is_some(), "{text:?} gave {to}");
        }
    }
}

#[test]
fn a_registry_in_its_own_field_is_rewritten_whatever_the_name_is_called() {
    for key in ["image", "name", "repository"] {
        let text = |registry, name| {
            format!("image:\n  registry: {registry}\n  {key}: {name}\n  tag: v1\n")
        };
        let outcome = config(MIRROR, "v.yaml", &text("quay.io", "a/b")).run_twice();
        assert_eq!(outcome.objects[0]["data"]["v.yaml"], text("m.io", "kf/quay.io/a/b"));
    }
}

#[test]
fn an_image_volume_is_an_image() {
    assert_adds("v.yaml", "image: {reference: <m.io/kf/docker.io/>team/model:v1}");
}

#[test]
fn media_types_folders_and_servers_of_pictures_are_not_rewritten() {
    for (key, text) in [
        ("ACCEPT_IMAGE", "image/png"),
        ("UPLOAD_IMAGES", "media/uploads"),
        ("IMAGE_URL", "minio:9000"),
        ("IMAGES_URL", "cdn.example.com/img"),
    ] {
        assert_eq!(config(MIRROR, key, text).run().objects[0]["data"][key], text);
    }
}
