//! Real Kubeflow, unedited, through the four main transformers and onto a real API server.
//!
//! An install is slow, so each test makes one and checks all that it can of it.

mod install;
mod upgrade;

use std::process::Command;
use std::time::Duration;

use serde_json::Value;
use testbed::{ControlPlane, Tool, Webhooks, corpus, stdout_of};

use crate::standin::StandIn;
use crate::support::Project;
use install::{Install, Release};

const V1_0: Release =
    Release { tree: "kubeflow-v1.0", source: "kfdef: kfdef/kfctl_istio_dex.v1.0.2.yaml" };
const V1_2: Release =
    Release { tree: "kubeflow-v1.2", source: "kfdef: kfdef/kfctl_istio_dex.v1.2.0.yaml" };
const V1_10: Release = Release { tree: "kubeflow-v1.10", source: "kustomize: example" };

fn old_cluster() -> ControlPlane {
    ControlPlane::options().kubernetes(Tool::KUBERNETES_1_21).start().unwrap()
}

/// Installs `release`, which has `objects` of its own, and then runs again.
fn installs_once(plane: &ControlPlane, release: Release, objects: usize) {
    let install = Install::new(plane, release);
    let writes = install.run("none");
    install::assert_one_pass(&writes);

    let live = install.live_objects();
    assert!(live.len() > objects, "{} objects, with Dex's certificate", live.len());
    install::assert_mirrored_and_proxied(&live);
    let certificate = install.verified_dex_secret();

    let mut writes = install.run("none");
    writes.retain(|write| write.resource != "leases");
    assert!(writes.is_empty(), "a second run wrote {writes:#?}");
    assert_eq!(install.verified_dex_secret(), certificate);
}

#[test]
#[ignore = "needs an API server and the corpus"]
fn v1_10_installs_in_one_pass_and_a_second_run_writes_nothing() {
    installs_once(&ControlPlane::start().unwrap(), V1_10, 611);
}

#[test]
#[ignore = "needs an API server and the corpus"]
fn v1_2_installs_in_one_pass_and_a_second_run_writes_nothing() {
    installs_once(&old_cluster(), V1_2, 570);
}

#[test]
#[ignore = "needs kustomize and the corpus"]
fn v1_10_builds_as_kustomize_builds_it() {
    let example = corpus().unwrap().join(V1_10.tree).join("example");
    let args = ["build".as_ref(), example.as_os_str()];
    let kustomize = Tool::KUSTOMIZE_5_7.program("kustomize").unwrap();
    let theirs = stdout_of(Command::new(kustomize).args(args)).unwrap();
    let ours = Project::new().kfx(args).success().stdout;
    assert!(
        ours == theirs,
        "first at {:?}",
        ours.lines().zip(theirs.lines()).find(|(a, b)| a != b)
    );
}

#[test]
#[ignore = "needs an API server and the corpus"]
fn v1_10_becomes_ready_and_nothing_is_sent_before_its_webhook_answers() {
    let plane = ControlPlane::options().webhooks(Webhooks::On).start().unwrap();
    let stand_in = StandIn::start_slow(&plane, Duration::from_secs(3));
    let install = Install::new(&plane, V1_10);
    install::assert_one_pass(&install.run("all"));

    let calls = stand_in.webhook_calls();
    assert!(calls.iter().all(|call| call.answered), "{calls:#?}");
    // Nor did any slip in before its webhook was registered.
    let live = install.live_objects();
    let guarded = ["Certificate", "ClusterIssuer", "ClusterServingRuntime", "Issuer"];
    let guarded =
        Vec::from_iter(live.iter().filter(|o| guarded.iter().any(|&kind| o["kind"] == kind)));
    assert_eq!(guarded.len(), 23);
    for object in guarded.into_iter().map(install::kind_and_name) {
        assert!(calls.iter().any(|call| call.object == object), "no webhook saw {object}");
    }
    assert_workloads_are_ready(&live);
}

#[test]
#[ignore = "needs an API server and the corpus"]
fn v1_2_becomes_ready() {
    let plane = old_cluster();
    let _stand_in = StandIn::start(&plane);
    let install = Install::new(&plane, V1_2);
    install::assert_one_pass(&install.run("all"));
    assert_workloads_are_ready(&install.live_objects());
}

fn assert_workloads_are_ready(live: &[Value]) {
    let workloads = live.iter().filter(|o| o["kind"] == "Deployment" || o["kind"] == "StatefulSet");
    let unready = workloads.filter(|o| o["status"]["readyReplicas"] != o["spec"]["replicas"]);
    assert_eq!(Vec::from_iter(unready.map(install::kind_and_name)), [""; 0]);
}

#[test]
#[ignore = "needs an API server and the corpus"]
fn v1_0_moves_to_v1_2_and_what_cannot_move_is_named_with_the_reason() {
    let plane = old_cluster();
    // Server-side apply refuses three objects of this release, as it does for kubectl.
    let faults = Install::new(&plane, V1_0).failures("--no-check");
    assert_eq!(faults.len(), 3, "{faults:#?}");
    assert!(faults.values().all(|why| why.contains("typed patch object")), "{faults:#?}");

    let has_old_ui = || {
        let get = ["get", "deployment/metadata-ui", "--namespace=kubeflow", "--ignore-not-found"];
        !plane.kubectl(get).unwrap().is_empty()
    };
    assert!(has_old_ui());

    let install = Install::new(&plane, V1_2);
    let faults = install.failures("--recreate");
    let katib = ["experiments", "suggestions", "trials"];
    let katib = katib.map(|plural| format!("CustomResourceDefinition/{plural}.kubeflow.org"));
    assert!(faults.keys().eq(&katib), "{faults:#?}");
    assert!(faults.values().all(|why| why.contains("drops the version v1alpha3")), "{faults:#?}");

    plane.kubectl(["delete"].into_iter().chain(katib.iter().map(String::as_str))).unwrap();
    install.run("none");
    install::assert_mirrored_and_proxied(&install.live_objects());
    assert!(!has_old_ui(), "it was not pruned");
}
