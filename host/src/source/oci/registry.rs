//! The connection to a registry: its protocol, its login, and what its refusals mean.

use anyhow::Result;
use futures::TryStreamExt;
use oci_client::client::{Certificate, CertificateEncoding, ClientConfig, ClientProtocol};
use oci_client::errors::{OciDistributionError, OciErrorCode};
use oci_client::manifest::OciDescriptor;
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};
use reqwest::StatusCode;
use reqwest::header::HeaderValue;
use tokio::runtime::{self, Runtime};
use url::Url;

use super::{SCHEME, credentials};
use crate::diagnostic::Diagnostic;
use crate::source::http::{Http, progress_bar};
use crate::source::network::{self, Failure, Settings};

pub struct Registry<'a> {
    image: &'a Reference,
    operation: RegistryOperation,
    pub client: Client,
    pub auth: RegistryAuth,
    runtime: Runtime,
}

impl<'a> Registry<'a> {
    pub fn open(image: &'a Reference, operation: RegistryOperation, http: &Http) -> Result<Self> {
        let Settings { timeout, authorities, proxies } = Settings::load()?;
        let root = root(image, http)?;
        let protocol =
            if root.scheme() == "https" { ClientProtocol::Https } else { ClientProtocol::Http };
        let authority = |data| Certificate { encoding: CertificateEncoding::Pem, data };
        let client = Client::try_from(ClientConfig {
            protocol,
            extra_root_certificates: authorities.into_iter().map(authority).collect(),
            connect_timeout: Some(timeout),
            read_timeout: Some(timeout),
            user_agent: network::USER_AGENT,
            http_proxy: proxies.http,
            https_proxy: proxies.https,
            no_proxy: Some(proxies.exempt),
            ..ClientConfig::default()
        })
        .map_err(network::unusable)?;
        let auth = credentials::find(image, &root, operation, http)?;
        let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
        let registry = Self { image, operation, client, auth, runtime };
        // The other calls log in by themselves, but hide why that failed.
        let token =
            registry.call(async || registry.client.auth(image, &registry.auth, operation).await)?;
        // The client would panic on it.
        if token.is_some_and(|token| HeaderValue::try_from(token).is_err()) {
            return Err(registry.failed().cause("its token service gave a malformed token").into());
        }
        Ok(registry)
    }

    pub fn call<T>(&self, call: impl AsyncFn() -> Result<T, OciDistributionError>) -> Result<T> {
        network::retry(|| self.runtime.block_on(call()).map_err(|error| self.explain(error)))
    }

    /// By its digest alone, since a layer may also list URLs on other hosts.
    pub async fn blob(&self, layer: &OciDescriptor) -> Result<Vec<u8>, OciDistributionError> {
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

    pub fn failed(&self) -> Diagnostic {
        let verb = if self.operation == RegistryOperation::Push { "push" } else { "pull" };
        Diagnostic::new(format!("cannot {verb} {SCHEME}{}", self.image.whole()))
    }
}

/// The registry's `/v2/`. As with Docker, only one on this machine may go without TLS, and only if
/// it has none.
fn root(image: &Reference, http: &Http) -> Result<Url> {
    let with = |scheme| Url::parse(&format!("{scheme}://{}/v2/", image.resolve_registry()));
    let secure = with("https")?;
    if network::is_loopback(&secure)
        && let Err(error) = http.client()?.get(secure.clone()).send()
        && !network::is_about_a_certificate(&error.into())
    {
        return Ok(with("http")?);
    }
    Ok(secure)
}
