//! Pushing and pulling a transformer, with a real registry.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;

use base64::prelude::*;
use serde_json::{Value, json};
use testbed::Registry;

use crate::sources::issue_certificate;
use crate::support::{Outcome, Project, repository};

fn project(reference: &str) -> Project {
    let spec =
        json!({"sources": [{"manifests": "map.yaml"}], "transformers": [{"use": reference}]});
    Project::new()
        .file(
            "config.yaml",
            json!({"apiVersion": "kfx/v1", "kind": "Pipeline", "spec": spec}).to_string(),
        )
        .file("map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")
}

fn push(project: &Project, built_in: &str, reference: &str) -> Outcome {
    let module = repository().join(format!("host/builtins/{built_in}.wasm"));
    project.kfx(["transformer", "push", module.to_str().unwrap(), reference])
}

#[test]
#[ignore = "needs docker-registry"]
fn a_pushed_module_has_the_wasm_layout_and_stays_pinned_when_its_tag_moves() {
    let registry = Registry::public().unwrap();
    let reference = format!("oci://{}/team/module:1", registry.host);
    let project = project(&reference).with_own_cache();
    assert!(project.kfx(["build", "config.yaml"]).failure().contains("manifest unknown"));
    push(&project, "ordering", &reference).success();

    let get = |path: &str| -> Value {
        let mut stream = TcpStream::connect(&registry.host).unwrap();
        let accept = "Accept: application/vnd.oci.image.manifest.v1+json";
        write!(stream, "GET /v2/team/module/{path} HTTP/1.0\r\n{accept}\r\n\r\n").unwrap();
        let answer = io::read_to_string(stream).unwrap();
        serde_json::from_str(answer.split_once("\r\n\r\n").unwrap().1).unwrap()
    };
    let manifest = get("manifests/1");
    let layer = &manifest["layers"][0];
    let config = get(&format!("blobs/{}", manifest["config"]["digest"].as_str().unwrap()));
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
    assert_eq!(
        (&layer["mediaType"], &config["os"]),
        (&json!("application/wasm"), &json!("wasip2"))
    );
    assert_eq!(config["layerDigests"], json!([layer["digest"]]));

    project.kfx(["lock", "config.yaml"]).success();
    assert!(project.read("kfx.lock").contains(layer["digest"].as_str().unwrap()));
    push(&project, "api-upgrade", &reference).success();
    fs::remove_dir_all(project.path(".cache/kfx/sources-v1")).unwrap();
    project.kfx(["vendor", "config.yaml", "--locked"]).success();
    assert!(
        project
            .path("kfx-vendor")
            .join(layer["digest"].as_str().unwrap().replace(':', "-"))
            .exists()
    );
    drop(registry);
    fs::remove_dir_all(project.path(".cache/kfx/sources-v1")).unwrap();
    assert_eq!(project.build(["config.yaml", "--offline"]).len(), 1);
}

#[test]
#[ignore = "needs docker-registry"]
fn a_private_registry_takes_dockers_login() {
    let registry = Registry::private().unwrap();
    let reference = format!("oci://{}/module:1", registry.host);
    let project = project(&reference);
    let log_in = |login: &str| {
        let auths = json!({"auths": {&registry.host: {"auth": BASE64_STANDARD.encode(login)}}});
        project.write(".docker/config.json", auths.to_string());
    };
    assert!(push(&project, "ordering", &reference).failure().contains("docker login"));
    log_in(Registry::LOGIN);
    push(&project, "ordering", &reference).success();
    assert_eq!(project.build(["config.yaml"]).len(), 1);
    log_in("kfx:hunter2");
    let message = project.kfx(["build", "-v", "config.yaml"]).failure();
    assert!(message.contains("denied access") && !message.contains("hunter2"), "{message}");
}

#[test]
#[ignore = "needs docker-registry"]
fn a_credential_helper_gives_the_login_and_beats_a_stale_one() {
    let registry = Registry::private().unwrap();
    let (host, reference) = (&registry.host, format!("oci://{}/module:1", registry.host));
    let project = project(&reference);
    let programs = project.path("bin");
    let project = project.env("PATH", programs);
    let install = |script: &str| {
        let file = "bin/docker-credential-test";
        project.write(file, format!("#!/bin/sh\nread -r host\n{script}\n"));
        fs::set_permissions(project.path(file), Permissions::from_mode(0o755)).unwrap();
    };
    let (user, password) = Registry::LOGIN.split_once(':').unwrap();
    let login = json!({"Username": user, "Secret": password});
    install(&format!("[ \"$1 $host\" = 'get {host}' ] && echo '{login}'"));

    project.write(".docker/config.json", json!({"credHelpers": {host: "test"}}).to_string());
    push(&project, "ordering", &reference).success();
    let stale = json!({host: {"auth": BASE64_STANDARD.encode("kfx:stale")}});
    project.write(".docker/config.json", json!({"credsStore": "test", "auths": stale}).to_string());
    assert_eq!(project.build(["config.yaml"]).len(), 1);

    for (words, is_named) in
        [("credentials not found in native keychain", false), ("hunter2", true)]
    {
        install(&format!("echo {words}; exit 1"));
        let message = project.kfx(["build", "config.yaml"]).failure();
        assert!(message.contains("denied access") && !message.contains("hunter2"), "{message}");
        assert_eq!(message.contains("`docker-credential-test get` failed"), is_named, "{message}");
    }
}

#[test]
#[ignore = "needs docker-registry and openssl"]
fn a_registry_with_a_private_ca_is_trusted_through_ssl_cert_file() {
    let keys = Project::new();
    issue_certificate(&keys);
    let registry = Registry::with_tls(&keys.path("cert.pem"), &keys.path("key.pem")).unwrap();
    let reference = format!("oci://{}/module:1", registry.host);
    let project = project(&reference);
    let message = push(&project, "ordering", &reference).failure();
    assert!(message.contains("has a private CA, set SSL_CERT_FILE"), "{message}");
    let project = project.env("SSL_CERT_FILE", keys.path("ca.pem"));
    push(&project, "ordering", &reference).success();
    assert_eq!(project.build(["config.yaml"]).len(), 1);
}
