//! What the built-ins make of real Kubeflow, judged by a current API server.

use serde_json::{Value, json};
use testbed::{ControlPlane, Request, Webhooks, corpus};

use crate::standin::StandIn;
use crate::support::{Project, repository};

/// Runs kfx on a config whose repo `manifests` is `tree`. No write may be refused. Returns them all.
#[track_caller]
fn install(plane: &ControlPlane, tree: &str, config: &str, wait: &str) -> Vec<Request> {
    let project = Project::new().env("KUBECONFIG", plane.kubeconfig());
    let repo = format!("--repo=manifests={}", corpus().unwrap().join(tree).display());
    let mark = plane.mark().unwrap();
    project.kfx(["run", config, &repo, "--wait", wait]).success();
    let writes = plane.writes_since(mark).unwrap();
    let refused = writes.iter().filter(|write| write.is_refused());
    assert_eq!(Vec::from_iter(refused.map(Request::to_string)), [""; 0]);
    writes
}

/// Installs `sources`, which are in `tree`, as `name`, through `steps`.
#[track_caller]
fn install_pipeline(
    plane: &ControlPlane,
    name: &str,
    tree: &str,
    sources: &str,
    steps: &str,
) -> Vec<Request> {
    let uri = json!(corpus().unwrap().join(tree));
    let config = format!(
        "{{apiVersion: kfx/v1, kind: Pipeline, metadata: {{name: {name}, namespace: {name}}}, spec: \
         {{repos: [{{name: manifests, uri: {uri}}}], sources: [{sources}], transformers: [{steps}]}}}}"
    );
    let folder = Project::new().file("config.yaml", config);
    install(plane, tree, folder.path("config.yaml").to_str().unwrap(), "none")
}

#[test]
#[ignore = "needs an API server and the corpus"]
fn the_corporate_example_becomes_ready_and_a_second_run_writes_nothing() {
    let plane = ControlPlane::options().webhooks(Webhooks::On).start().unwrap();
    let _stand_in = StandIn::start(&plane);
    let config = repository().join("examples/corporate/config.yaml");
    let run = || install(&plane, "kubeflow-v1.10", config.to_str().unwrap(), "all");
    run();

    let in_profile =
        ["get", "poddefaults,configmaps", "--namespace=kubeflow-user-example-com", "--output=name"];
    let in_profile = plane.kubectl(in_profile).unwrap();
    for name in [
        "poddefault.kubeflow.org/proxy-env",
        "poddefault.kubeflow.org/trust-ca",
        "configmap/trust-ca",
    ] {
        assert!(in_profile.lines().any(|line| line == name), "{name} is not among:\n{in_profile}");
    }
    let rewritten = run().into_iter().filter(|write| write.resource != "leases");
    assert_eq!(Vec::from_iter(rewritten.map(|write| write.to_string())), [""; 0]);
}

/// The CRDs declare a few of these fields, and so would prune their neighbours.
fn users_objects() -> [Value; 2] {
    let pod = json!({"spec": {"tolerations": [{"key": "gpu"}], "containers": [{
        "name": "main",
        "image": "example.com/train",
        "env": [{"name": "EPOCHS", "value": "3"}],
        "resources": {"limits": {"nvidia.com/gpu": 1}, "requests": {"cpu": "1", "memory": "1Gi"}},
    }]}});
    let worker = json!({"replicas": 2, "restartPolicy": "Never", "template": pod});
    let job =
        json!({"cleanPodPolicy": "All", "tfReplicaSpecs": {"Worker": worker, "Evaluator": worker}});
    [("TFJob", job), ("Notebook", json!({"template": pod}))].map(|(kind, spec)| {
        let metadata = json!({"name": "mine", "namespace": "default"});
        json!({"apiVersion": "kubeflow.org/v1", "kind": kind, "metadata": metadata, "spec": spec})
    })
}

fn installs_on_a_current_cluster(kfdef: &str) {
    let plane = ControlPlane::start().unwrap();
    let source = format!("{{kfdef: kfdef/{kfdef}, repo: manifests}}");
    let upgrade = "{use: api-upgrade, with: {kubernetes: '1.34'}}";
    let writes = install_pipeline(&plane, "kubeflow", "kubeflow-v1.2", &source, upgrade);
    assert!(writes.len() > 500, "only {} writes", writes.len());

    for object in users_objects() {
        plane
            .kubectl_with_input(["create", "--validate=false", "--filename=-"], &object.to_string())
            .unwrap();
        let stored = plane.get([object["kind"].as_str().unwrap(), "mine", "--namespace=default"]);
        assert_eq!(stored.unwrap()["spec"], object["spec"]);
    }
}

#[test]
#[ignore = "needs an API server and the corpus"]
fn the_dex_kfdef_of_v1_2_installs_once_upgraded_and_prunes_no_field() {
    installs_on_a_current_cluster("kfctl_istio_dex.v1.2.0.yaml");
}

#[test]
#[ignore = "needs an API server and the corpus"]
fn the_plain_kfdef_of_v1_2_installs_once_upgraded_and_prunes_no_field() {
    installs_on_a_current_cluster("kfctl_k8s_istio.v1.2.0.yaml");
}

/// Each team's `account` may handle `jobs` and make pods in its own namespace, and in no other.
fn assert_confined(plane: &ControlPlane, account: &str, jobs: &str) {
    for team in ["team-a", "team-b", "kubeflow"] {
        for namespace in
            ["--namespace=team-a", "--namespace=team-b", "--namespace=kubeflow", "--all-namespaces"]
        {
            for (verb, resource) in [("watch", jobs), ("create", "pods")] {
                let user = format!("--as=system:serviceaccount:{team}:{account}");
                let mut can_i = plane.kubectl_command().unwrap();
                let answer =
                    can_i.args(["auth", "can-i", verb, resource, namespace, &user]).output();
                let is_own = team != "kubeflow" && namespace.ends_with(team);
                let expected = if is_own { "yes\n" } else { "no\n" };
                assert_eq!(
                    str::from_utf8(&answer.unwrap().stdout),
                    Ok(expected),
                    "{user} {resource} {namespace}"
                );
            }
        }
    }
    for team in ["team-a", "team-b"] {
        let copy = plane.get(["deployment", account, "--namespace", team]).unwrap();
        assert!(copy["spec"].to_string().contains(&format!("\"--namespace={team}\"")));
    }
}

#[test]
#[ignore = "needs an API server and the corpus"]
fn one_config_gives_two_teams_an_operator_each() {
    let plane = ControlPlane::start().unwrap();
    let sources = "{kustomize: tf-training/tf-job-crds/base, repo: manifests}, \
                   {kustomize: tf-training/tf-job-operator/base, repo: manifests}";
    let steps = "{use: api-upgrade}, {use: namespace-scope, with: {namespaces: [team-a, team-b]}}";
    install_pipeline(&plane, "kubeflow", "kubeflow-v1.2", sources, steps);
    assert_confined(&plane, "tf-job-operator", "tfjobs.kubeflow.org");
}

#[test]
#[ignore = "needs an API server and the corpus"]
fn two_teams_install_their_own_operators_side_by_side() {
    let plane = ControlPlane::start().unwrap();
    let source =
        "{kustomize: applications/training-operator/upstream/overlays/kubeflow, repo: manifests}";
    for team in ["team-a", "team-b"] {
        let step = format!(
            "{{use: namespace-scope, with: {{operators: [training-operator], namespaces: [{team}]}}}}"
        );
        install_pipeline(&plane, team, "kubeflow-v1.10", source, &step);
    }
    assert_confined(&plane, "training-operator", "pytorchjobs.kubeflow.org");
}
