//! `helmCharts`, through the real Helm.

use testbed::Tool;

use super::assert_same;
use crate::support::Project;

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
