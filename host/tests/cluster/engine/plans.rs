//! `plan`, `run FILE` and `run --confirm`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use testbed::ControlPlane;

use super::manifests::*;
use super::site::{Site, assert_says, summary};
use crate::support::Outcome;

fn run_plan(site: &Site, flags: &str) -> Outcome {
    site.project.kfx(["run", "up.plan", "--wait=none"].into_iter().chain(flags.split_whitespace()))
}

#[track_caller]
fn refusal(site: &Site, flags: &str) -> String {
    let (outcome, writes) = site.recording(|| run_plan(site, flags));
    assert!(writes.is_empty(), "{writes:#?}");
    outcome.failure()
}

fn settings(value: u32) -> String {
    config_map("settings", &format!("a: '{value}'"))
}

#[test]
#[ignore = "needs an API server"]
fn a_plan_applies_what_was_reviewed_whatever_the_config_has_become() {
    let site = Site::new("planned", &[&settings(1), &config_map("old", ""), ACCOUNT]);
    site.run();
    site.want(&[&settings(2), &secret("password: hunter2"), ACCOUNT]);
    let (planned, writes) = site.recording(|| site.kfx("plan -o up.plan").success());
    assert!(writes.is_empty() && !planned.to_string().contains("hunter2"), "{writes:#?}{planned}");
    assert_says(
        &planned.stdout,
        &["1 created, 1 configured, 1 unchanged, 1 deleted", "+  a: \"2\""],
    );
    assert_eq!(
        site.project.path("up.plan").metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );

    fs::remove_dir_all(site.project.path("app")).unwrap();
    assert_eq!(
        summary(&run_plan(&site, "").success()),
        "1 created, 1 configured, 1 unchanged, 1 deleted"
    );
    assert_eq!(site.get("configmap/settings")["data"]["a"], "2");
    assert_eq!(summary(&run_plan(&site, "").success()), "3 unchanged");
    site.want(&[&settings(2), &secret("password: hunter2"), ACCOUNT]);
    site.assert_settled();
}

#[test]
#[ignore = "needs an API server"]
fn a_plan_is_overtaken_by_a_run_that_changes_something_and_by_no_other() {
    let site = Site::new("overtaken", &[&settings(1)]);
    let run_with = |value| {
        site.want(&[&settings(value)]);
        site.run();
    };
    run_with(1);
    site.want(&[&settings(2)]);
    site.kfx("plan -o up.plan").success();
    run_with(1);
    run_plan(&site, "--dry-run=server").success();
    run_with(3);
    assert_says(
        &refusal(&site, ""),
        &["a later run of overtaken/overtaken has overtaken the plan up.plan"],
    );
    run_with(1);
    assert_says(&refusal(&site, ""), &["has overtaken"]);

    site.kfx("plan -o up.plan").success();
    site.kfx("delete").success();
    assert_says(&refusal(&site, ""), &["has overtaken"]);
}

#[test]
#[ignore = "needs an API server"]
fn a_plan_is_refused_for_another_cluster_installation_or_flag() {
    let site = Site::new("elsewhere", &[&settings(1)]);
    site.kfx("plan -o up.plan").success();
    let other = ControlPlane::start().unwrap();
    let mark = other.mark().unwrap();
    let said = refusal(&site, &format!("--kubeconfig={}", other.kubeconfig().display()));
    assert_says(&said, &["is for another cluster"]);
    assert!(other.writes_since(mark).unwrap().is_empty());
    assert_says(
        &refusal(&site, "--name other"),
        &["is for another installation, elsewhere/elsewhere"],
    );
    assert_says(
        &refusal(&site, "--recreate"),
        &["--recreate would change what the plan up.plan does"],
    );
    assert_says(&site.project.kfx(["build", "up.plan"]).failure(), &["is a plan, not a config"]);
}

#[test]
#[ignore = "needs an API server"]
fn a_plan_deletes_only_what_it_showed() {
    let kept = with_metadata(&config_map("kept", ""), "annotations: {kfx/keep: x}");
    let site = Site::new("shown", &[&settings(1), &kept, ACCOUNT]);
    site.run();
    site.want(&[&settings(1), ACCOUNT]);
    site.kfx("plan -o up.plan").success();
    site.kubectl("annotate configmap/kept kfx/keep-");
    run_plan(&site, "").success();
    assert!(site.has("configmap/kept"));
}

#[test]
#[ignore = "needs an API server"]
fn a_plan_recreates_only_what_it_showed_and_does_not_undo_a_later_deletion() {
    let fixed = |name: &str, value| {
        format!(
            "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}, immutable: true, data: {{a: '{value}'}}}}"
        )
    };
    let site = Site::new("as-shown", &[&fixed("a", 1), &fixed("b", 1)]);
    site.configure("[{name: app, manifests: app}, {name: other, manifests: other}]");
    site.write("other/objects.yaml", &[ACCOUNT]);
    site.run();
    site.want(&[&fixed("a", 2), &fixed("b", 1)]);
    site.kfx("plan --recreate -o up.plan").success();
    site.kubectl_with("replace --force", &[&fixed("b", 9)]);
    assert_says(&run_plan(&site, "").stderr, &["the plan did not show that it is recreated"]);
    assert_eq!(site.get("configmap/b")["data"]["a"], "9");

    site.kubectl("delete configmap/b");
    run_plan(&site, "").success();
    site.kfx("delete --application other").success();
    assert_says(&refusal(&site, ""), &["has overtaken"]);
}

#[test]
#[ignore = "needs an API server"]
fn no_format_of_a_plan_shows_a_secrets_live_value() {
    let site = Site::new("old-value", &[]);
    let want = |password| {
        site.want(&[
            &secret(&format!("k: {password}")),
            &config_map("copy", &format!("k: pw={password}")),
        ])
    };
    want("hunter-old");
    site.run();
    want("hunter-new");
    for format in ["text", "json", "markdown", "html"] {
        let shown = site.kfx(&format!("plan -o up.plan --output {format}")).success().stdout;
        assert!(shown.contains("pw=(secret 2)") && !shown.contains("hunter"), "{shown}");
    }
}

#[test]
#[ignore = "needs an API server"]
fn a_plan_that_would_fail_is_not_saved_and_no_other_file_is_replaced() {
    let site = Site::new("unsaved", &[&service("web", "clusterIP: None")]);
    site.run();
    assert_says(
        &site.kfx("plan -o config.yaml").failure(),
        &["config.yaml exists, and is not a plan"],
    );
    for spec in ["ports: [port: 80]", "clusterIP: None, tpye: ClusterIP"] {
        site.want(&[&service("web", spec)]);
        let outcome = site.kfx("plan -o up.plan");
        assert!(outcome.exit == 1 && !site.project.path("up.plan").exists(), "{outcome}");
    }
}

#[test]
#[ignore = "needs an API server"]
fn confirm_shows_the_summary_and_applies_only_after_a_yes() {
    let site = Site::new("confirmed", &[&web("", "", "")]);
    let answer = |text| {
        site.project.kfx_with_stdin(["run", "config.yaml", "--confirm", "--wait=none"], text)
    };
    for text in ["", "n\n"] {
        let (outcome, writes) = site.recording(|| answer(text));
        assert!(writes.is_empty(), "{writes:#?}");
        assert_says(
            &outcome.failure(),
            &[
                "confirmed: 1 created",
                "+ web:1",
                "Really apply these changes?",
                "nothing was changed",
            ],
        );
    }
    assert_eq!(summary(&answer("y\n").success()), "1 created");
    assert!(!answer("").success().stderr.contains("Really"));
}
