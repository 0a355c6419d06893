use super::*;
use crate::resource::yaml;

fn read(version: &str, rest: &str) -> Result<KfDef, Diagnostic> {
    let text = format!("apiVersion: kfdef.apps.kubeflow.org/{version}\nkind: KfDef\n{rest}");
    let document = yaml::read_config(&text, Origin::named("k.yaml"))?;
    KfDef::decode(&document, Some(Path::new("src/k.yaml")), &Warnings::default())
}

fn refusal(version: &str, rest: &str) -> String {
    read(version, rest).unwrap_err().to_string()
}

#[test]
fn the_name_is_the_folders_and_the_namespace_is_kubeflow() {
    let kfdef = read("v1", "metadata: {name: null}\nspec: {applications: []}").unwrap();
    assert_eq!((&*kfdef.name, &*kfdef.namespace), ("src", "kubeflow"));
}

#[test]
fn parameters_keep_their_text() {
    let spec = "spec:
  applications:
  - name: a
    kustomizeConfig:
      repoRef: {name: r}
      parameters:
      - {name: a, value: OFF}
      - {name: b, value: 1.10}
      - {name: c, value: 123456789012345678901234}
      - {name: d}";
    let kfdef = read("v1beta1", spec).unwrap();
    let parameters = &kfdef.entries[0].kustomize_config.parameters;
    let values: Vec<&str> = parameters.iter().map(|p| p.value.as_str()).collect();
    assert_eq!(values, ["OFF", "1.10", "123456789012345678901234", ""]);
}

#[test]
fn v1alpha1_keeps_its_gcp_settings_in_the_spec() {
    let spec = "spec: {applications: [], platform: gcp, project: p, email: e@x, useIstio: true}";
    let kfdef = read("v1alpha1", spec).unwrap();
    let [plugin] = &kfdef.plugins[..] else {
        panic!("{:?}", kfdef.plugins);
    };
    assert!(matches!(&**plugin, Plugin::Gcp(gcp) if *gcp.project == "p" && *gcp.email == "e@x"));
}

#[test]
fn faults_name_their_line() {
    assert_eq!(
        refusal("v2", "spec: {}"),
        "k.yaml:1: `kfdef.apps.kubeflow.org/v2` is not a version of KfDef"
    );
    assert_eq!(
        refusal("v1alpha1", "spec:\n  components: [argo]"),
        "k.yaml:4: this KfDef lists ksonnet components, which kfx does not build"
    );
    assert_eq!(
        refusal("v1", "spec:\n  applications:\n  - name: a\n    kustomizeConfig: {}"),
        "k.yaml:6: `repoRef` is missing"
    );
    assert_eq!(
        refusal(
            "v1",
            "spec:\n  applications: []\n  repos:\n  - {name: r, uri: a}\n  - {name: r, uri: b}"
        ),
        "k.yaml:7: two repos are named `r`"
    );
}

#[test]
fn a_list_past_its_limit_is_refused() {
    let spec = |count| {
        let entry = "\n  - {name: a, kustomizeConfig: {repoRef: {name: r}}}";
        format!("spec:\n  applications:{}", entry.repeat(count))
    };
    assert!(read("v1", &spec(KFDEF_ENTRIES)).is_ok());
    assert_eq!(
        refusal("v1", &spec(KFDEF_ENTRIES + 1)),
        "k.yaml:1005: this is a list of more than 1000 applications"
    );
    let repos = Vec::from_iter((0..=KFDEF_ENTRIES).map(|n| format!("{{name: r{n}, uri: a}}")));
    assert_eq!(
        refusal("v1", &format!("spec: {{applications: [], repos: [{}]}}", repos.join(", "))),
        "k.yaml:3: this is a list of more than 1000 repos"
    );
    let overlays = format!("{{name: r}}, overlays: [{}]", "a, ".repeat(OVERLAYS + 1));
    assert_eq!(
        refusal("v1", &spec(1).replace("{name: r}", &overlays)),
        "k.yaml:5: this is a list of more than 100 overlays"
    );
}
