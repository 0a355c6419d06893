//! Scripts on real Kubeflow: each recipe of the manual as it is printed, and beside the built-ins.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};
use testbed::{Registry, corpus};

use crate::support::{Outcome, Project, find, repository};

fn project(source: &str, steps: &str) -> Project {
    let steps: String = steps.lines().map(|line| format!("    {line}\n")).collect();
    let source = json!({"kustomize": corpus().unwrap().join(source)});
    let head = format!("apiVersion: kfx/v1\nkind: Pipeline\nspec:\n  sources: [{source}]");
    Project::new().file("config.yaml", format!("{head}\n  transformers:\n{steps}"))
}

fn kubeflow(steps: &str) -> Project {
    project("kubeflow-v1.10/example", steps)
}

fn page() -> String {
    fs::read_to_string(repository().join("docs/recipes.md")).unwrap()
}

fn recipe(heading: &str) -> String {
    let page = page();
    let (_, section) = page.split_once(&format!("\n## {heading}\n")).unwrap();
    section.split_once("```yaml\n").unwrap().1.split_once("```").unwrap().0.to_owned()
}

/// The objects after a recipe, once a second pass of it has changed nothing.
fn cooked(heading: &str) -> Vec<Value> {
    let once = kubeflow(&recipe(heading)).build(["config.yaml"]);
    assert!(once == kubeflow(&recipe(heading).repeat(2)).build(["config.yaml"]));
    assert!(once != plain());
    once
}

fn plain() -> Vec<Value> {
    kubeflow("").build(["config.yaml"])
}

fn of_kinds<'a>(objects: &'a [Value], kinds: &[&str]) -> Vec<&'a Value> {
    let found =
        Vec::from_iter(objects.iter().filter(|o| kinds.iter().any(|kind| o["kind"] == *kind)));
    assert!(!found.is_empty());
    found
}

