//! A client that is signed in, and signs in again when its credential expires or is refused.
//!
//! Signing in may prompt, so all requests share one attempt, and one that has failed is not
//! repeated at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use futures::AsyncBufRead;
use http::header::{AUTHORIZATION, USER_AGENT};
use http::{HeaderMap, HeaderName, HeaderValue, Request, Response, StatusCode};
use jiff::Timestamp;
use kube::client::Body;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::credentials::{Authenticator, Credential};
use super::kubeconfig::Config;
use super::kubeconfig::format::{Cluster, User};
use super::route::Route;
use super::tls::Trust;
use super::{ApiError, Reason};
use crate::diagnostic::Diagnostic;
use crate::tls::is_certificate_error;
use crate::ui::Warnings;

pub const AGENT: HeaderValue = HeaderValue::from_static(concat!("kfx/", env!("CARGO_PKG_VERSION")));

/// Between attempts to sign in that do not help.
const SIGN_IN_BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_secs(5))
    .with_max_delay(Duration::from_secs(120))
    .without_max_times();

#[derive(Clone)]
pub struct Clients(Arc<Mutex<State>>);

struct State {
    cluster: Cluster,
    authenticator: Authenticator,
    latest: Arc<Client>,
    /// Why the last attempt to replace `latest` failed.
    failure: Option<ApiError>,
    next_attempt: Instant,
    pauses: ExponentialBackoff,
    warnings: Warnings,
}

/// Sends requests with one credential.
pub struct Client {
    server: String,
    headers: HeaderMap,
    credential: Credential,
    route: Route,
    connections: kube::Client,
    was_accepted: AtomicBool,
    was_refused: AtomicBool,
}

impl Clients {
    /// Gets the first credential, so that a prompt comes before any output and any time limit.
    pub async fn new(config: Config, warnings: Warnings) -> Result<Self, Diagnostic> {
        let Config { server, cluster, user, .. } = config;
        let headers = headers(&user).map_err(|error| {
            Diagnostic::new("cannot impersonate the kubeconfig's `as` user").cause(error)
        })?;
        let mut route = Route {
            server: server.parse().unwrap_or_default(),
            proxy_url: cluster.proxy_url.clone(),
            server_name: cluster.tls_server_name.clone(),
            trust: trust(&cluster)?,
            certificate: None,
        };
        let mut authenticator = Authenticator::new(user, warnings.clone());
        let credential = authenticator.credential(&cluster, false).await?;
        route.certificate = credential.certificate.clone();
        let first = Client::new(server, headers, credential, route.open(&warnings)?, route);
        let state = State {
            cluster,
            authenticator,
            latest: first,
            failure: None,
            next_attempt: Instant::now(),
            pauses: SIGN_IN_BACKOFF.build(),
            warnings,
        };
        Ok(Self(Arc::new(Mutex::new(state))))
    }

    /// May wait for a person, so call it outside any time limit.
    pub async fn valid(&self) -> Result<Arc<Client>, ApiError> {
        let mut state = Arc::clone(&self.0).lock_owned().await;
        if !state.needs_renewal() {
            return state.current();
        }
        // In a task, since a caller that gives up must not cut off a prompt or lose a token.
        let renewal = tokio::spawn(async move {
            state.renew().await;
            state.current()
        });
        renewal.await.map_err(|error| ApiError::new(Reason::Unauthorized, error.to_string()))?
    }
}

impl State {
    fn current(&self) -> Result<Arc<Client>, ApiError> {
        self.failure.clone().map_or_else(|| Ok(Arc::clone(&self.latest)), Err)
    }

    fn needs_renewal(&self) -> bool {
        let Client { credential, was_accepted, was_refused, .. } = &*self.latest;
        let has_paused = Instant::now() >= self.next_attempt;
        if self.failure.is_some() {
            return has_paused;
        }
        let is_expired = credential.expires.is_some_and(|end| end <= Timestamp::now());
        is_expired || (was_refused.load(Relaxed) && (was_accepted.load(Relaxed) || has_paused))
    }

