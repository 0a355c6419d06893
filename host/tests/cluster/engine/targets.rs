//! One config on two control planes.

use serde_json::{Value, json};
use testbed::ControlPlane;

use super::site::{Site, assert_says};
use crate::support::Project;
use crate::support::programs::pipeline;

const SPEC: &str = "  vars: {size: 1}
  targets:
    dev: {context: dev}
    prod: {context: prod, confirm: true, vars: {size: 3}}
  configMapGenerator: [{name: a, literals: ['size=${var:size}'], options: {disableNameSuffixHash: true}}]";

/// Its current context is prod's.
fn kubeconfig(planes: &[ControlPlane; 2]) -> String {
    let mut joined =
        json!({"current-context": "prod", "clusters": [], "users": [], "contexts": []});
    for (name, plane) in ["dev", "prod"].into_iter().zip(planes) {
        let own: Value = plane
            .kubectl(["config", "view", "--flatten", "--output=json"])
            .unwrap()
            .parse()
            .unwrap();
        for (list, key, entry) in [
            ("clusters", "cluster", &own["clusters"][0]["cluster"]),
            ("users", "user", &own["users"][0]["user"]),
            ("contexts", "context", &json!({"cluster": name, "user": name})),
        ] {
            joined[list].as_array_mut().unwrap().push(json!({"name": name, key: entry}));
        }
    }
    joined.to_string()
}

#[test]
#[ignore = "needs an API server"]
fn each_target_gets_its_own_values_and_none_is_mistaken_for_another() {
    let planes = [(); 2].map(|()| ControlPlane::start().unwrap());
    let project =
        Project::new().file("kubeconfig", kubeconfig(&planes)).file("config.yaml", pipeline(SPEC));
    let kfx = |line: &str| project.kfx(line.split(' ').chain(["config.yaml"]));
    let get = [
        "get",
        "configmap/a",
        "--namespace=shop",
        "--ignore-not-found",
        "--output=jsonpath={.data.size}",
    ];
    let sizes = || planes.each_ref().map(|plane| plane.kubectl(get).unwrap());

    let unconfirmed = kfx("run --all-targets");
    assert_says(
        &unconfirmed.stderr,
        &["target dev: installation shop/shop in context dev", "Really apply"],
    );
    assert!(unconfirmed.exit == 1 && sizes() == ["1", ""], "{unconfirmed}");
    let diff = kfx("diff --all-targets");
    assert!(diff.exit == 1 && diff.stdout.starts_with("== prod ==\nshop: 1 created"), "{diff}");
    kfx("run --all-targets --yes").success();
    assert_eq!(sizes(), ["1", "3"]);
    kfx("diff -tprod -tdev").success();

    planes[0].kubectl(["delete", "configmap/a", "--namespace=shop"]).unwrap();
    let status = kfx("status --all-targets --output=json");
    let ready = |place: usize| {
        json!([status.json()["targets"][place]["target"], status.json()["targets"][place]["ready"]])
    };
    assert_eq!(
        (status.exit, ready(0), ready(1)),
        (1, json!(["dev", false]), json!(["prod", true]))
    );

    assert_says(
        &kfx("run -tdev --context=prod").stderr,
        &["the installation of the target prod", "Really apply"],
    );
    assert_eq!(kfx("run --all-targets --context=dev").exit, 2);
    assert_eq!(kfx("delete -tprod").exit, 1);
    for (from, to, line, message) in [
        (
            "{context: dev}\n    prod: {context: prod",
            "{}\n    prod: {context: '${env:P:-prod}'",
            "run -tdev",
            "give dev a `context`",
        ),
        (
            "dev}\n    prod: {",
            "prod}\n    prod: {namespace: live, ",
            "run -tdev -nlive",
            "nothing was changed",
        ),
        ("{context: dev}", "{}", "run -tdev", "give dev a `context` of its own"),
        (
            "{context: dev}",
            "{context: prod}",
            "run --all-targets --yes",
            "are both the installation shop/shop",
        ),
        ("context: prod", "context: absent", "run --all-targets --yes", "absent"),
        ("literals", "fault", "run --all-targets --yes", "stopping at dev, before prod"),
    ] {
        project.write("config.yaml", pipeline(&SPEC.replace(from, to)));
        assert_says(&kfx(line).failure(), &[message]);
    }
    assert_eq!(sizes(), ["", "3"]);
}

#[test]
#[ignore = "needs an API server and sops"]
fn ciphertext_is_never_installed() {
    let site = Site::new("encrypted", &[]);
    let site = Site { project: site.project.with_sops(), ..site };
    site.project.write_encrypted("app.env", "A=hunter-1\n");
    site.write("kustomization.yaml", &["secretGenerator: [{name: a, envs: [app.env]}]\ngeneratorOptions: {disableNameSuffixHash: true}"]);
    site.configure("[kustomize: .]");
    assert_says(&site.refusal("run"), &["app.env is encrypted with SOPS"]);
    site.kfx("run --decrypt=sops").success();
    assert_eq!(site.get("secret/a")["data"], json!({"A": "aHVudGVyLTE="}));
}
