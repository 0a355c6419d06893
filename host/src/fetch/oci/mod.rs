//! Transformers in an OCI registry, in the CNCF's layout for Wasm: a config and one layer.

mod client;
mod credentials;
mod login;
mod registry;

use std::fs;
use std::time::SystemTime;

use anyhow::Result;
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciDescriptor, OciImageManifest};
use oci_client::{Reference, RegistryOperation};
use serde_json::json;

use self::registry::Registry;
use super::cache::{Answer, Request};
use super::digest::Digest;
use super::http::Http;
use crate::context::BuildContext;
use crate::diagnostic::Diagnostic;
use crate::limits::{FILE_BYTES, MIB};

pub(super) const SCHEME: &str = "oci://";

const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";

/// Publishes a component under `reference`, an `oci://` URL, and returns its manifest's digest.
/// `imports` and `exports` are the names of the component's interfaces.
pub fn push(
    reference: &str,
    component: &[u8],
    imports: &[String],
    exports: &[String],
    context: BuildContext,
) -> Result<String> {
    let image = parse(reference)?;
    if image.digest().is_some() {
        return Err(Diagnostic::new(format!("cannot push to a digest: {reference}"))
            .hint("name a tag")
            .into());
    }
    let config = serde_json::to_vec(&json!({
        "created": humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        "architecture": "wasm",
        "os": "wasip2",
        "layerDigests": [Digest::of_bytes(component)],
        "component": {"imports": imports, "exports": exports},
    }))?;
    let descriptor = |kind: &str, blob: &[u8]| json!({"mediaType": kind, "digest": Digest::of_bytes(blob), "size": blob.len()});
    let manifest = serde_json::to_vec(&json!({
        "schemaVersion": 2,
        "mediaType": OCI_IMAGE_MEDIA_TYPE,
        "config": descriptor(CONFIG_TYPE, &config),
        "layers": [descriptor(LAYER_TYPE, component)],
    }))?;

    let http = Http::new(context);
    let registry = Registry::open(&image, RegistryOperation::Push, &http)?;
    registry.push_blob(component)?;
    registry.push_blob(&config)?;
    registry.push_manifest(&manifest)?;
    Ok(Digest::of_bytes(&manifest).to_string())
}

pub(super) fn parse(reference: &str) -> Result<Reference, Diagnostic> {
    let invalid = || {
        Diagnostic::new(format!("`{reference}` is not an OCI reference"))
            .hint("write oci://HOST/REPOSITORY:TAG, in lower case")
    };
    let name = reference.strip_prefix(SCHEME).ok_or_else(invalid)?;
    let image: Reference = name.parse().map_err(|error| invalid().cause(error))?;
    // The parser takes whatever does not look like a host for somebody's name on Docker Hub.
    if !name.split_once('/').is_some_and(|(host, _)| host.ends_with(image.registry())) {
        return Err(Diagnostic::new(format!("`{reference}` names no registry"))
            .hint("write oci://HOST/REPOSITORY:TAG, with a port if the host has no dot"));
    }
    Ok(image)
}

pub(super) fn pull(image: &Reference, http: &Http, request: Request<'_>) -> Result<Answer> {
    let image = &request
        .revision
        .map_or_else(|| image.clone(), |digest| image.clone_with_digest(digest.to_owned()));
    if image.digest().is_some_and(|digest| request.validator == Some(digest)) {
        return Ok(Answer::Unchanged);
    }
    let registry = Registry::open(image, RegistryOperation::Pull, http)?;
    let manifest = registry.manifest()?;
    let revision = Digest::of_bytes(&manifest).to_string();
    if request.validator == Some(&revision) {
        return Ok(Answer::Unchanged);
    }
    let layer = wasm_layer(&manifest).map_err(|reason| registry.failed().cause(reason))?;
    fs::write(request.target, registry.blob(&layer)?)?;
    Ok(Answer::Written { revision: Some(revision.clone()), validator: Some(revision) })
}

fn wasm_layer(manifest: &[u8]) -> Result<OciDescriptor, String> {
    let manifest = serde_json::from_slice::<OciImageManifest>(manifest).ok();
    let layers = manifest
        .filter(|manifest| manifest.config.media_type == CONFIG_TYPE)
        .map(|manifest| manifest.layers);
    match layers.as_deref() {
        Some([layer]) if layer.size.unsigned_abs() > FILE_BYTES => {
            Err(format!("it is larger than {} MiB", FILE_BYTES / MIB))
        }
        Some([layer]) if layer.media_type == LAYER_TYPE => Ok(layer.clone()),
        _ => {
            Err("it is not a WebAssembly module as `kfx transformer push` publishes one".to_owned())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_reaches_docker_hub_only_by_name() {
        for name in ["docker.io/team/m:1", "index.docker.io/m", "harbor:443/team/m", "localhost/m"]
        {
            assert!(parse(&format!("{SCHEME}{name}")).is_ok(), "{name}");
        }
        for name in ["harbor/team/m:1", "m:1", "registry.corp.example:5000"] {
            let fault = parse(&format!("{SCHEME}{name}")).unwrap_err().to_string();
            assert!(fault.ends_with("names no registry"), "{fault}");
        }
    }
}
