//! What all connections share: time-outs, retries, proxies and trusted certificates.

use std::path::Path;
use std::time::Duration;
use std::{env, thread};

use anyhow::Result;
use reqwest::StatusCode;
use url::{Host, Url};

use super::proxy::Proxies;
use crate::diagnostic::{Diagnostic, Origin};
use crate::files;

pub const USER_AGENT: &str = concat!("kfx/", env!("CARGO_PKG_VERSION"));
pub const CA_VARIABLE: &str = "SSL_CERT_FILE";

const TIMEOUT_VARIABLE: &str = "KFX_FETCH_TIMEOUT";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

pub struct Settings {
    /// How long a server may say nothing.
    pub timeout: Duration,
    /// The PEM text of `SSL_CERT_FILE`, which the system's verifier ignores on macOS.
    pub authorities: Option<Vec<u8>>,
    pub proxies: Proxies,
}

impl Settings {
    /// Also makes rustls ready for use.
    pub fn load() -> Result<Self, Diagnostic> {
        // It fails only if there is one already.
        #[expect(deprecated, reason = "ring is the provider that kube is built with")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let timeout = match variable(TIMEOUT_VARIABLE) {
            Some(text) => humantime::parse_duration(&text).map_err(|error| {
                Diagnostic::new(format!("{TIMEOUT_VARIABLE} is not a duration such as `2m`"))
                    .cause(error)
            })?,
            None => DEFAULT_TIMEOUT,
        };
        let read = |path: String| files::read_bytes(Path::new(&path), Origin::named(CA_VARIABLE));
        let authorities = variable(CA_VARIABLE).map(read).transpose()?;
        Ok(Self { timeout, authorities, proxies: Proxies::from_environment() })
    }
}

/// Why no client could be built from the [`Settings`].
pub fn unusable(error: impl Into<anyhow::Error>) -> Diagnostic {
    Diagnostic::new("cannot set up connections").cause(error.into().root_cause()).hint(format!(
        "check the proxy variables, and install the system's CA certificates or set {CA_VARIABLE} to a PEM bundle"
    ))
}

pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

pub fn is_about_a_certificate(error: &anyhow::Error) -> bool {
    error.root_cause().to_string().contains("certificate")
}

pub enum Failure {
    Lasting(Diagnostic),
    /// With the pause that the server asked for.
    Passing(Diagnostic, Option<Duration>),
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Lasting(diagnostic)
    }
}

impl Failure {
    pub fn of_status(status: StatusCode, diagnostic: Diagnostic, pause: Option<Duration>) -> Self {
        match status.as_u16() {
            408 | 429 | 500 | 502..=504 => Self::Passing(diagnostic, pause),
            _ => Self::Lasting(diagnostic),
        }
    }

    /// `what` says what could not be done, since `error` must not name the URL.
    pub fn of_connection(what: Diagnostic, error: impl Into<anyhow::Error>) -> Self {
        let error = error.into();
        let cause = error.root_cause();
        if is_about_a_certificate(&error) {
            let hint = format!(
                "if the server or a proxy has a private CA, set {CA_VARIABLE} to a bundle that holds it"
            );
            return Self::Lasting(what.cause(cause).hint(hint));
        }
        let hint = format!(
            "check the network and HTTPS_PROXY; for a slow server, raise {TIMEOUT_VARIABLE}"
        );
        Self::Passing(what.cause(cause).hint(hint), None)
    }
}

pub fn retry<T>(mut attempt: impl FnMut() -> Result<T, Failure>) -> Result<T> {
    let mut pauses = PAUSES.into_iter();
    loop {
        match (attempt(), pauses.next()) {
            (Ok(value), _) => return Ok(value),
            (Err(Failure::Passing(diagnostic, asked)), Some(pause)) => {
                tracing::info!("{diagnostic}; trying again");
                thread::sleep(asked.unwrap_or(pause).min(LONGEST_PAUSE));
            }
            (Err(Failure::Passing(diagnostic, _) | Failure::Lasting(diagnostic)), _) => {
                return Err(diagnostic.into());
            }
        }
    }
}
