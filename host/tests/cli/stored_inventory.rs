//! Every release must open the inventory that an earlier one left in a cluster.
//!
//! `frozen/inventory-1.json` is what `kubectl get configmaps` returned for one, with its namespaced
//! half cut into two parts. `inventory-1-generated.json` has the keys that were added to that format.
//! Never edit either, or what is expected of it.

use std::io::{self, Read};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::api_server::{ApiServer, is_write, kubeconfig, list};
use crate::support::Project;

const CONFIG: &str = "{apiVersion: kfx/v1, kind: Pipeline, metadata: {name: Corner Shop}, spec: {sources: [{manifests: objects.yaml}]}}";

fn frozen() -> Value {
    include_str!("../frozen/inventory-1.json").parse::<Value>().unwrap()["items"].take()
}

/// A cluster that has `inventory`, and every object that it lists.
fn cluster(inventory: Value) -> (ApiServer, Project) {
    let server = ApiServer::start(move |request| {
        if request.is("GET", "labelSelector=kfx%2Finstallation%3Dkfx-corner-shop-61867ba9e0") {
            return Some(list(inventory.clone()));
        }
        let names = match request.target.split_once("metadata.name%3D") {
            Some((_, name)) => vec![name],
            None => request.is("GET", "/secrets").then(|| vec!["tls", "tls-ca"])?,
        };
        let annotations = json!({"kfx/owner": "default/Corner Shop"});
        let object = |name| json!({"metadata": {"name": name, "namespace": "default", "annotations": annotations}});
        (!request.is("GET", "leases")).then(|| list(names.into_iter().map(object).collect()))
    });
    let project = Project::new()
        .file("config.yaml", CONFIG)
        .file("objects.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}")
        .file("kubeconfig", kubeconfig("test", &server.url));
    (server, project)
}

#[test]
fn format_1_gives_its_objects_scopes_applications_and_edges() {
    let (server, project) = cluster(frozen());
    let objects = |scope| {
        let status =
            project.kfx(["status", "config.yaml", "--scope", scope, "--output", "json"]).json();
        let line = |o: &Value| {
            format!("{} {} {} {}", o["kind"], o["name"], o["application"], o["health"] == "kept")
        };
        Vec::from_iter(
            status["objects"].as_array().unwrap().iter().map(|o| line(o).replace('"', "")),
        )
    };
    assert_eq!(objects("cluster"), ["Namespace stock store false"]);
    let namespaced = [
        "ConfigMap settings front false",
        "PersistentVolumeClaim data store true",
        "Secret login front false",
        "Deployment web front false",
    ];
    assert_eq!(objects("namespaced"), namespaced);

    project.kfx(["delete", "config.yaml", "--wait", "none"]).success();
    let deletions =
        server.requests(|request| request.is("DELETE", "") && !request.target.contains("kfx-"));
    let paths =
        Vec::from_iter(deletions.iter().map(|request| request.target.split('?').next().unwrap()));
    let expected = [
        "/apis/apps/v1/namespaces/default/deployments/web",
        "/api/v1/namespaces/default/configmaps/settings",
        "/api/v1/namespaces/default/secrets/login",
    ];
    assert_eq!(paths, expected);
}

#[test]
fn format_1_says_which_secrets_hold_generated_keys() {
    let mut inventory: Value =
        include_str!("../frozen/inventory-1-generated.json").parse().unwrap();
    let (server, project) = cluster(inventory["items"].take());
    let said = project.kfx(["delete", "config.yaml", "--wait", "none"]).success().stdout;
    assert!(said.contains("1 deleted, 2 kept"), "{said}");
    assert!(server.requests(|request| request.is("DELETE", "secrets")).is_empty());
}

#[test]
fn a_newer_or_damaged_inventory_is_refused_untouched() {
    let changes = [
        ("/data/format", "2", "has format 2, and this kfx reads only format 1"),
        ("/data/parts", "lost", "is damaged"),
        ("/binaryData/objects.json.gz", "AAAA", "is damaged"),
    ];
    for (pointer, value, phrase) in changes {
        let mut inventory = frozen();
        *inventory[0].pointer_mut(pointer).unwrap() = value.into();
        let (server, project) = cluster(inventory);
        for command in ["run", "delete"] {
            let message = project.kfx([command, "config.yaml", "--yes"]).failure();
            assert!(message.contains(phrase), "{message}");
        }
        assert!(server.requests(is_write).is_empty());
    }
}

#[test]
fn an_inventory_that_unpacks_past_the_limit_is_refused() {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    io::copy(&mut io::repeat(b' ').take(257 << 20), &mut gzip).unwrap();
    let mut inventory = frozen();
    inventory[0]["binaryData"]["objects.json.gz"] =
        BASE64_STANDARD.encode(gzip.finish().unwrap()).into();
    let message = cluster(inventory).1.capped().kfx(["status", "config.yaml"]).failure();
    assert!(message.contains("larger than 256 MiB"), "{message}");
}
