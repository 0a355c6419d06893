//! Modules from a registry that the test scripts. `peers` has a real one.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::web::{Request, Server, response};
use crate::support::{Project, repository};

fn project(registry: &Server) -> Project {
    let config = json!({
        "apiVersion": "kfx/v1",
        "kind": "Pipeline",
        "spec": {"sources": [{"manifests": "map.yaml"}], "transformers": [{"use": format!("oci://{}/m:1", registry.host)}]},
    });
    Project::new()
        .file("config.yaml", config.to_string())
        .file("map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")
}

fn manifest(digest: &str, size: usize) -> Value {
    json!({
        "schemaVersion": 2,
        "config": {"mediaType": "application/vnd.wasm.config.v0+json", "digest": digest, "size": 2},
        "layers": [{"mediaType": "application/wasm", "digest": digest, "size": size}],
    })
}

fn challenge(request: &Request) -> Vec<u8> {
    let host = request.header("host").unwrap();
    let challenge = format!(r#"Bearer realm="http://{host}/token",service="s""#);
    response(401, &[("www-authenticate", &challenge)], b"")
}

/// Serves a module to a client that trades an identity token. `spoil` may damage the layer.
fn registry(spoil: fn(&mut Vec<u8>)) -> (Project, Server) {
    let mut module = std::fs::read(repository().join("host/builtins/ordering.wasm")).unwrap();
    let digest = format!("sha256:{}", hex::encode(Sha256::digest(&module)));
    let manifest = manifest(&digest, module.len());
    spoil(&mut module);
    let server =
        Server::start(move |request| match (&*request.target, request.header("authorization")) {
            ("/token", _) if request.body.ends_with("refresh_token=identity") => {
                response(200, &[], br#"{"access_token": "access"}"#)
            }
            (path, _) if path.starts_with("/token?") => {
                response(200, &[], br#"{"token": "two\nlines"}"#)
            }
            (path, Some("Bearer access")) if path.starts_with("/v2/m/manifests/") => {
                response(200, &[], manifest.to_string().as_bytes())
            }
            (_, Some("Bearer access")) => response(200, &[], &module),
            _ => challenge(request),
        });
    let login = json!({"auths": {&server.host: {"identitytoken": "identity"}}});
    let project = project(&server).file(".docker/config.json", login.to_string());
    (project, server)
}

#[test]
fn an_identity_token_is_traded_for_access() {
    let (project, _server) = registry(|_| {});
    assert_eq!(project.build(["config.yaml"]).len(), 1);
}

#[test]
fn a_layer_that_does_not_match_its_digest_is_refused() {
    let (project, _server) = registry(|module| module[100] ^= 1);
    let message = project.with_own_cache().kfx(["build", "config.yaml"]).failure();
    assert!(message.contains("cannot pull oci://") && message.contains("digest"), "{message}");
}

#[test]
fn a_manifest_that_does_not_match_its_digest_is_refused() {
    let (project, _server) = registry(|_| {});
    let by_digest = format!("/m@sha256:{}", "0".repeat(64));
    project.write("config.yaml", project.read("config.yaml").replace("/m:1", &by_digest));
    let message = project.kfx(["build", "config.yaml"]).failure();
    assert!(message.contains("cannot pull oci://") && message.contains("digest"), "{message}");
}

#[test]
fn a_broken_login_and_a_malformed_token_are_named() {
    let (project, _server) = registry(|_| {});
    let message = project.file(".docker/config.json", "{").kfx(["build", "config.yaml"]).failure();
    assert!(message.contains("cannot read Docker's login"), "{message}");
    assert!(message.contains("malformed token"), "{message}");
}

/// A registry whose answer to the request with `part` in its path has `status` and never ends.
fn endless(part: &'static str, status: u16) -> Project {
    let flood = Server::endless(status).url("/");
    let digest = format!("sha256:{}", "0".repeat(64));
    let server = Server::start(move |request| match &*request.target {
        path if path.contains(part) => response(307, &[("location", &flood)], b""),
        "/v2/" => challenge(request),
        path if path.starts_with("/token") => response(200, &[], br#"{"token": "a"}"#),
        _ => response(200, &[], manifest(&digest, 1_000).to_string().as_bytes()),
    });
    project(&server).capped()
}

#[test]
fn no_answer_of_a_registry_is_read_without_end() {
    for (part, status, words) in [
        ("/token", 200, "its token is larger than 4 MiB"),
        ("/token", 401, "the registry denied access"),
        ("/manifests/", 200, "its manifest is larger than 4 MiB"),
        ("/manifests/", 404, "the registry answered 404"),
        ("/blobs/", 200, "its layer is larger than its manifest says"),
        ("/blobs/", 400, "the registry answered 400"),
    ] {
        let message = endless(part, status).kfx(["build", "config.yaml"]).failure();
        assert!(message.contains(words), "{message}");
    }
    let push = ["transformer", "push", "puppet.wasm"];
    let project =
        endless("/uploads/", 400).file("puppet.wasm", include_bytes!("../puppet/puppet.wasm"));
    let config: Value = project.read("config.yaml").parse().unwrap();
    let reference = config["spec"]["transformers"][0]["use"].as_str().unwrap();
    let message = project.kfx(push.into_iter().chain([reference])).failure();
    assert!(message.contains("the registry answered 400"), "{message}");
}

#[test]
fn a_layer_that_is_said_to_be_huge_is_not_fetched() {
    let manifest = manifest("sha256:0", 1 << 40).to_string();
    let server = Server::start(move |_| response(200, &[], manifest.as_bytes()));
    let message = project(&server).capped().kfx(["build", "config.yaml"]).failure();
    assert!(message.contains("it is larger than 64 MiB"), "{message}");
}

#[test]
fn a_token_does_not_follow_a_layer_to_another_host() {
    let storage = Server::start(|_| response(200, &[], b"layer"));
    let (location, digest) = (storage.url("/layer"), hex::encode(Sha256::digest("layer")));
    let server = Server::start(move |request| match &*request.target {
        "/v2/" => challenge(request),
        path if path.starts_with("/token") => response(200, &[], br#"{"token": "a"}"#),
        _ if request.header("authorization") != Some("Bearer a") => challenge(request),
        path if path.contains("/blobs/") => response(307, &[("location", &location)], b""),
        _ => response(200, &[], manifest(&format!("sha256:{digest}"), 5).to_string().as_bytes()),
    });
    let message = project(&server).with_own_cache().kfx(["build", "config.yaml"]).failure();
    assert!(message.contains("it is not a WebAssembly component"), "{message}");
    assert_eq!(storage.requests()[0].header("authorization"), None);
}
