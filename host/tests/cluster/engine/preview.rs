//! `diff`, `run --dry-run=server` and `status`, none of which writes.

use super::manifests::*;
use super::site::{Site, assert_says, without_port};

#[test]
#[ignore = "needs an API server"]
fn diff_and_a_server_dry_run_work_before_the_first_install() {
    let site = Site::new("fresh", &[CRD, &widget("w"), &secret("key: value")]);
    let ((diff, dry_run), writes) =
        site.recording(|| (site.kfx("diff"), site.kfx("run --dry-run=server")));
    assert!(writes.is_empty() && !site.has("namespace/$SITE"));
    assert_eq!(diff.exit, 1);
    assert_says(
        &diff.stdout,
        &["+++ config/Widget/fresh/w", "+kind: CustomResourceDefinition", "+  key: '***'"],
    );
    assert_says(
        &dry_run.success().stdout,
        &["would create Widget/fresh/w", "fresh (dry run): 3 created"],
    );
}

#[test]
#[ignore = "needs an API server"]
fn diff_shows_changes_drift_and_prunes_with_secrets_masked() {
    let site = Site::new(
        "changes",
        &[DEPLOYMENT, &secret("same: alpha, changed: beta"), &config_map("old", "a: b")],
    );
    site.run();
    assert_eq!(site.kfx("diff").success().stdout, "");

    site.kubectl("scale deployment/web --replicas=3");
    site.want(&[DEPLOYMENT, &secret("same: alpha, changed: gamma")]);
    insta::assert_snapshot!(without_port(&site.kfx("diff")), @r"
    exit: 1
    stdout:
    changes: 2 configured, 1 deleted

    Applications (1)
      app  2 configured, 1 deleted

    Deleted (1)
      ConfigMap/changes/old

    --- live/Secret/changes/login
    +++ config/Secret/changes/login
    @@ -1,6 +1,6 @@ data
     apiVersion: v1
     data:
    -  changed: '*** (before)'
    +  changed: '*** (after)'
       same: '***'
     kind: Secret
     metadata:
    --- live/Deployment/changes/web
    +++ config/Deployment/changes/web
    @@ -7,7 +7,7 @@ spec
       namespace: changes
     spec:
       progressDeadlineSeconds: 600
    -  replicas: 3
    +  replicas: 2
       revisionHistoryLimit: 10
       selector:
         matchLabels:
    --- live/ConfigMap/changes/old
    +++ config/ConfigMap/changes/old
    @@ -1,9 +0,0 @@
    -apiVersion: v1
    -data:
    -  a: b
    -kind: ConfigMap
    -metadata:
    -  annotations:
    -    kfx/owner: changes/changes
    -  name: old
    -  namespace: changes
    stderr:
    installation changes/changes in context local (https://SERVER)
    changes (dry run): 2 configured, 1 deleted
    ");

    site.want(&[&DEPLOYMENT.replace("app: web", "app: www")]);
    assert_eq!(site.kfx("diff").exit, 2);
}

#[test]
#[ignore = "needs an API server"]
fn diff_accepts_a_field_that_the_same_run_adds_to_the_crd() {
    let schema = |fields| CRD.replace("x-kubernetes-preserve-unknown-fields: true", fields);
    let site = Site::new("grown", &[&schema("properties: {}"), &widget("w")]);
    site.run();
    let sized = widget("w").replace("kind: Widget", "kind: Widget, size: 1");
    site.want(&[&schema("properties: {size: {type: integer}}"), &sized]);
    let diff = site.kfx("diff");
    assert!(diff.exit == 1 && diff.stdout.contains("+size: 1"), "{diff}");
}

#[test]
#[ignore = "needs an API server"]
fn a_servers_warning_names_its_object_and_a_deprecated_api_is_named_once() {
    let endpoints =
        |name| format!("{{apiVersion: v1, kind: Endpoints, metadata: {{name: {name}}}}}");
    let old_label = web("", "nodeSelector: {beta.kubernetes.io/os: linux}", "");
    let site = Site::new("cautioned", &[&old_label, &endpoints("a"), &endpoints("b")]);
    let said = site.kfx("run --wait none").success().stderr;
    let phrases = [
        "objects.yaml:1: Deployment/cautioned/web: spec.template.spec.nodeSelector",
        "Endpoints/cautioned/a and 1 more: v1 Endpoints is deprecated",
    ];
    assert_says(&said, &phrases);
    assert_eq!(said.matches("warning:").count(), 2, "{said}");
}

#[test]
#[ignore = "needs an API server"]
fn no_secret_value_is_shown_even_where_the_server_quotes_it() {
    let site = Site::new("leak", &[]);
    site.kubectl("create namespace $SITE");
    // This leaves the value in an annotation too.
    site.kubectl_with("apply", &[&secret("key: Old-Password")]);
    let quoted = with_metadata(ACCOUNT, "labels: {key: 'New Password'}");
    let proxied = config_map("proxy", "url: 'http://user:Url-Password@proxy.example'");
    let retyped = secret("key: New Password")
        .replace("kind: Secret", "kind: Secret, type: example.com/other");
    let number = secret("key: 86753091");
    for manifests in
        [[&secret("key: New Password"), &proxied], [&retyped, &quoted], [&number, &proxied]]
    {
        site.want(&manifests.map(String::as_str));
        for command in ["diff -v", "diff --output json", "run -v --yes --output json"] {
            let transcript = site.kfx(command).to_string();
            assert!(transcript.contains("login"), "{transcript}");
            for value in ["Password", "UGFzc3dvcm", "86753091"] {
                assert!(!transcript.contains(value), "{transcript}");
            }
        }
    }
}

#[test]
#[ignore = "needs an API server"]
fn status_names_what_is_not_ready_and_why() {
    let site = Site::new("health", &[DEPLOYMENT, ACCOUNT, CRD]);
    assert_says(&site.refusal("status"), &["the cluster has no installation health/health"]);
    site.run();
    site.kubectl("delete serviceaccount/web");
    insta::assert_snapshot!(without_port(&site.kfx("status")), @r"
    exit: 1
    stdout:
    app  1/3 ready
      missing ServiceAccount/health/web
      progressing Deployment/health/web: 0 of 2 pods are created
    health: 1 of 3 ready
    stderr:
    installation health/health in context local (https://SERVER)
    ");
    site.run();
    site.make_ready("web");
    let status = site.kfx("status --output json").success().json();
    assert_eq!(
        (&status["ready"], &status["objects"][0]["health"]),
        (&true.into(), &"ready".into())
    );
}

#[test]
#[ignore = "needs an API server"]
fn status_waits_for_a_claim_only_if_a_workload_mounts_it() {
    let volumes = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]";
    let pod = format!("{{restartPolicy: Never, containers: [{{name: a, image: a}}], {volumes}}}");
    let nightly = format!(
        "{{apiVersion: batch/v1, kind: CronJob, metadata: {{name: nightly}}, \
         spec: {{schedule: '@daily', jobTemplate: {{spec: {{template: {{spec: {pod}}}}}}}}}}}"
    );
    let site = Site::new("claimed", &[CLAIM, &nightly]);
    site.run();
    site.kfx("status").success();
    site.want(&[CLAIM, &DEPLOYMENT.replace("serviceAccountName: web", volumes)]);
    site.run();
    assert_says(
        &site.kfx("status").stdout,
        &["PersistentVolumeClaim/claimed/data: it is not bound"],
    );
}

#[test]
#[ignore = "needs an API server"]
fn a_diff_hides_the_part_of_a_value_that_a_comma_has_made_a_key() {
    let site = Site::new("comma", &[&secret("password: abc")]);
    site.run();
    site.want(&[&secret("password: abc,hunter2")]);
    for command in ["diff", "run --dry-run=server", "run"] {
        let said = site.kfx(command).to_string();
        assert_says(&said, &["has a key with no `:` after it"]);
        assert!(!said.contains("hunter2"), "{said}");
    }
    assert_eq!(site.get("secret/login")["data"].get("hunter2"), None);
}
