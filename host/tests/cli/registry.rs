//! Modules from a registry that the test scripts. `peers` has a real one.

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::support::web::{Server, response};
use crate::support::{Project, repository};

/// Serves a module to a client that trades an identity token. `spoil` may damage the layer.
fn registry(spoil: fn(&mut Vec<u8>)) -> (Project, Server) {
    let mut module = std::fs::read(repository().join("host/builtins/ordering.wasm")).unwrap();
    let digest = format!("sha256:{}", hex::encode(Sha256::digest(&module)));
    let manifest = json!({
        "schemaVersion": 2,
        "config": {"mediaType": "application/vnd.wasm.config.v0+json", "digest": digest, "size": 2},
        "layers": [{"mediaType": "application/wasm", "digest": digest, "size": module.len()}],
    });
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
            _ => {
                let challenge = format!(
                    r#"Bearer realm="http://{}/token",service="s""#,
                    request.header("host").unwrap()
                );
                response(401, &[("www-authenticate", &challenge)], b"")
            }
        });
    let config = json!({
        "apiVersion": "kfx/v1",
        "kind": "Pipeline",
        "spec": {"sources": [{"manifests": "map.yaml"}], "transformers": [{"use": format!("oci://{}/m:1", server.host)}]},
    });
    let project = Project::new()
        .file("config.yaml", config.to_string())
        .file("map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")
        .file(
            ".docker/config.json",
            json!({"auths": {&server.host: {"identitytoken": "identity"}}}).to_string(),
        );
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
