//! Transformers and charts in an OCI registry. A component has the CNCF's layout.

mod client;
mod credentials;
mod login;
mod registry;

use std::fs;
use std::time::SystemTime;

use anyhow::Result;
use docker_credential::DockerCredential;
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciDescriptor, OciImageManifest};
use oci_client::{Reference, RegistryOperation};
use serde_json::json;

use self::registry::Registry;
use super::cache::{Answer, Request};
use super::digest::Digest;
use super::http::Http;
use crate::context::BuildContext;
use crate::diagnostic::Diagnostic;
use crate::files;
use crate::limits::{FILE_BYTES, MIB};
use crate::ui::Warnings;

pub(super) const SCHEME: &str = "oci://";

/// The media types of a config and of its layer.
type Layout = (&'static str, &'static str);

const COMPONENT: Layout = ("application/vnd.wasm.config.v0+json", "application/wasm");
const SCRIPT: Layout =
    ("application/vnd.kfx.script.config.v1+json", "application/vnd.kfx.script.v1.starlark");

/// A kind of thing that kfx pulls.
#[derive(Clone, Copy)]
pub(super) struct Artifact {
    layouts: &'static [Layout],
    /// Completes "it is not …".
    description: &'static str,
    login: fn(&str, &Warnings) -> Option<DockerCredential>,
}

pub(super) const TRANSFORMER: Artifact = Artifact {
    layouts: &[COMPONENT, SCRIPT],
    description: "a WebAssembly module or a script, as `kfx transformer push` publishes them",
    login: credentials::of_docker,
};

pub(super) const CHART: Artifact = Artifact {
    layouts: &[
        (
            "application/vnd.cncf.helm.config.v1+json",
            "application/vnd.cncf.helm.chart.content.v1.tar+gzip",
        ),
        ("application/vnd.cncf.helm.config.v1+json", "application/tar+gzip"),
    ],
    description: "a chart, as `helm push` publishes them",
    login: credentials::of_helm,
};

/// Publishes a transformer under `reference`, an `oci://` URL, and returns its manifest's digest.
/// `interfaces` names what a component imports and exports. A script has none.
pub fn push(
    reference: &str,
    content: &[u8],
    interfaces: Option<(Vec<String>, Vec<String>)>,
    context: BuildContext,
) -> Result<String> {
    let image = parse(reference)?;
    if image.digest().is_some() {
        return Err(Diagnostic::new(format!("cannot push to a digest: {reference}"))
            .hint("name a tag")
            .into());
    }
    let created = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    let ((config_type, layer_type), config) = match interfaces {
        Some((imports, exports)) => (
            COMPONENT,
            json!({
                "created": created,
                "architecture": "wasm",
                "os": "wasip2",
                "layerDigests": [Digest::of_bytes(content)],
                "component": {"imports": imports, "exports": exports},
            }),
        ),
        None => (SCRIPT, json!({"created": created})),
    };
    let config = serde_json::to_vec(&config)?;
    let descriptor = |kind: &str, blob: &[u8]| json!({"mediaType": kind, "digest": Digest::of_bytes(blob), "size": blob.len()});
    let manifest = serde_json::to_vec(&json!({
        "schemaVersion": 2,
        "mediaType": OCI_IMAGE_MEDIA_TYPE,
        "config": descriptor(config_type, &config),
        "layers": [descriptor(layer_type, content)],
    }))?;

    let http = Http::new(context);
    let registry = Registry::open(&image, RegistryOperation::Push, TRANSFORMER, &http)?;
    registry.push_blob(content)?;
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

pub(super) fn tags(image: &Reference, http: &Http) -> Result<Vec<String>> {
    Registry::open(image, RegistryOperation::Pull, CHART, http)?.tags()
}

pub(super) fn pull(
    image: &Reference,
    artifact: Artifact,
    http: &Http,
    request: Request<'_>,
) -> Result<Answer> {
    let image = &request
        .revision
        .map_or_else(|| image.clone(), |digest| image.clone_with_digest(digest.to_owned()));
    if image.digest().is_some_and(|digest| request.validator == Some(digest)) {
        return Ok(Answer::Unchanged);
    }
    let registry = Registry::open(image, RegistryOperation::Pull, artifact, http)?;
    let manifest = registry.manifest()?;
    let revision = Digest::of_bytes(&manifest).to_string();
    if request.validator == Some(&revision) {
        return Ok(Answer::Unchanged);
    }
    let layer =
        only_layer(&manifest, artifact).map_err(|reason| registry.failed().cause(reason))?;
    let content = registry.blob(&layer)?;
    // The media type is not cached, so a damaged component would later be taken for a script.
    if layer.media_type == COMPONENT.1 && !files::is_wasm(&content) {
        return Err(registry.failed().cause("it is not a WebAssembly component").into());
    }
    fs::write(request.target, content)?;
    Ok(Answer::Written { revision: Some(revision.clone()), validator: Some(revision) })
}

/// A chart may have a second layer, with its provenance.
fn only_layer(manifest: &[u8], artifact: Artifact) -> Result<OciDescriptor, String> {
    const PROVENANCE: &str = "application/vnd.cncf.helm.chart.provenance.v1.prov";

    let manifest = serde_json::from_slice::<OciImageManifest>(manifest).ok();
    let layer = manifest.as_ref().and_then(|manifest| {
        let layers =
            Vec::from_iter(manifest.layers.iter().filter(|it| it.media_type != PROVENANCE));
        let [layer] = layers[..] else { return None };
        let types = (manifest.config.media_type.as_str(), layer.media_type.as_str());
        artifact.layouts.contains(&types).then_some(layer)
    });
    match layer {
        Some(layer) if layer.size.unsigned_abs() > FILE_BYTES => {
            Err(format!("it is larger than {} MiB", FILE_BYTES / MIB))
        }
        Some(layer) => Ok(layer.clone()),
        None => Err(format!("it is not {}", artifact.description)),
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
