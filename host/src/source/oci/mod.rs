//! Transformers in an OCI registry, in the CNCF's layout for Wasm: a config and one layer.

mod credentials;

use std::fs;
use std::time::SystemTime;

use anyhow::Result;
use futures::TryStreamExt;
use oci_client::client::{Certificate, CertificateEncoding, ClientConfig, ClientProtocol};
use oci_client::errors::{OciDistributionError, OciErrorCode};
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciDescriptor, OciImageManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};
use reqwest::StatusCode;
use reqwest::header::HeaderValue;
use serde_json::json;
use tokio::runtime::{self, Runtime};
use url::Url;

use super::cache::{Answer, Request};
use super::digest::Digest;
use super::http::progress_bar;
use super::network::{self, Failure, Settings};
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

    let registry = Registry::open(&image, RegistryOperation::Push)?;
    let Registry { client, .. } = &registry;
    registry.call(async || {
        for blob in [component, &config] {
            client.push_blob(&image, blob.to_vec(), &Digest::of_bytes(blob).to_string()).await?;
        }
        client
            .push_manifest_raw(
                &image,
                manifest.clone(),
                HeaderValue::from_static(OCI_IMAGE_MEDIA_TYPE),
            )
            .await
    })?;
    Ok(Digest::of_bytes(&manifest).to_string())
}

pub(super) fn parse(reference: &str) -> Result<Reference, Diagnostic> {
    let invalid = || {
        Diagnostic::new(format!("`{reference}` is not an OCI reference"))
            .hint("write oci://HOST/REPOSITORY:TAG, in lower case")
    };
    reference
        .strip_prefix(SCHEME)
        .ok_or_else(invalid)?
        .parse()
        .map_err(|error| invalid().cause(error))
}

pub(super) fn pull(image: &Reference, request: Request<'_>) -> Result<Answer> {
    let image = &request
        .revision
        .map_or_else(|| image.clone(), |digest| image.clone_with_digest(digest.to_owned()));
    if image.digest().is_some_and(|digest| request.validator == Some(digest)) {
        return Ok(Answer::Unchanged);
    }
    let registry = Registry::open(image, RegistryOperation::Pull)?;
    let Registry { client, auth, .. } = &registry;
    let (manifest, _) = registry
        .call(async || client.pull_manifest_raw(image, auth, &[OCI_IMAGE_MEDIA_TYPE]).await)?;
    let revision = Digest::of_bytes(&manifest).to_string();
    if image.digest().is_some_and(|wanted| wanted != revision) {
        return Err(registry
            .failed()
            .cause("the registry sent a manifest with another digest")
            .into());
    }
    if request.validator == Some(&revision) {
        return Ok(Answer::Unchanged);
    }
    let layer = wasm_layer(&manifest).map_err(|reason| registry.failed().cause(reason))?;
    fs::write(request.target, registry.call(async || registry.blob(&layer).await)?)?;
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

struct Registry<'a> {
    image: &'a Reference,
    operation: RegistryOperation,
    client: Client,
    auth: RegistryAuth,
    runtime: Runtime,
}

impl<'a> Registry<'a> {
    fn open(image: &'a Reference, operation: RegistryOperation) -> Result<Self> {
        let Settings { timeout, authorities } = Settings::load()?;
        let plain: Url = format!("http://{}/v2/", image.resolve_registry()).parse()?;
        // As with Docker, only a registry on this machine goes without TLS.
        let (protocol, root) = if network::is_loopback(&plain) {
            (ClientProtocol::Http, plain)
        } else {
            (ClientProtocol::Https, format!("https://{}/v2/", image.resolve_registry()).parse()?)
        };
        let authority = |data| Certificate { encoding: CertificateEncoding::Pem, data };
        let client = Client::try_from(ClientConfig {
            protocol,
            extra_root_certificates: authorities.into_iter().map(authority).collect(),
            connect_timeout: Some(timeout),
            read_timeout: Some(timeout),
            user_agent: network::USER_AGENT,
            ..ClientConfig::default()
        })?;
        let auth = credentials::find(image, &root, operation)?;
        let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
        let registry = Self { image, operation, client, auth, runtime };
        // The other calls log in by themselves, but hide why that failed.
        registry.call(async || registry.client.auth(image, &registry.auth, operation).await)?;
        Ok(registry)
    }

    fn call<T>(&self, call: impl AsyncFn() -> Result<T, OciDistributionError>) -> Result<T> {
        network::retry(|| self.runtime.block_on(call()).map_err(|error| self.explain(error)))
    }

    /// By its digest alone, since a layer may also list URLs on other hosts.
    async fn blob(&self, layer: &OciDescriptor) -> Result<Vec<u8>, OciDistributionError> {
        let size = layer.size.unsigned_abs();
        let bar = progress_bar(&self.image.whole(), Some(size));
        // The stream ends in an error if the content does not have that digest.
        let mut chunks = self.client.pull_blob_stream(self.image, layer.digest.as_str()).await?;
        let mut blob = Vec::new();
        while let Some(chunk) = chunks.try_next().await? {
            blob.extend_from_slice(&chunk);
            bar.set_position(blob.len() as u64);
            if bar.position() > size {
                return Err(OciDistributionError::SpecViolationError(
                    "the layer is larger than its manifest says".to_owned(),
                ));
            }
        }
        Ok(blob)
    }

    fn explain(&self, error: OciDistributionError) -> Failure {
        use OciDistributionError as Error;

        let fault = self.failed();
        let denied = || {
            let hint = format!(
                "run `docker login {}`, or set DOCKER_CONFIG to a folder with a config.json",
                self.image.registry()
            );
            Failure::Lasting(self.failed().cause("the registry denied access").hint(hint))
        };
        let answered = |code| {
            let status = StatusCode::from_u16(code).unwrap_or_default();
            Failure::of_status(
                status,
                self.failed().cause(format_args!("the registry answered {status}")),
                None,
            )
        };
        match error {
            Error::UnauthorizedError { .. }
            | Error::AuthenticationFailure(_)
            | Error::ServerError { code: 401 | 403, .. } => denied(),
            Error::ServerError { code, .. } => answered(code),
            Error::RegistryError { envelope, .. } => match envelope.errors.first() {
                Some(first)
                    if matches!(first.code, OciErrorCode::Denied | OciErrorCode::Unauthorized) =>
                {
                    denied()
                }
                Some(first) if first.code == OciErrorCode::Toomanyrequests => answered(429),
                first => fault
                    .cause(first.map_or("the registry refused", |first| &first.message))
                    .hint("check the repository and the tag")
                    .into(),
            },
            Error::RequestError(error) => Failure::of_connection(fault, error.without_url()),
            Error::IoError(error) => Failure::of_connection(fault, error),
            other => fault.cause(other).into(),
        }
    }

    fn failed(&self) -> Diagnostic {
        let verb = if self.operation == RegistryOperation::Push { "push" } else { "pull" };
        Diagnostic::new(format!("cannot {verb} {SCHEME}{}", self.image.whole()))
    }
}
