//! `history`, `rollback`, `list` and `run --rollback-on-failure`.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::manifests::*;
use super::site::{Site, assert_says, summary};
use crate::support::Outcome;

fn settings(value: u32) -> String {
    config_map("settings", &format!("a: '{value}'"))
}

fn run_with(site: &Site, value: u32) {
    site.want(&[&settings(value), ACCOUNT]);
    site.run();
}

fn value(site: &Site) -> Value {
    site.get("configmap/settings")["data"]["a"].take()
}

/// With no config.
fn by_name(site: &Site, line: &str) -> Outcome {
    site.project.kfx(line.split(' ').chain(["--name", site.name, "--namespace", site.name]))
}

/// As in `1 2! 3`, where revision 2 did not succeed.
pub fn revisions(site: &Site) -> String {
    let history = by_name(site, "history --output json").success().json();
    let short = |it: &Value| {
        format!("{}{}", it["revision"], if it["succeeded"] == true { "" } else { "!" })
    };
    Vec::from_iter(history["revisions"].as_array().unwrap().iter().map(short)).join(" ")
}

#[test]
#[ignore = "needs an API server"]
fn a_rollback_needs_nothing_but_the_cluster_and_shows_its_diff() {
    let site = Site::new("taken-back", &[&settings(1), &secret("password: hunter2"), ACCOUNT]);
    site.run();
    site.want(&[&settings(2), &config_map("new", ""), ACCOUNT]);
    site.run();
    site.assert_settled();
    let latest = by_name(&site, "history --output json").json()["revisions"][1].take();
    assert!(
        latest["user"] == "admin"
            && latest["time"].as_str().unwrap().parse::<jiff::Timestamp>().is_ok()
    );

    fs::remove_dir_all(site.project.path("app")).unwrap();
    let (preview, writes) = site.recording(|| by_name(&site, "rollback --dry-run").success());
    assert!(writes.is_empty() && preview.stdout.contains("+  a: \"1\""), "{writes:#?}{preview}");
    let rollback = by_name(&site, "rollback").success();
    assert!(
        rollback.stdout.starts_with(&preview.stdout)
            && !rollback.to_string().contains("aHVudGVyMg")
    );
    assert_eq!(summary(&rollback), "1 created, 1 configured, 1 unchanged, 1 deleted");
    assert_eq!(revisions(&site), "1 2 3");
    assert_says(&by_name(&site, "history").stdout, &["rollback to 1"]);
    site.want(&[&settings(1), &secret("password: hunter2"), ACCOUNT]);
    site.assert_settled();

    site.kfx("rollback 2").success();
    assert_eq!(value(&site), "2");
    assert_says(&site.refusal("rollback 9"), &["has no revision 9"]);
    by_name(&site, "status").success();
    let listed = site.project.kfx(["list", "--output=json"]).success().json();
    let own = listed["installations"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["name"] == site.name)
        .unwrap();
    assert_eq!([&own["objects"], &own["latest"]["revision"]], [3, 4]);
    by_name(&site, "delete").success();
    assert_eq!(site.kubectl("get secrets,configmaps --output=name"), "");
}

#[test]
#[ignore = "needs an API server"]
fn ten_revisions_are_kept_and_the_last_good_one_is_always_among_them() {
    let site = Site::new("trimmed", &[]);
    run_with(&site, 1);
    run_with(&site, 2);
    for value in 3..14 {
        site.want(&[&settings(value), ACCOUNT, &service("bad", "ports: [port: 0]")]);
        assert_eq!(site.kfx("run --no-check").exit, 1);
    }
    assert_eq!(revisions(&site), "2 5! 6! 7! 8! 9! 10! 11! 12! 13!");
    assert_eq!(site.kubectl("get secrets --output=name").lines().count(), 10);
    site.kfx("rollback").success();
    assert_eq!(value(&site), "2");
}

#[test]
#[ignore = "needs an API server"]
fn a_large_revision_is_kept_in_several_secrets() {
    let mut random = fastrand::Rng::with_seed(0);
    let mut noise = |name| {
        config_map(
            name,
            &format!("a: x{}", String::from_iter((0..900_000).map(|_| random.alphanumeric()))),
        )
    };
    let (first, second) = (noise("first"), noise("second"));
    let site = Site::new("in-parts", &[&first, &second]);
    site.run();
    assert_eq!(site.kubectl("get secrets --output=name").lines().count(), 2);
    site.want(&[&first, &config_map("second", "")]);
    site.run();
    site.kfx("rollback --stat").success();
    site.want(&[&first, &second]);
    site.assert_settled();
}