fn templates(objects: &[Value]) -> Vec<&Value> {
    let workloads = of_kinds(objects, &["Deployment", "StatefulSet"]);
    workloads.into_iter().map(|workload| &workload["spec"]["template"]).collect()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

#[test]
#[ignore = "needs the corpus"]
fn every_recipe_has_a_test() {
    let tests = fs::read_to_string(repository().join(file!())).unwrap();
    for heading in page().lines().filter_map(|line| line.strip_prefix("## ")) {
        assert!(tests.contains(&format!("(\"{heading}\")")), "{heading}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn pods_get_a_node_pool_and_daemons_do_not() {
    let objects = cooked("A node pool and its toleration");
    for template in templates(&objects) {
        assert_eq!(template["spec"]["nodeSelector"]["pool"], "kubeflow");
        assert!(items(&template["spec"]["tolerations"]).iter().any(|it| it["value"] == "kubeflow"));
    }
    assert_eq!(
        of_kinds(&objects, &["ClusterServingRuntime"])[0]["spec"]["nodeSelector"]["pool"],
        "kubeflow"
    );
    assert_eq!(of_kinds(&objects, &["DaemonSet"]), of_kinds(&plain(), &["DaemonSet"]));
}

#[test]
#[ignore = "needs the corpus"]
fn containers_get_the_requests_that_they_lack() {
    let resources = |objects: &[Value]| -> Vec<Value> {
        let containers =
            templates(objects).into_iter().flat_map(|it| items(&it["spec"]["containers"]));
        containers.map(|container| container["resources"].clone()).collect()
    };
    for (old, new) in resources(&plain()).iter().zip(resources(&cooked("Default resources"))) {
        for (name, default) in [("cpu", "50m"), ("memory", "64Mi")] {
            let is_unset = old["requests"][name].is_null() && old["limits"][name].is_null();
            let expected = if is_unset { json!(default) } else { old["requests"][name].clone() };
            assert_eq!(new["requests"][name], expected);
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn claims_get_a_storage_class() {
    for claim in of_kinds(&cooked("A storage class"), &["PersistentVolumeClaim"]) {
        assert_eq!(claim["spec"]["storageClassName"], "fast");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn objects_and_pods_get_labels_and_selectors_do_not() {
    let objects = cooked("Labels for cost");
    for labelled in objects.iter().chain(templates(&objects)) {
        assert_eq!(labelled["metadata"]["labels"]["example.com/cost-centre"], "4711");
    }
    assert!(objects.iter().all(|it| !it["spec"]["selector"].to_string().contains("4711")));
}

#[test]
#[ignore = "needs the corpus"]
fn each_namespace_gets_a_network_policy() {
    let objects = cooked("A NetworkPolicy for each namespace");
    let policies = objects.iter().filter(|it| it["metadata"]["name"] == "egress-within-company");
    let covered = BTreeSet::from_iter(policies.map(|it| it["metadata"]["namespace"].as_str()));
    let namespaces = of_kinds(&objects, &["Namespace"]).into_iter();
    assert_eq!(covered, namespaces.map(|it| it["metadata"]["name"].as_str()).collect());
}

/// A policy, after a script that changes Dex's container as a new release might.
fn police(policy: &str, change: &str) -> Outcome {
    let step = format!("- script: containers(objects('Deployment', 'dex')[0])[0].update({change})");
    kubeflow(&format!("{step}\n{policy}")).kfx(["build", "config.yaml"])
}

#[test]
#[ignore = "needs the corpus"]
fn an_image_with_latest_or_with_no_tag_is_denied() {
    let policy = recipe("No `latest`");
    police(&policy, "image = 'host:5000/dex:2'").success();
    for image in ["dex:latest", "host:5000/dex"] {
        let message = police(&policy, &format!("image = '{image}'")).failure();
        assert!(message.contains("1 violation"), "{message}");
        assert!(
            message.contains("dex/base/deployment.yaml:") && message.contains(image),
            "{message}"
        );
    }
}

#[test]
#[ignore = "needs the corpus"]
fn a_privileged_container_is_denied() {
    let policy = recipe("No privileged containers");
    police(&policy, "securityContext = None").success();
    let message = police(&policy, "securityContext = dict(privileged = True)").failure();
    assert!(message.contains("Deployment/auth/dex: dex is privileged"), "{message}");
}

#[test]
#[ignore = "needs the corpus"]
fn scripts_find_the_pods_and_containers_that_the_built_ins_find() {
    let built_ins = "- {use: image-override, with: {pullSecrets: [marked]}}
- {use: proxy-env, with: {httpsProxy: 'http://marked:1'}}";
    let script = "- script: |
    all = ''.join([json.encode(o) for o in objects() if o['kind'] != 'CustomResourceDefinition'])
    with_secret = [pod for pod in pods() if {'name': 'marked'} in pod.get('imagePullSecrets', [])]
    variable = {'name': 'https_proxy', 'value': 'http://marked:1'}
    with_proxy = [c for c in containers() if variable in c.get('env', [])]
    print(len(pods()), len(with_secret), all.count('{\"name\":\"marked\"}'))
    print(len(containers()), len(with_proxy), all.count(json.encode(variable)))";
    for source in ["kubeflow-v1.10/example", "kubeflow-v1.10.0/example"] {
        let project = project(source, &format!("{built_ins}\n{script}"));
        let messages = project.kfx(["build", "config.yaml", "-vv"]).success().stderr;
        let lines = messages.lines().filter_map(|line| line.strip_prefix("script: "));
        let counts = lines.flat_map(|line| line.split(' ')).map(|count| count.parse().unwrap());
        let counts: Vec<usize> = counts.collect();
        // `proxy-env` finds Istio's proxies, and leaves them alone.
        let exempt = messages.matches(" gets no proxy: ").count();
        let (pods, given) = (counts[0], counts[3] - exempt);
        assert_eq!(counts, [pods, pods, pods, given + exempt, given, given], "{source}");
        assert!(pods > 50);
    }
}

#[test]
#[ignore = "needs docker-registry and the corpus"]
fn a_pushed_script_is_pulled_pinned_and_vendored() {
    let registry = Registry::public().unwrap();
    let reference = format!("oci://{}/team/replicas:1", registry.host);
    let project =
        project("kubeflow-v1.10/common/dex/base", &format!("- use: {reference}")).with_own_cache();
    project.write("replicas.star", "objects(kind = 'Deployment')[0]['spec']['replicas'] = 7");
    let digest = project.kfx(["transformer", "push", "replicas.star", &reference]).success().stdout;
    let inspected = project.kfx(["transformer", "inspect", &reference, "--output", "json"]);
    assert_eq!(inspected.success().json()["name"], "replicas");
    project.kfx(["vendor", "config.yaml"]).success();
    assert!(project.read("kfx.lock").contains(digest.trim()));

    drop(registry);
    fs::remove_dir_all(project.path(".cache")).unwrap();
    let objects = project.build(["config.yaml", "--offline"]);
    assert_eq!(find(&objects, "Deployment", "dex")["spec"]["replicas"], 7);
}
