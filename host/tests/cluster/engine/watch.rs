//! `run --watch`.

use std::fs::{self, File};
use std::io::Write;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use testbed::{ControlPlane, stdout_of};

use super::manifests::*;
use super::site::{Running, Site, assert_says, eventually};

#[test]
#[ignore = "needs an API server"]
fn watch_repairs_drift_follows_the_config_and_outlives_its_mistakes() {
    let site = Site::new("watched", &[ACCOUNT, &config_map("settings", "key: one")]);
    let value = || site.get("configmap/settings")["data"]["key"].take();
    let watch = site.spawn("run --watch", "log");
    site.await_log("log", "watched: 2 created");

    site.kubectl(r#"patch configmap/settings --patch={"data":{"key":"drifted"}}"#);
    eventually(|| value() == "one");
    site.kubectl("delete serviceaccount/web");
    eventually(|| site.has("serviceaccount/web"));

    site.want(&["broken: ["]);
    site.await_log("log", "error");
    site.want(&[ACCOUNT, &config_map("settings", "key: two")]);
    site.await_log("log", "app/objects.yaml has changed");
    eventually(|| value() == "two");
    site.write("app/more.yaml", &[&config_map("more", "")]);
    eventually(|| site.has("configmap/more"));

    // Between rounds it holds no Lease.
    site.kfx("run --timeout 20s").success();
    watch.signal("TERM");
    assert_eq!(watch.exit(), Some(143));
}

/// Longer than files take to settle. Only time can show that nothing happens.
const PAST_SETTLING: Duration = Duration::from_secs(24);

const HEAD: &str =
    "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData:\n  user: me\n";
const TAIL: &str = "  password: hunter2\n";
const FILE: &str = "app/login.yaml";

/// An installation whose Secret has a file of its own.
fn with_login(name: &'static str) -> Site<'static> {
    let site = Site::new(name, &[ACCOUNT, &config_map("settings", "key: one")]);
    site.write(FILE, &[&format!("{HEAD}{TAIL}")]);
    site.run();
    site
}

fn start_watching(site: &Site, flags: &str) -> Running {
    let watch = site.spawn(format!("run --watch {flags}").trim_end(), "log");
    site.await_log("log", " unchanged");
    watch
}

/// Runs `rewrite`, which must leave the Secret as it found it, and asserts that kfx never wrote it.
fn assert_login_untouched(site: &Site, rewrite: impl FnOnce()) {
    let ((), mut writes) = site.recording(|| {
        rewrite();
        site.write("app/later.yaml", &[&config_map("later", "")]);
        eventually(|| site.has("configmap/later"));
    });
    writes.retain(|write| write.name == "login");
    assert!(writes.is_empty(), "{writes:#?}\n{}", site.project.read("log"));
}

fn append(file: &mut File, text: &str) {
    file.write_all(text.as_bytes()).unwrap();
}

/// Writes the Secret's file in two parts, and keeps it open between them.
fn write_slowly(site: &Site, meanwhile: impl FnOnce()) {
    let mut file = File::create(site.project.path(FILE)).unwrap();
    append(&mut file, HEAD);
    meanwhile();
    append(&mut file, TAIL);
}

/// As [`write_slowly`], with no sign that more is to come.
fn write_in_two_steps(site: &Site, meanwhile: impl FnOnce()) {
    site.write(FILE, &[HEAD]);
    meanwhile();
    append(&mut File::options().append(true).open(site.project.path(FILE)).unwrap(), TAIL);
}

fn remove_for_a_while(site: &Site, meanwhile: impl FnOnce()) {
    fs::remove_file(site.project.path(FILE)).unwrap();
    meanwhile();
    site.write(FILE, &[&format!("{HEAD}{TAIL}")]);
}

#[test]
#[ignore = "needs an API server"]
fn a_file_that_is_open_for_writing_is_not_applied_however_long_that_takes() {
    let site = with_login("held-open");
    let _watch = start_watching(&site, "");
    assert_login_untouched(&site, || write_slowly(&site, || sleep(PAST_SETTLING)));
    assert_says(&site.project.read("log"), &["has finished writing app/login.yaml"]);
}

#[test]
#[ignore = "needs an API server"]
fn a_file_that_is_closed_half_written_or_removed_for_seconds_takes_nothing_away() {
    let site = with_login("in-steps");
    let _watch = start_watching(&site, "");
    assert_login_untouched(&site, || {
        write_in_two_steps(&site, || sleep(Duration::from_secs(4)));
        remove_for_a_while(&site, || {
            // Drift begins a round, too.
            site.kubectl("delete serviceaccount/web");
            sleep(Duration::from_secs(4));
        });
    });
    let lost = ["has lost a part of Secret/login; waiting", "has lost Secret/login; waiting"];
    assert_says(&site.project.read("log"), &lost);
    assert!(site.has("serviceaccount/web"));
}

#[test]
#[ignore = "needs an API server"]
fn a_kustomization_that_is_cut_short_does_not_undo_its_overlay() {
    let (head, tail) = ("resources: [objects.yaml]\n", "replicas: [{name: web, count: 5}]\n");
    let site = Site::new("overlaid", &[ACCOUNT, DEPLOYMENT, &config_map("settings", "")]);
    site.configure("[{name: app, kustomize: app}]");
    site.write("app/kustomization.yaml", &[&format!("{head}{tail}")]);
    site.run();
    let _watch = start_watching(&site, "--wait none");
    site.write("app/kustomization.yaml", &[head]);
    sleep(Duration::from_secs(4));
    assert_eq!(site.get("deployment/web")["spec"]["replicas"], 5);
    site.await_log("log", "has lost the end of app/kustomization.yaml");
}

#[test]
#[ignore = "needs an API server"]
fn a_file_that_is_left_empty_prunes_nothing() {
    let site = with_login("left-empty");
    let _watch = start_watching(&site, "");
    assert_login_untouched(&site, || {
        site.write(FILE, &[]);
        sleep(PAST_SETTLING);
        site.write(FILE, &[&format!("{HEAD}{TAIL}")]);
    });
}

#[test]
#[ignore = "needs an API server"]
fn a_git_checkout_that_is_under_way_prunes_nothing() {
    let site = with_login("checking-out");
    let git = |line: &str| {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        stdout_of(git.args(line.split('|')).current_dir(site.project.root())).unwrap();
    };
    site.write(".gitattributes", &["login.yaml filter=slow"]);
    git("init");
    git("add|app");
    let _watch = start_watching(&site, "");
    // git removes the old file before it has the new one's content.
    let filter = format!("filter.slow.smudge=sleep {}; cat", PAST_SETTLING.as_secs());
    fs::remove_file(site.project.path(FILE)).unwrap();
    assert_login_untouched(&site, || git(&format!("-c|{filter}|checkout|--|app")));
    assert_says(&site.project.read("log"), &["until git has finished"]);
}

#[test]
#[ignore = "needs an API server"]
fn the_first_round_takes_nothing_away_for_a_file_that_is_being_written() {
    type Rewrite = fn(&Site, &mut dyn FnMut());
    let rewrites: [(_, Rewrite); 3] = [
        ("first-open", |site, meanwhile| write_slowly(site, meanwhile)),
        ("first-steps", |site, meanwhile| write_in_two_steps(site, meanwhile)),
        ("first-removed", |site, meanwhile| remove_for_a_while(site, meanwhile)),
    ];
    for (name, rewrite) in rewrites {
        let (site, mut watch) = (with_login(name), None);
        assert_login_untouched(&site, || {
            rewrite(&site, &mut || {
                watch = Some(site.spawn("run --watch", "log"));
                eventually(|| {
                    [" until ", name].iter().any(|it| site.project.read("log").contains(it))
                });
                sleep(Duration::from_secs(2));
            });
        });
    }
}

#[test]
#[ignore = "needs an API server"]
fn what_was_really_removed_is_pruned_and_what_changed_for_good_is_recreated() {
    let frozen =
        |value: &str| config_map("frozen", value).replace(" data:", " immutable: true, data:");
    let site = with_login("for-good");
    site.write("app/frozen.yaml", &[&frozen("key: one")]);
    site.run();
    // Once before the first round, and once after it.
    fs::remove_file(site.project.path(FILE)).unwrap();
    let _watch = start_watching(&site, "--recreate");
    site.write("app/frozen.yaml", &[&frozen("key: two")]);
    site.await_log("log", "cannot be changed");
    assert!(site.has("secret/login"));
    eventually(|| !site.has("secret/login"));
    assert_eq!(site.get("configmap/frozen")["data"]["key"], "two");

    site.want(&[&config_map("settings", "")]);
    eventually(|| !site.has("serviceaccount/web"));
    assert!(site.get("configmap/settings")["data"].is_null());
}

#[test]
#[ignore = "needs an API server"]
fn a_fight_slows_down_names_the_other_writer_and_holds_up_no_other_repair() {
    let site = Site::new("fought-over", &[ACCOUNT, DEPLOYMENT, &config_map("settings", "")]);
    let _watch = site.spawn("run --watch --wait none --force-conflicts", "log");
    site.await_log("log", "3 created");
    let image =
        || site.get("deployment/web")["spec"]["template"]["spec"]["containers"][0]["image"].take();
    let overwrite = || {
        site.kubectl("set image deployment/web web=theirs --field-manager=updater");
        site.kubectl("annotate deployment/web --overwrite a=b --field-manager=bystander");
    };
    for _ in 0..5 {
        overwrite();
        eventually(|| image() == "web:1");
    }
    overwrite();
    let warning = "the field manager `updater` keeps changing Deployment/fought-over/web; pausing";
    for pause in ["5s", "10s", "20s"] {
        site.await_log("log", &format!("{warning} {pause}"));
    }
    sleep(Duration::from_secs(2));
    assert_eq!(image(), "theirs");
    site.kubectl("delete serviceaccount/web");
    site.await_log("log", "ServiceAccount/fought-over/web has changed");
}

#[test]
#[ignore = "needs an API server"]
fn a_status_or_anothers_field_begins_no_round_but_a_secrets_string_data_does() {
    let site = Site::new("busy", &[CLAIM, &secret("key: one")]);
    let _watch = site.spawn("run --watch --wait none", "log");
    site.await_log("log", "2 created");
    site.kubectl(r#"patch pvc/data --subresource=status --patch={"status":{"phase":"Lost"}}"#);
    site.kubectl("label secret/login team=theirs");
    sleep(Duration::from_secs(3));
    assert!(!site.project.read("log").contains("has changed"));

    site.kubectl(r#"patch secret/login --patch={"stringData":{"key":"two"}}"#);
    site.await_log("log", "1 configured");
}

#[test]
#[ignore = "needs an API server"]
fn each_round_repeats_its_warnings() {
    let site = Site::new("warned", &[ACCOUNT, &config_map("settings", "key: a, key: b")]);
    let _watch = site.spawn("run --watch", "log");
    site.await_log("log", "2 created");
    site.kubectl("delete serviceaccount/web");
    site.await_log("log", "1 created");
    assert_eq!(site.project.read("log").matches("warning:").count(), 2);
}

#[test]
#[ignore = "needs an API server"]
fn drift_in_any_of_hundreds_of_namespaces_is_seen_without_a_watch_for_each() {
    const COUNT: usize = 200;
    let plane = ControlPlane::options().user("tenant").start().unwrap();
    let each = |manifest: &str| {
        let manifests = (0..COUNT).map(|n| manifest.replace("$NS", &format!("tenant-{n:03}")));
        Vec::from_iter(manifests).join("\n---\n")
    };
    let site = Site::on(&plane, "tenant-000", &[&each(&with_metadata(ACCOUNT, "namespace: $NS"))]);
    let binding = "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding,
        metadata: {name: tenant, namespace: $NS}, subjects: [{kind: User, name: tenant}],
        roleRef: {kind: ClusterRole, name: cluster-admin}}";
    for manifest in [&NAMESPACE.replace("$SITE", "$NS"), binding] {
        plane.kubectl_with_input(["create", "--filename=-"], &each(manifest)).unwrap();
    }
    site.run();

    // The tenant may not watch the whole cluster.
    for (user, most_watches) in [("admin", 1), ("tenant", 100)] {
        let flags =
            format!("--scope namespaced --kubeconfig {}", plane.kubeconfig_for(user).display());
        let _watch = start_watching(&site, &flags);
        let mark = plane.mark().unwrap();
        let last = format!("--namespace=tenant-{} serviceaccount/web", COUNT - 1);
        let lists_of_last = || {
            let mut lists = plane.requests_since(mark).unwrap();
            lists.retain(|it| it.verb == "list" && it.user == user && it.namespace == "tenant-199");
            lists.len()
        };
        eventually(|| user == "admin" || lists_of_last() >= 2);
        sleep(Duration::from_secs(1));
        site.kubectl(&format!("delete {last}"));
        site.await_log("log", "1 created");

        // A watch is logged when it ends, as all do when a round begins.
        let mut watches = plane.requests_since(mark).unwrap();
        watches.retain(|it| {
            it.verb == "watch" && it.user == user && it.user_agent.starts_with("kfx/")
        });
        assert!((1..=most_watches).contains(&watches.len()), "{user}: {}", watches.len());
    }
}
