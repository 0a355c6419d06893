//! What kfx says of a workload that is not ready. The test plays the controllers and the kubelet.

use std::io::Write;
use std::os::unix::net::UnixListener;
use std::thread;

use rustls::{ServerConnection, StreamOwned};
use serde_json::{Value, json};
use testbed::ControlPlane;

use super::manifests::*;
use super::site::{Site, assert_says, eventually};
use crate::standin::self_signed;
use crate::support::web::{self, Request};

/// Answers for every node, through the control plane's tunnel. Only a crashed run has a log.
fn serve_logs(plane: &ControlPlane) {
    let (certificate, key) = self_signed(plane.dir()).unwrap();
    let (tls, listener) =
        (web::tls_config(&certificate, &key), UnixListener::bind(plane.egress_socket()).unwrap());
    thread::spawn(move || {
        for mut tunnel in listener.incoming().flatten() {
            Request::read(&mut tunnel);
            tunnel.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            let mut stream = StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), tunnel);
            let Some(request) = Request::read(&mut stream) else { continue };
            let has_crashed = request.is("GET", "/migrate/web?")
                || request.is("GET", "/web-a/web?") && request.is("GET", "previous=true");
            let log =
                if has_crashed { "starting\n\x1b[31mcannot log in with hunter2\n" } else { "" };
            stream.write_all(&web::response(200, &[], log.as_bytes())).unwrap();
            stream.flush().unwrap();
        }
    });
}

fn add(site: &Site, object: &Value, status: &Value) {
    site.kubectl_with("create", &[&object.to_string()]);
    let name = format!(
        "{}/{}",
        object["kind"].as_str().unwrap(),
        object["metadata"]["name"].as_str().unwrap()
    );
    let patch = format!("--patch={}", json!({"status": status}));
    site.plane
        .kubectl(["patch", &name, "--namespace", site.name, "--subresource=status", &patch])
        .unwrap();
}

fn add_node(site: &Site) {
    let node = json!({"addresses": [{"type": "InternalIP", "address": "127.0.0.1"}], "daemonEndpoints": {"kubeletEndpoint": {"Port": 10250}}});
    add(site, &json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "node"}}), &node);
}

fn add_pod(site: &Site, name: &str, app: &str, status: &Value) {
    let spec = json!({"nodeName": "node", "serviceAccountName": "web", "containers": [{"name": "web", "image": "web:1"}]});
    add(
        site,
        &json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "labels": {"app": app}}, "spec": spec}),
        status,
    );
}

fn add_event(site: &Site, kind: &str, name: &str, message: &str) {
    let object = json!({"kind": kind, "name": name, "namespace": site.name});
    let event = json!({
        "apiVersion": "v1", "kind": "Event", "metadata": {"name": name}, "involvedObject": object,
        "type": "Warning", "reason": "Failed", "message": message,
    });
    site.kubectl_with("create", &[&event.to_string()]);
}

#[test]
#[ignore = "needs an API server"]
fn an_unready_workload_is_explained_by_its_pods_events_and_log() {
    let plane = ControlPlane::start().unwrap();
    serve_logs(&plane);
    let site = Site::on(&plane, "shop", &[DEPLOYMENT, ACCOUNT, &secret("password: hunter2")]);
    site.run();
    add_node(&site);
    let crashed = json!({"phase": "Running", "containerStatuses": [{
        "name": "web", "image": "web:1", "imageID": "", "ready": false, "restartCount": 3,
        "state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": {"terminated": {"exitCode": 137, "reason": "OOMKilled"}},
    }]});
    let unscheduled = json!({"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "no GPU is free"}]});
    add_pod(&site, "web-a", "web", &crashed);
    add_pod(&site, "web-b", "web", &crashed);
    add_pod(&site, "web-c", "web", &unscheduled);
    add_pod(&site, "other", "other", &json!({"reason": "Evicted"}));
    add_event(&site, "ReplicaSet", "web-5d9f", "exceeded quota");
    add_event(&site, "ReplicaSet", "web-cache-5d9f", "of another Deployment");
    add_event(&site, "Pod", "other", "of another pod");

    let failed = site.kfx("run --timeout 2s --output json");
    insta::assert_snapshot!(failed.stderr.split_once("error: ").unwrap().1, @r"
    1 object did not become ready
     |
     = cause: Deployment/shop/web: timed out: 0 of 2 pods are created
                pod web-a: container web: CrashLoopBackOff; last time it exited with code 137 (OOMKilled)
                pod web-c: Unschedulable: no GPU is free
                event: ReplicaSet/web-5d9f: Failed: exceeded quota
                log of the container web in web-a:
                | starting
                | �[31mcannot log in with ***
     = hint: run kfx again to go on waiting, or raise --timeout
    ");
    let objects = failed.json()["objects"].take();
    let diagnosis = &objects
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["kind"] == "Deployment")
        .unwrap()["diagnosis"];
    assert_eq!(diagnosis["log"]["pod"], "web-a");
    let phrases = ["OOMKilled", "no GPU is free", "exceeded quota", "cannot log in with ***"];
    assert_says(&site.kfx("status").stdout, &phrases);

    site.want(&[
        DEPLOYMENT,
        ACCOUNT,
        &secret("password: hunter2"),
        &after_web(&config_map("later", "")),
    ]);
    assert_says(&site.kfx("run --timeout 2s --wait dependencies").stderr, &phrases);
}

#[test]
#[ignore = "needs an API server"]
fn a_failed_hook_shows_its_log_before_its_policy_deletes_it() {
    let plane = ControlPlane::start().unwrap();
    serve_logs(&plane);
    let hook = "
apiVersion: v1
kind: Pod
metadata: {name: migrate, annotations: {helm.sh/hook: post-install, helm.sh/hook-delete-policy: hook-failed}}
spec: {nodeName: node, serviceAccountName: web, restartPolicy: Never, containers: [{name: web, image: 'web:1'}]}";
    let site = Site::on(&plane, "shop", &[hook, ACCOUNT, &secret("password: hunter2")]);
    add_node(&site);
    let run = site.spawn("run", "log");
    eventually(|| site.has("pod/migrate"));
    let failed = json!({"status": {"phase": "Failed", "containerStatuses": [{
        "name": "web", "image": "web:1", "imageID": "", "ready": false, "restartCount": 0, "state": {"terminated": {"exitCode": 3}},
    }]}});
    site.kubectl(&format!("patch pod/migrate --subresource=status --patch={failed}"));
    assert_eq!(run.exit(), Some(1));
    let phrases = ["post-install hook failed", "exited with code 3", "cannot log in with ***"];
    assert_says(&site.project.read("log"), &phrases);
    assert!(!site.has("pod/migrate"));
}
