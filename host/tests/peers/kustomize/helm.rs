//! `helmCharts`, through the real Helm.

use std::process::Command;

use testbed::Tool;

use super::remote::publish;
use super::{assert_same, kustomize};
use crate::support::Project;
use crate::support::web::{Server, response};

const TEMPLATE: &str = "\
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
data:
  colour: {{ .Values.colour }}
  size: {{ .Values.size }}
";

fn with_chart(chart: &str) -> Project {
    Project::new()
        .file("base/charts/shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
        .file("base/charts/shop/values.yaml", "{colour: grey, size: small}")
        .file("base/charts/shop/templates/settings.yaml", TEMPLATE)
        .file("base/charts/shop/crds/crd.yaml", "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a}}")
        .file("base/red.yaml", "colour: red")
        .file("base/kustomization.yaml", format!("helmCharts:\n- {{name: shop, {chart}}}"))
        .file("kustomization.yaml", "resources: [base]\nnamespace: outer\nnamePrefix: dev-")
}

fn helm_flag() -> String {
    format!("--helm-command={}", Tool::HELM.program("helm").unwrap().display())
}

#[test]
#[ignore = "needs Helm and kustomize"]
fn a_chart_renders_as_in_kustomize() {
    for (chart, expected) in [
        ("releaseName: web", "namespace: outer"),
        ("namespace: own, includeCRDs: true", "CustomResourceDefinition"),
        ("valuesFile: red.yaml, valuesInline: {colour: blue}", "colour: blue"),
        (
            "valuesFile: red.yaml, valuesInline: {colour: blue, size: big}, valuesMerge: merge",
            "colour: red",
        ),
        ("valuesFile: red.yaml, valuesInline: {size: big}, valuesMerge: replace", "colour: grey"),
        ("valuesInline: {colour: blue}, additionalValuesFiles: [red.yaml]", "colour: red"),
    ] {
        let output = assert_same(&with_chart(chart), &[".", "--enable-helm", &helm_flag()]);
        assert!(output.contains(expected), "{chart}: {output}");
    }
}

#[test]
#[ignore = "needs Helm"]
fn every_overlay_of_a_base_gets_the_same_random_value() {
    let project = with_chart("releaseName: web")
        .file(
            "base/charts/shop/templates/settings.yaml",
            TEMPLATE.replace(".Values.size", "randAlpha 20"),
        )
        .file("a/kustomization.yaml", "{resources: [../base], namePrefix: a-}")
        .file("b/kustomization.yaml", "{resources: [../base], namePrefix: b-}")
        .file("kustomization.yaml", "resources: [a, b]");
    let objects = project.build([".", "--enable-helm", &helm_flag()]);
    assert_eq!(objects[0]["data"]["size"].as_str().unwrap().len(), 20);
    assert_eq!(objects[0]["data"], objects[1]["data"]);
}

#[test]
#[ignore = "needs Helm"]
fn a_release_name_cannot_become_an_option() {
    let message = with_chart("releaseName: --help")
        .kfx(["build", ".", "--enable-helm", &helm_flag()])
        .failure();
    assert!(
        message.contains("base/kustomization.yaml:2: Helm failed")
            && message.contains("release name"),
        "{message}"
    );
}

/// Serves the versions 1.0.0 and 2.0.0 of the chart. Its default size is its version.
fn chart_repo() -> Server {
    let source = with_chart("");
    let helm = |args: &str| {
        let mut helm = Command::new(Tool::HELM.program("helm").unwrap());
        helm.args(args.split(' ')).current_dir(source.root()).env_clear();
        source.run(helm.env("HOME", source.root())).success();
    };
    for version in ["1.0.0", "2.0.0"] {
        source.write("base/charts/shop/values.yaml", format!("{{colour: grey, size: {version}}}"));
        helm(&format!("package base/charts/shop --version={version} --destination=repo"));
    }
    helm("repo index repo");
    Server::start(move |request| {
        match std::fs::read(source.path(&format!("repo{}", request.target))) {
            Ok(bytes) => response(200, &[], &bytes),
            Err(_) => response(404, &[], b""),
        }
    })
}

fn pulling(repo: &str, fields: &str) -> Project {
    let chart = format!("{{name: shop, releaseName: web, repo: '{repo}', {fields}}}");
    Project::new().file("kustomization.yaml", format!("helmCharts:\n- {chart}"))
}

#[test]
#[ignore = "needs Helm and kustomize"]
fn a_chart_is_pulled_once_and_to_where_kustomize_puts_it() {
    let (server, helm) = (chart_repo(), helm_flag());
    for (fields, size, folder) in [
        ("version: 1.0.0", "size: 1.0.0", "charts/shop-1.0.0/shop"),
        ("", "size: 2.0.0", "charts/shop"),
    ] {
        let [theirs, ours] = [(); 2].map(|()| pulling(&server.url(""), fields));
        let expected = kustomize(&theirs, &[".", "--enable-helm", &helm]).success().stdout;
        let build = || ours.kfx(["build", ".", "--enable-helm", &helm]).success().stdout;
        assert!(expected.contains(size), "{expected}");
        assert_eq!(build(), expected);
        assert!(theirs.path(folder).is_dir() && ours.path(folder).is_dir());

        let requests = server.requests().len();
        assert_eq!((build(), server.requests().len()), (expected, requests));
    }
}

#[test]
#[ignore = "needs Helm"]
fn a_failed_pull_names_the_chart_and_not_the_password() {
    let project = pulling(&format!("http://me:hunter2@{}", chart_repo().host), "version: 3.0.0");
    let message = project.kfx(["build", ".", "--enable-helm", &helm_flag()]).failure();
    assert!(message.contains("kustomization.yaml:2: Helm failed on the chart shop"), "{message}");
    assert!(message.contains("3.0.0") && !message.contains("hunter2"), "{message}");
}

#[test]
#[ignore = "needs Helm and git"]
fn a_remote_base_pulls_its_chart_to_no_place_of_its_choosing() {
    let (server, outside) = (chart_repo(), Project::new());
    let base = pulling(&server.url(""), "");
    let globals = format!("\nhelmGlobals: {{chartHome: '{}'}}", outside.path("charts").display());
    base.write("kustomization.yaml", base.read("kustomization.yaml") + &globals);
    let project = Project::new()
        .with_own_cache()
        .file("kustomization.yaml", format!("resources: ['{}']", publish(&base)));
    assert_eq!(project.build([".", "--enable-helm", &helm_flag()])[0]["data"]["size"], "2.0.0");
    assert!(!outside.path("charts").exists());
}
