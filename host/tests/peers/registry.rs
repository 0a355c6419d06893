//! Pushing and pulling a transformer, with a real registry.

use std::io::{self, Write};
use std::net::TcpStream;

use base64::prelude::*;
use serde_json::{Value, json};
use testbed::Registry;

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
    std::fs::remove_dir_all(project.path(".cache/kfx/sources-v1")).unwrap();
    project.kfx(["vendor", "config.yaml", "--locked"]).success();
    assert!(
        project
            .path("kfx-vendor")
            .join(layer["digest"].as_str().unwrap().replace(':', "-"))
            .exists()
    );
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
