//! Sends requests, a few at a time, and repeats those that the network or the server dropped.
//!
//! A server that has never answered is given up on at once: the address is probably wrong. One
//! that has is waited for, as it is probably restarting.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{PoisonError, RwLock};
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER, WARNING};
use http::{HeaderMap, Method, Request, StatusCode};
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};

use super::client::{Client, Clients, unanswered};
use super::{ApiError, Reason, kubeconfig};
use crate::diagnostic::Diagnostic;
use crate::resource::{Redactor, Text};
use crate::ui::{Ui, Warnings};

pub(super) const JSON: &str = "application/json";

/// Pauses that double from a tenth of a second to a few seconds, with jitter and with no end.
pub const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(50))
    .with_max_delay(Duration::from_millis(1600))
    .with_jitter()
    .without_max_times();

const SLOTS: u32 = 16;
/// A request takes one more slot for each of these in its body: a large CRD costs the server
/// seconds, and too many at once run into its time limit.
const BYTES_PER_SLOT: usize = 256 << 10;
const WATCHES: usize = 128;
/// How long a server may stay away.
const OUTAGE: Duration = Duration::from_secs(120);
const FIRST_ANSWER: Duration = Duration::from_secs(15);
/// Longer than the server's own limit of a minute.
const ANSWER: Duration = Duration::from_secs(90);

pub struct Api {
    pub(super) clients: Clients,
    pub server: String,
    /// The kubeconfig context's.
    pub namespace: Text,
    /// What the kubeconfig calls the user.
    pub(super) user_name: String,
    pub warnings: Warnings,
    slots: Semaphore,
    /// Each watch holds a connection.
    pub(super) watches: Semaphore,
    has_answered: AtomicBool,
    redactor: RwLock<Redactor>,
}

pub(super) struct Call {
    pub method: Method,
    pub path: String,
    pub accept: &'static str,
    pub content_type: &'static str,
    pub body: String,
    pub is_about_secret: bool,
    /// Skips the queue, as renewing a Lease must.
    pub is_urgent: bool,
}

impl Call {
    pub fn get(path: String, accept: &'static str) -> Self {
        Self {
            method: Method::GET,
            path,
            accept,
            content_type: JSON,
            body: String::new(),
            is_about_secret: false,
            is_urgent: false,
        }
    }

    pub fn request(&self) -> Result<Request<Vec<u8>>, ApiError> {
        Request::builder()
            .method(&self.method)
            .uri(&self.path)
            .header(ACCEPT, self.accept)
            .header(CONTENT_TYPE, self.content_type)
            .body(self.body.clone().into_bytes())
            .map_err(|error| ApiError::new(Reason::Invalid, error.to_string()))
    }
}

pub(super) struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    body: Vec<u8>,
}

impl Reply {
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, ApiError> {
        // The parser's message may quote the body.
        serde_json::from_slice(&self.body)
            .map_err(|_| ApiError::new(Reason::Invalid, "the answer is not the Kubernetes API's"))
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// Each header is `299 - "text"`.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let headers = self.headers.get_all(WARNING).into_iter();
        headers.filter_map(|header| {
            serde_json::from_slice(header.as_bytes().strip_prefix(b"299 - ")?).ok()
        })
    }

    fn retry_after(&self) -> Option<Duration> {
        let seconds = self.headers.get(RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
        Some(Duration::from_secs(seconds).min(OUTAGE))
    }
}

impl Api {
    /// Gets a credential, but sends the cluster nothing yet.
    pub async fn new(config: kubeconfig::Config, warnings: Warnings) -> Result<Self, Diagnostic> {
        Ok(Self {
            user_name: config.user_name.clone(),
            server: config.server.clone(),
            namespace: config.namespace.as_str().into(),
            clients: Clients::new(config, warnings.clone()).await?,
            warnings,
            slots: Semaphore::new(SLOTS as usize),
            watches: Semaphore::new(WATCHES),
            has_answered: AtomicBool::new(false),
            redactor: RwLock::default(),
        })
    }

    pub fn ui(&self) -> &Ui {
        self.warnings.ui()
    }

    /// From now on, nothing that the server says shows these values.
    pub fn conceal(&self, redactor: Redactor) {
        *(self.redactor.write()).unwrap_or_else(PoisonError::into_inner) = redactor;
    }

    pub fn conceal_too(&self, more: Redactor) {
        self.redactor.write().unwrap_or_else(PoisonError::into_inner).extend(more);
    }

    pub fn redact(&self, text: String) -> String {
        let redactor = self.redactor.read().unwrap_or_else(PoisonError::into_inner);
        redactor.redact(&text)
    }

    pub(super) async fn send(&self, call: Call) -> Result<Reply, ApiError> {
        let (mut pauses, mut retries) = (BACKOFF.build(), 0);
        let mut first_failure = None;
        loop {
            let (mut fault, asked_pause) = match self.attempt(&call).await {
                Ok(reply) if reply.status.is_success() => return Ok(reply),
                Ok(reply) => (refusal(&call, &reply), reply.retry_after()),
                Err(fault) => (fault, None),
            };
            let failing_for = first_failure.get_or_insert_with(Instant::now).elapsed();
            let most_retries = match fault.reason {
                Reason::Unreachable if self.has_answered.load(Ordering::Relaxed) => u32::MAX,
                Reason::Unreachable if failing_for < FIRST_ANSWER => 1,
                Reason::Busy if asked_pause.is_some() || call.method != Method::GET => u32::MAX,
                // A dead APIService answers every read with 503.
                Reason::Busy | Reason::Internal => 4,
                _ => 0,
            };
            if retries >= most_retries || failing_for > OUTAGE {
                fault.message = self.redact(fault.message);
                return Err(fault);
            }
            retries += 1;
            sleep(pauses.next().max(asked_pause).unwrap_or_default()).await;
        }
    }

    async fn attempt(&self, call: &Call) -> Result<Reply, ApiError> {
        let weight = (1 + call.body.len() / BYTES_PER_SLOT).min(SLOTS as usize / 2);
        let _slots = match call.is_urgent {
            true => None,
            false => Some(self.slots.acquire_many(weight as u32).await),
        };
        let client = self.clients.valid().await?;
        let reply = self.exchange(&client, call).await?;
        if reply.status != StatusCode::UNAUTHORIZED {
            return Ok(reply);
        }
        match self.clients.valid().await? {
            renewed if renewed.has_same_credential(&client) => Ok(reply),
            renewed => self.exchange(&renewed, call).await,
        }
    }

    async fn exchange(&self, client: &Client, call: &Call) -> Result<Reply, ApiError> {
        let request = call.request()?;
        let exchange = async {
            let (head, body) = client.send(request).await?.into_parts();
            Ok(Reply {
                status: head.status,
                headers: head.headers,
                body: body.collect_bytes().await?.into(),
            })
        };
        let limit = match self.has_answered.load(Ordering::Relaxed) {
            true => ANSWER,
            false => FIRST_ANSWER,
        };
        let reply = timeout(limit, exchange)
            .await
            .map_err(|_| ApiError::new(Reason::Unreachable, "the server does not answer"))?
            .map_err(unanswered)?;
        self.has_answered.store(true, Ordering::Relaxed);
        tracing::trace!("{} {}: {}", call.method, call.path, reply.status);
        Ok(reply)
    }
}

fn refusal(call: &Call, reply: &Reply) -> ApiError {
    match call.is_about_secret {
        true => ApiError::from_reply_about_secret(reply.status, &reply.body),
        false => ApiError::from_reply(reply.status, &reply.body),
    }
}