#[test]
#[ignore = "needs an API server"]
fn a_rollback_keeps_data_and_names_what_it_cannot_undo() {
    let site = Site::new(
        "one-way",
        &[&settings(1), &crd_with(&[("v1", "")]), &widget_with("v1", ""), ACCOUNT],
    );
    site.run();
    let extra = config_map("extra", "");
    site.want(&[
        &settings(2),
        &crd_with(&[("v1", ""), ("v2", "")]),
        &widget_with("v2", ""),
        ACCOUNT,
        CLAIM,
        &extra,
    ]);
    site.run();

    let rollback = site.kfx("rollback --wait none");
    assert_eq!(rollback.exit, 1);
    let crd = "widgets.one-way.example.com: cannot be rolled back, and stays as it is: spec.versions drops the version v2";
    assert_says(&rollback.stderr, &[crd]);
    assert_says(
        &rollback.stdout,
        &["kept (it may hold data", "PersistentVolumeClaim/one-way/data"],
    );
    assert!(value(&site) == "1" && site.has("pvc/data") && !site.has("configmap/extra"));

    site.kfx("rollback 2 --wait none").success();
    site.assert_settled();
    assert_says(&site.kfx("rollback 1 --delete-data").stderr, &["with users' data without --yes"]);
    assert!(site.has("pvc/data"));
}

#[test]
#[ignore = "needs an API server"]
fn a_run_of_one_application_is_recorded_with_the_others_as_they_were() {
    let site = Site::new("partial", &[&settings(1)]);
    let other =
        |value| site.write("other/objects.yaml", &[&config_map("other", &format!("a: '{value}'"))]);
    site.configure("[{name: app, manifests: app}, {name: other, manifests: other}]");
    other(1);
    site.run();
    site.want(&[&settings(2)]);
    other(2);
    for line in ["run --application app", "run --application app", "run"] {
        site.kfx(line).success();
    }
    assert_eq!(revisions(&site), "1 2 3");
    let both = || json!([value(&site), site.get("configmap/other")["data"]["a"]]);
    site.kfx("rollback 1 --application app").success();
    assert_eq!(both(), json!(["1", "2"]));
    site.kfx("rollback 2").success();
    assert_eq!(both(), json!(["2", "1"]));
}

#[test]
#[ignore = "needs an API server"]
fn a_rollback_that_was_killed_is_finished_and_not_undone() {
    let site = Site::new("resumed", &[&settings(1), &web("", "", "replicas: 1")]);
    site.run();
    site.want(&[&settings(2), &web("", "", "replicas: 2")]);
    site.run();
    let rollback = site.spawn("rollback", "log");
    site.await_log("log", "configured Deployment");
    drop(rollback);
    assert_eq!(revisions(&site), "1 2 3!");
    site.kfx("rollback --wait none").success();
    assert_eq!((revisions(&site).as_str(), value(&site)), ("1 2 3", json!("1")));
}

#[test]
#[ignore = "needs an API server"]
fn a_failed_run_is_undone_on_request_but_a_first_install_stays() {
    let run = "run --rollback-on-failure --timeout 2s --output json";
    let site = Site::new("atomic", &[&settings(1), ACCOUNT, &web("", "", "")]);
    assert_says(&site.kfx(run).stderr, &["no earlier revision that succeeded"]);
    assert!(site.has("deployment/web"));

    run_with(&site, 2);
    site.want(&[&settings(3), ACCOUNT, &web("", "", ""), CLAIM]);
    let outcome = site.kfx(run);
    let report = outcome.json();
    assert!(
        outcome.exit == 1
            && report["succeeded"] == false
            && report["rollback"]["succeeded"] == true,
        "{outcome}"
    );
    assert!(value(&site) == "2" && !site.has("deployment/web") && site.has("pvc/data"));
    assert_eq!(revisions(&site), "1! 2 3! 4");

    // What fails without having changed anything has nothing to undo.
    site.want(&[&settings(5), ACCOUNT, &web("", "", "")]);
    site.run();
    assert!(site.kfx(run).json()["rollback"].is_null() && value(&site) == "5");
}

