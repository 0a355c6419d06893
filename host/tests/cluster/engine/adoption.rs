//! Taking over what kubectl or kfctl installed.

use serde_json::json;

use super::manifests::*;
use super::reruns::image;
use super::site::{Site, assert_says};

/// After each way of installing, a field that kfx's manifests lack really goes.
pub fn adopts_what_kubectl_installed(site: &Site) {
    site.kubectl("create namespace $SITE");
    let old = |name| config_map(name, "same: a, changed: b, dropped: c");
    site.kubectl_with("apply", &[&old("applied"), &old("untracked"), DEPLOYMENT]);
    site.kubectl_with("apply --field-manager=kfctl", &[&old("by-kfctl")]);
    site.kubectl_with("create", &[&old("created")]);
    site.kubectl_with(
        "apply --server-side",
        &[&old("server-side"), &secret("same: a, dropped: c")],
    );
    forget_managers(site, "configmap/untracked");
    site.kubectl("label configmap/applied by=hand");

    let names = ["applied", "untracked", "by-kfctl", "created", "server-side"];
    let new = names.map(|name| config_map(name, "same: a, changed: z")).join("\n---\n");
    site.want(&[&new, &secret("same: a"), &DEPLOYMENT.replace("web:1", "web:2")]);
    assert_eq!(site.run(), "7 configured");
    for name in names {
        let live = site.get(&format!("configmap/{name}"));
        assert_eq!(live["data"], json!({"same": "a", "changed": "z"}), "{name}");
        assert_eq!(live["metadata"]["annotations"].as_object().unwrap().len(), 1, "{name}");
    }
    assert_eq!(site.get("secret/login")["data"], json!({"same": "YQ=="}));
    assert_eq!(site.get("configmap/applied")["metadata"]["labels"]["by"], "hand");
    assert_eq!(image(site), "web:2");
    site.assert_settled();
}

#[test]
#[ignore = "needs an API server"]
fn what_kubectl_or_kfctl_installed_is_adopted() {
    adopts_what_kubectl_installed(&Site::new("adopted", &[]));
}

#[test]
#[ignore = "needs an API server"]
fn an_adopted_claim_stays_bound_to_its_volume() {
    let site = Site::new("bound", &[CLAIM]);
    site.kubectl("create namespace $SITE");
    site.kubectl_with("apply", &[&CLAIM.replace("spec: {", "spec: {volumeName: disk, ")]);
    assert_eq!(site.run(), "1 configured");
    assert_eq!(site.get("pvc/data")["spec"]["volumeName"], "disk");
    site.assert_settled();
}

/// The diff must have each line that the run then removes, and no other: no default, say.
pub fn diff_foresees_what_adoption_removes(site: &Site) {
    site.kubectl("create namespace $SITE");
    let old = DEPLOYMENT
        .replace("metadata: {name: web}", "metadata: {name: web, finalizers: [a.example/x]}")
        .replace("envFrom", "ports: [{containerPort: 80}], env: [{name: OLD}], envFrom");
    site.kubectl_with("apply", &[&old, &config_map("settings", "a: b")]);
    site.kubectl_with("apply --server-side", &[&secret("same: a, dropped: c")]);
    site.kubectl("set env deployment/web BY_HAND=1");
    site.want(&[DEPLOYMENT, &config_map("settings", ""), &secret("same: a")]);

    let diff = site.kfx("diff").stdout;
    let removed = diff.lines().filter_map(|line| line.strip_prefix('-')).map(str::trim);
    let removed = Vec::from_iter(removed.filter(|line| !line.starts_with("--")));
    let expected = [
        "data:",
        "a: b",
        "dropped: '***'",
        "finalizers:",
        "- a.example/x",
        "- name: OLD",
        "ports:",
        "- containerPort: 80",
        "protocol: TCP",
    ];
    assert_eq!(removed, expected, "{diff}");

    site.run();
    let live = site.kubectl("get deployment/web configmap/settings secret/login --output=yaml");
    for gone in ["a: b", "dropped", "a.example/x", "OLD", "containerPort"] {
        assert!(!live.contains(gone), "{live}");
    }
    assert_says(&live, &["BY_HAND"]);
}

#[test]
#[ignore = "needs an API server"]
fn diff_shows_the_fields_that_adoption_removes() {
    diff_foresees_what_adoption_removes(&Site::new("foreseen", &[]));
}

