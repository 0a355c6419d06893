//! The HTTP client that a kubeconfig describes.
//!
//! `kube` renews a credential plugin's token by itself, but leaves its certificate to the caller.

use std::sync::{Mutex, PoisonError};

use http::HeaderValue;
use http::header::USER_AGENT;
use k8s_openapi::jiff::Timestamp;
use kube::client::AuthError;
use kube::{Client, Config};

use super::{Fault, Reason};

pub struct Clients {
    config: Config,
    latest: Mutex<Client>,
}

impl Clients {
    pub fn new(mut config: Config) -> Result<Self, Fault> {
        // It would retry for hours, and unseen.
        config.default_retry = false;
        let agent = HeaderValue::from_static(concat!("kfx/", env!("CARGO_PKG_VERSION")));
        config.headers.push((USER_AGENT, agent));
        let first = Client::try_from(config.clone()).map_err(unanswered)?;
        Ok(Self { config, latest: first.into() })
    }

    pub fn valid(&self) -> Result<Client, Fault> {
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        if latest.valid_until().is_some_and(|end| end <= Timestamp::now()) {
            *latest = Client::try_from(self.config.clone()).map_err(unanswered)?;
        }
        Ok(latest.clone())
    }
}

pub fn unanswered(error: kube::Error) -> Fault {
    let error = anyhow::Error::new(error);
    match error.chain().find_map(|link| link.downcast_ref()) {
        // Its message would show the plugin's environment and output.
        Some(AuthError::AuthExecRun { out, .. }) => {
            let said = String::from_utf8_lossy(&out.stderr);
            let message = format!("the credential plugin failed ({}) {said}", out.status);
            Fault::new(Reason::Unauthorized, message.trim_end())
        }
        Some(other) => Fault::new(Reason::Unauthorized, other.to_string()),
        None => Fault::new(Reason::Unreachable, error.root_cause().to_string()),
    }
}