#[test]
#[ignore = "needs an API server"]
fn a_failed_return_to_a_good_revision_goes_back_no_further() {
    let site = Site::new("no-further", &[]);
    run_with(&site, 1);
    for (value, line) in [
        (2, "run --wait none"),
        (3, "run --timeout 1s"),
        (2, "run --timeout 1s --rollback-on-failure"),
    ] {
        site.want(&[&settings(value), ACCOUNT, &web("", "", "")]);
        site.kfx(line);
    }
    assert!(value(&site) == "2" && site.has("deployment/web"));
}

#[test]
#[ignore = "needs an API server"]
fn each_application_goes_back_to_its_own_last_good_state() {
    let site = Site::new("by-parts", &[&settings(1)]);
    let other = |objects: &[&str]| site.write("other/objects.yaml", objects);
    site.configure("[{name: app, manifests: app}, {name: other, manifests: other}]");
    other(&[ACCOUNT]);
    site.run();
    site.want(&[&settings(2), &web("", "", "")]);
    assert_eq!(site.kfx("run --application app --timeout 1s").exit, 1);
    other(&[ACCOUNT, &config_map("other", "")]);
    site.kfx("run --application other").success();
    run_with_only(&site, 3);
    assert_says(&site.kfx("rollback --dry-run").success().stderr, &["revision 1,"]);

    other(&[ACCOUNT, &config_map("other", "a: b")]);
    site.run();
    site.kfx("rollback --application app").success();
    assert!(value(&site) == "1" && site.has("configmap/other"));

    site.configure("[{name: app, manifests: app}, {name: other, manifests: other}, {name: new, manifests: new}]");
    site.write("new/objects.yaml", &[&web("", "", "")]);
    site.kfx("run --application new --timeout 1s --rollback-on-failure");
    assert!(!site.has("deployment/web") && site.has("configmap/other"));
}

fn run_with_only(site: &Site, value: u32) {
    site.want(&[&settings(value)]);
    site.run();
}

#[test]
#[ignore = "needs an API server"]
fn what_a_run_without_history_added_is_left_alone() {
    let site = Site::new("unrecorded", &[]);
    run_with(&site, 1);
    run_with(&site, 2);
    site.want(&[&settings(3), ACCOUNT, &config_map("more", "")]);
    site.run();
    let secrets = site.kubectl("get secrets --output=name");
    site.kubectl(&format!("delete {}", secrets.lines().last().unwrap()));
    site.kfx("rollback").success();
    assert!(value(&site) == "2" && site.has("configmap/more"));
}

/// `frozen/revisions-1.json` is what `kubectl get secrets` returned for two revisions. Never edit it,
/// or what is expected of it.
#[test]
#[ignore = "needs an API server"]
fn format_1_is_rolled_back_to_and_a_damaged_or_newer_revision_is_refused() {
    let site = Site::new("frozen", &[&settings(0), ACCOUNT]);
    site.run();
    let frozen: Value = include_str!("../../frozen/revisions-1.json").parse().unwrap();
    let restore = |secrets: &Value| {
        site.kubectl("delete secrets --all");
        site.kubectl_with("create", &[&secrets.to_string()]);
    };
    let content =
        BASE64_STANDARD.decode(frozen["items"][0]["data"]["plan"].as_str().unwrap()).unwrap();
    let (mut newer, mut flipped) = (content.clone(), content.clone());
    newer["kfx-plan ".len()] = b'2';
    flipped[content.len() / 2] ^= 1;
    for (content, phrase) in
        [(newer, "has format 2"), (flipped, "is damaged"), (content[..99].to_vec(), "is damaged")]
    {
        let mut secrets = frozen.clone();
        secrets["items"][0]["data"]["plan"] = BASE64_STANDARD.encode(content).into();
        restore(&secrets);
        assert_says(&site.refusal("rollback"), &["revision 1 of frozen/frozen", phrase]);
    }

    restore(&frozen);
    assert_eq!(revisions(&site), "1 2");
    site.kfx("rollback --wait none").success();
    site.want(&[&settings(1), ACCOUNT, DEPLOYMENT, CLUSTER_ROLE, &secret("password: hunter2")]);
    site.assert_settled();
    assert_eq!(revisions(&site), "1 2 3");
}