/// Makes objects look as if they were older than `managedFields`.
fn forget_managers(site: &Site, objects: &str) {
    let patch = json!({"metadata": {"managedFields": [{}]}});
    site.kubectl(&format!("patch {objects} --type=merge --patch={patch}"));
}

const JOB: &str = "
apiVersion: batch/v1
kind: Job
metadata: {name: once}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: once, image: once}]}}}";

const HOOK: &str = "
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: $SITE}
webhooks:
  - name: guard.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {caBundle: Cg==, service: {namespace: $SITE, name: guard}}";

#[test]
#[ignore = "needs an API server"]
fn controllers_fields_survive_in_an_object_that_has_no_managers() {
    let site = Site::new("ancient", &[]);
    site.kubectl("create namespace $SITE");
    site.kubectl_with("apply", &[&secret("same: a, dropped: c"), DEPLOYMENT, JOB, HOOK]);
    let issued = json!({"metadata": {"finalizers": ["a.example/x"]}, "data": {"issued": "eA=="}});
    site.kubectl(&format!("patch secret/login --patch={issued}"));
    let hook = "validatingwebhookconfiguration/$SITE";
    let bundle = json!({"name": "guard.example.com", "clientConfig": {"caBundle": "cmVhbA=="}});
    site.kubectl(&format!("patch {hook} --patch={}", json!({"webhooks": [bundle]})));
    forget_managers(&site, &format!("secret/login deployment/web job/once {hook}"));

    let scaled = DEPLOYMENT.replace("replicas: 2", "");
    site.want(&[&secret("same: a"), &scaled, AUTOSCALER, JOB, HOOK]);
    let diff = site.kfx("diff");
    assert!(diff.exit == 1 && diff.stdout.contains("-  dropped"), "{diff}");
    assert_eq!(site.run(), "1 created, 4 configured");
    let secret = site.get("secret/login");
    assert_eq!(secret["data"], json!({"same": "YQ==", "issued": "eA=="}));
    assert_eq!(secret["metadata"]["finalizers"], issued["metadata"]["finalizers"]);
    assert_eq!(site.get(hook)["webhooks"][0]["clientConfig"]["caBundle"], "cmVhbA==");
    assert_eq!(site.get("deployment/web")["spec"]["replicas"], 2);
    site.assert_settled();
}

#[test]
#[ignore = "needs an API server"]
fn adoption_for_an_autoscaler_does_not_scale_down() {
    let site = Site::new("rescaled", &[&DEPLOYMENT.replace("replicas: 2", ""), AUTOSCALER]);
    site.kubectl("create namespace $SITE");
    site.kubectl_with("apply", &[DEPLOYMENT]);
    site.run();
    assert_eq!(site.get("deployment/web")["spec"]["replicas"], 2);
}

#[test]
#[ignore = "needs an API server"]
fn what_kubectl_applies_after_adoption_is_left_alone() {
    let site = Site::new("later", &[&secret("key: one")]);
    site.run();
    site.kubectl_with("apply", &[&secret("added: x")]);
    site.want(&[&secret("key: two")]);
    site.run();
    assert_eq!(site.get("secret/login")["data"], json!({"key": "dHdv", "added": "eA=="}));
}

#[test]
#[ignore = "needs an API server"]
fn diff_succeeds_wherever_adoption_would() {
    let site = Site::new("reshaped", &[]);
    site.kubectl("create namespace $SITE");
    let probed = |name: &str, probe: &str| {
        let deployment = DEPLOYMENT.replacen("name: web", &format!("name: {name}"), 1);
        deployment.replace("envFrom", &format!("{probe}envFrom"))
    };
    let http = "livenessProbe: {httpGet: {port: 80}}, ";
    site.kubectl_with("apply", &[&probed("switched", http)]);
    let with_sidecar =
        probed("dropped", http).replace("containers: [", "containers: [{name: side, image: a}, ");
    site.kubectl_with("apply --server-side", &[&with_sidecar]);
    site.kubectl("set image deployment/dropped side=b");

    site.want(&[
        &probed("switched", "livenessProbe: {tcpSocket: {port: 80}}, "),
        &probed("dropped", ""),
    ]);
    let diff = site.kfx("diff");
    assert_eq!(diff.exit, 1, "{diff}");
    assert_says(&diff.stdout, &["tcpSocket", "name: side"]);
    assert_eq!(site.run(), "2 configured");
}