    async fn renew(&mut self) {
        let was_refused = self.latest.was_refused.load(Relaxed);
        if self.failure.take().is_none() && self.latest.was_accepted.load(Relaxed) {
            self.pauses = SIGN_IN_BACKOFF.build();
        }
        match self.sign_in(was_refused).await {
            Ok(client) => self.latest = client,
            Err(fault) => self.failure = Some(ApiError::new(Reason::Unauthorized, fault.text())),
        }
        if was_refused || self.failure.is_some() {
            self.next_attempt = Instant::now() + self.pauses.next().unwrap_or_default();
        }
    }

    async fn sign_in(&mut self, was_refused: bool) -> Result<Arc<Client>, Diagnostic> {
        let credential = self.authenticator.credential(&self.cluster, was_refused).await?;
        let old = &self.latest;
        let route = Route {
            // A pod's file of authorities is replaced when they rotate.
            trust: trust(&self.cluster).unwrap_or_else(|_| old.route.trust.clone()),
            certificate: credential.certificate.clone(),
            ..old.route.clone()
        };
        let connections = if route == old.route {
            old.connections.clone()
        } else {
            route.open(&self.warnings)?
        };
        Ok(Client::new(old.server.clone(), old.headers.clone(), credential, connections, route))
    }
}

impl Client {
    fn new(
        server: String,
        headers: HeaderMap,
        credential: Credential,
        connections: kube::Client,
        route: Route,
    ) -> Arc<Self> {
        let (was_accepted, was_refused) = Default::default();
        Self { server, headers, credential, route, connections, was_accepted, was_refused }.into()
    }

    pub fn has_same_credential(&self, other: &Self) -> bool {
        let (own, other) = (&self.credential, &other.credential);
        own.authorization == other.authorization && own.certificate == other.certificate
    }

    pub async fn send(&self, request: Request<Vec<u8>>) -> kube::Result<Response<Body>> {
        let response = self.connections.send(self.complete(request)?.map(Body::from)).await?;
        match response.status() {
            StatusCode::UNAUTHORIZED => self.was_refused.store(true, Relaxed),
            _ => self.was_accepted.store(true, Relaxed),
        }
        Ok(response)
    }

    pub async fn request_stream(
        &self,
        request: Request<Vec<u8>>,
    ) -> kube::Result<impl AsyncBufRead + use<>> {
        self.connections.request_stream(self.complete(request)?).await
    }

    /// Adds the server and the user to a request that has only a path.
    fn complete(&self, mut request: Request<Vec<u8>>) -> kube::Result<Request<Vec<u8>>> {
        let url = format!("{}{}", self.server, request.uri()).parse();
        *request.uri_mut() = url.map_err(http::Error::from).map_err(kube::Error::HttpError)?;
        request.headers_mut().extend(self.headers.clone());
        if let Some(authorization) = &self.credential.authorization {
            request.headers_mut().insert(AUTHORIZATION, authorization.clone());
        }
        Ok(request)
    }
}

fn trust(cluster: &Cluster) -> Result<Trust, Diagnostic> {
    if cluster.insecure_skip_tls_verify {
        return Ok(Trust::Anyone);
    }
    Ok(cluster.read_authority()?.map_or(Trust::System, Trust::Authorities))
}

/// Those that every request has.
fn headers(user: &User) -> Result<HeaderMap, http::Error> {
    let mut headers = HeaderMap::from_iter([(USER_AGENT, AGENT)]);
    let mut impersonate = |what: &str, values: &[String]| {
        let name = HeaderName::try_from(format!("impersonate-{what}"))?;
        for value in values.iter().filter(|value| !value.is_empty()) {
            headers.append(&name, HeaderValue::try_from(value)?);
        }
        Ok::<_, http::Error>(())
    };
    impersonate("user", std::slice::from_ref(&user.as_user))?;
    impersonate("uid", std::slice::from_ref(&user.as_uid))?;
    impersonate("group", &user.as_groups)?;
    for (key, values) in &user.as_user_extra {
        impersonate(&format!("extra-{}", utf8_percent_encode(key, NON_ALPHANUMERIC)), values)?;
    }
    Ok(headers)
}

pub fn unanswered(error: kube::Error) -> ApiError {
    let error = anyhow::Error::new(error);
    let fault = ApiError::new(Reason::Unreachable, error.root_cause().to_string());
    match is_certificate_error(&error) {
        true => fault.hint(
            "check the kubeconfig's `certificate-authority`; docs/connecting.md lists the \
             certificates that kubectl takes and kfx does not",
        ),
        false => fault,
    }
}
