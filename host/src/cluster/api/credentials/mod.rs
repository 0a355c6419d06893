//! Gets the credential of a kubeconfig's user, in kubectl's order of preference.

mod exec;
mod gcp;
mod oidc;

use std::panic::resume_unwind;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderValue;
use jiff::Timestamp;
use tokio::task::JoinError;

use self::oidc::Oidc;
use super::kubeconfig::format::{Cluster, User, data_or_file, is_given, read_named_file};
use super::tls::ClientCertificate;
use crate::diagnostic::{Diagnostic, display_path};
use crate::ui::Warnings;

/// The kubelet, for one, replaces a token's file before the token expires.
const REREAD_FILES: Duration = Duration::from_secs(60);

#[derive(Clone, Default)]
pub struct Credential {
    pub authorization: Option<HeaderValue>,
    pub certificate: Option<ClientCertificate>,
    /// When to ask for a new one.
    pub expires: Option<Timestamp>,
}

pub struct Authenticator {
    user: User,
    oidc: Oidc,
    warnings: Warnings,
    /// Stands in while the files are gone, or half replaced.
    last_read: Option<Credential>,
}

impl Authenticator {
    pub fn new(user: User, warnings: Warnings) -> Self {
        Self { oidc: Oidc::new(&user, warnings.clone()), user, warnings, last_read: None }
    }

    /// `was_refused` says that the server answered the last credential with a 401.
    pub async fn credential(
        &mut self,
        cluster: &Cluster,
        was_refused: bool,
    ) -> Result<Credential, Diagnostic> {
        let stored = self.stored()?;
        if stored.authorization.is_some() {
            return Ok(stored);
        }
        match (&self.user.auth_provider, &self.user.exec) {
            (Some(provider), _) if provider.name == "oidc" => {
                let (token, expires) = self.oidc.id_token(was_refused).await?;
                Ok(Credential { authorization: Some(bearer(&token)?), expires, ..stored })
            }
            (Some(provider), _) if provider.name == "gcp" => {
                let provider = provider.clone();
                let authorization = blocking(move || gcp::authorization(&provider)).await?;
                Ok(Credential { authorization, expires: None, ..stored })
            }
            (Some(provider), _) => {
                Err(Diagnostic::new(format!("kfx has no auth provider `{}`", provider.name))
                    .hint("use its credential plugin, under `exec`, as kubectl now requires"))
            }
            (None, Some(plugin)) if stored.certificate.is_none() => {
                exec::run(plugin, cluster, self.warnings.ui()).await
            }
            (None, _) => Ok(stored),
        }
    }

    /// What the kubeconfig holds, or the files that it names.
    fn stored(&mut self) -> Result<Credential, Diagnostic> {
        let read = read(&self.user).or_else(|fault| self.last_read.clone().ok_or(fault))?;
        self.last_read = Some(read.clone());
        Ok(Credential { expires: Some(Timestamp::now() + REREAD_FILES), ..read })
    }
}

/// Runs `work` where it may block. `block_in_place` would panic on a runtime with one thread.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(JoinError::try_into_panic) {
        Ok(outcome) => outcome,
        Err(Ok(panic)) => resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this task.
        Err(Err(_)) => std::future::pending().await,
    }
}

fn read(user: &User) -> Result<Credential, Diagnostic> {
    let authorization = match token(user)? {
        token if !token.is_empty() => Some(bearer(&token)?),
        _ if !user.username.is_empty() => Some(basic(&user.username, &user.password)?),
        _ => None,
    };
    Ok(Credential { authorization, certificate: certificate(user)?, expires: None })
}

/// A `tokenFile` beats the `token` beside it, unless it is missing or empty.
fn token(user: &User) -> Result<String, Diagnostic> {
    if !is_given(&user.token_file) {
        return Ok(user.token.clone());
    }
    match read_named_file("tokenFile", &user.token_file) {
        Ok(token) if !token.trim_ascii().is_empty() => Ok(String::from_utf8_lossy(&token).into()),
        _ if !user.token.is_empty() => Ok(user.token.clone()),
        Ok(_) => {
            let name = display_path(&user.token_file);
            Err(Diagnostic::new(format!("{name}, the kubeconfig's `tokenFile`, is empty")))
        }
        Err(fault) => Err(fault),
    }
}

fn certificate(user: &User) -> Result<Option<ClientCertificate>, Diagnostic> {
    let (data, file) = (&user.client_certificate_data, &user.client_certificate);
    let Some(chain) = data_or_file("client-certificate", data, file)? else {
        return Ok(None);
    };
    let key = data_or_file("client-key", &user.client_key_data, &user.client_key)?;
    let key = key.ok_or_else(|| {
        Diagnostic::new("the kubeconfig's user has a client certificate, but no `client-key`")
    })?;
    ClientCertificate::from_pem(&chain, &key).map(Some)
}

fn bearer(token: &str) -> Result<HeaderValue, Diagnostic> {
    secret_header(&format!("Bearer {}", token.trim()))
}

pub fn basic(user: &str, password: &str) -> Result<HeaderValue, Diagnostic> {
    secret_header(&format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))))
}

fn secret_header(text: &str) -> Result<HeaderValue, Diagnostic> {
    let mut header = HeaderValue::from_str(text)
        .map_err(|_| Diagnostic::new("the token has a line break or a control character in it"))?;
    header.set_sensitive(true);
    Ok(header)
}
