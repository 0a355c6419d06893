//! The `oidc` auth provider: an ID token, which a refresh token renews.
//!
//! An issuer may take each refresh token only once. So kfx first looks in the kubeconfig for tokens
//! that another program has renewed, and writes its own back at once.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use http::header::{AUTHORIZATION, CONTENT_TYPE, LOCATION, USER_AGENT};
use http::request::Builder;
use http::{HeaderValue, Request, Response};
use jiff::Timestamp;
use serde_json::Value;
use tokio::time::timeout;
use url::Url;
use url::form_urlencoded::{self, byte_serialize};

use super::basic;
use super::blocking;
use crate::cluster::api::client::AGENT;
use crate::cluster::api::kubeconfig::file;
use crate::cluster::api::kubeconfig::format::{User, UserEntry, data_or_file, find};
use crate::cluster::api::route::Route;
use crate::cluster::api::tls::Trust;
use crate::diagnostic::{Diagnostic, display_path};
use crate::ui::Warnings;

const ID_TOKEN: &str = "id-token";
const REFRESH_TOKEN: &str = "refresh-token";
const AUTHORITY: &str = "idp-certificate-authority";
/// A token counts as expired this much sooner, for clocks that differ.
const MARGIN_SECONDS: f64 = 10.0;
const PATIENCE: Duration = Duration::from_secs(30);
const FORM: &str = "application/x-www-form-urlencoded";
const REDIRECTS: usize = 10;

type Settings = BTreeMap<String, String>;

pub struct Oidc {
    entry: UserEntry,
    settings: Settings,
    /// As last seen in the kubeconfig, which lags behind if it cannot be written.
    saved: Settings,
    warnings: Warnings,
}

impl Oidc {
    pub fn new(user: &User, warnings: Warnings) -> Self {
        Self {
            entry: user.entry.clone(),
            settings: settings_of(user),
            saved: settings_of(user),
            warnings,
        }
    }

    /// The token, and when it expires if it says so.
    pub async fn id_token(
        &mut self,
        was_refused: bool,
    ) -> Result<(String, Option<Timestamp>), Diagnostic> {
        let refused = was_refused.then(|| self.get(ID_TOKEN).to_owned());
        if !self.has_valid_token(refused.as_deref()) {
            let kubeconfig = self.entry.file.clone();
            let _turn = blocking(move || lock(&kubeconfig)).await;
            self.catch_up();
            if !self.has_valid_token(refused.as_deref()) {
                self.refresh().await.map_err(|error| {
                    Diagnostic::new("cannot renew the kubeconfig's OIDC token")
                        .cause(error)
                        .hint("sign in to the issuer again, for a new id-token and refresh-token")
                })?;
            }
        }
        Ok((self.get(ID_TOKEN).into(), expiry(self.get(ID_TOKEN))))
    }

    fn get(&self, key: &str) -> &str {
        self.settings.get(key).map_or("", String::as_str)
    }

    fn has_valid_token(&self, refused: Option<&str>) -> bool {
        let token = self.get(ID_TOKEN);
        let is_expired = expiry(token).is_some_and(|end| end <= Timestamp::now());
        !token.is_empty() && !is_expired && refused != Some(token)
    }

    fn catch_up(&mut self) {
        if self.entry.file.is_file()
            && let Ok(kubeconfig) = file::read(&self.entry.file, &self.warnings)
            && let Some(saved) = find(&kubeconfig.users, &self.entry.name).map(settings_of)
            && saved != self.saved
        {
            (self.settings, self.saved) = (saved.clone(), saved);
        }
    }

    async fn refresh(&mut self) -> Result<()> {
        for key in [REFRESH_TOKEN, "idp-issuer-url", "client-id"] {
            ensure!(!self.get(key).is_empty(), "the auth provider has no `{key}`");
        }
        let answer = self.redeem(&self.token_endpoint().await?).await?;
        let given = |field: &str| answer[field].as_str().filter(|token| !token.is_empty());
        let tokens = [(ID_TOKEN, "id_token"), (REFRESH_TOKEN, "refresh_token")];
        let tokens = tokens.iter().filter_map(|&(key, of)| Some((key, given(of)?.to_owned())));
        let tokens = tokens.collect();
        self.save(tokens).await;
        given("id_token").map(drop).context("the issuer's answer has no `id_token`")
    }

    async fn save(&mut self, tokens: Vec<(&'static str, String)>) {
        self.settings.extend(tokens.iter().map(|(key, token)| (key.to_string(), token.clone())));
        let entry = self.entry.clone();
        match blocking(move || file::update_provider(&entry, &tokens)).await {
            Ok(()) => self.saved = self.settings.clone(),
            Err(error) => {
                let name = display_path(&self.entry.file);
                Diagnostic::new(format!("cannot save the renewed OIDC tokens in {name}"))
                    .cause(error)
                    .hint("the refresh token there may be spent; if so, sign in again")
                    .warn(&self.warnings);
            }
        }
    }

    async fn token_endpoint(&self) -> Result<String> {
        let issuer = self.get("idp-issuer-url").trim_end_matches('/');
        let mut url = Url::parse(&format!("{issuer}/.well-known/openid-configuration"))
            .context("`idp-issuer-url` is not a URL")?;
        for _ in 0..=REDIRECTS {
            let reply = self.send(Request::get(url.as_str()), String::new()).await?;
            let status = reply.status();
            if let Some(next) = reply.headers().get(LOCATION).filter(|_| status.is_redirection()) {
                url = url.join(next.to_str()?)?;
                continue;
            }
            let endpoint = reply.body()["token_endpoint"].as_str().map(str::to_owned);
            return endpoint.with_context(|| format!("{url} names no token endpoint ({status})"));
        }
        bail!("the issuer redirects more than {REDIRECTS} times")
    }

    /// Issuers differ in where they take the client's secret. kubectl tries the header first.
    async fn redeem(&self, endpoint: &str) -> Result<Value> {
        let (id, secret) = (self.get("client-id"), self.get("client-secret"));
        let escaped = |text: &str| String::from_iter(byte_serialize(text.as_bytes()));
        let (user, password) = (escaped(id), escaped(secret));
        let mut form =
            format!("grant_type=refresh_token&refresh_token={}", escaped(self.get(REFRESH_TOKEN)));
        let mut reply = self.post(endpoint, Some(basic(&user, &password)?), &form).await?;
        if is_refusal(&reply) {
            form += &format!("&client_id={user}");
            if !password.is_empty() {
                form += &format!("&client_secret={password}");
            }
            reply = self.post(endpoint, None, &form).await?;
        }
        // The error's description may quote the token.
        let error = reply.body()["error"].as_str().unwrap_or("no reason");
        ensure!(!is_refusal(&reply), "the issuer answered {}: {error}", reply.status());
        Ok(reply.into_body())
    }

    /// Follows the redirects that keep the method. As in Go, the `login` stays on its host.
    async fn post(
        &self,
        endpoint: &str,
        mut login: Option<HeaderValue>,
        form: &str,
    ) -> Result<Response<Value>> {
        let mut url = Url::parse(endpoint).context("the token endpoint is not a URL")?;
        for _ in 0..=REDIRECTS {
            let request = Request::post(url.as_str()).header(CONTENT_TYPE, FORM);
            let request = login.iter().fold(request, |it, login| it.header(AUTHORIZATION, login));
            let reply = self.send(request, form.into()).await?;
            let keeps_method = matches!(reply.status().as_u16(), 307 | 308);
            let Some(next) = reply.headers().get(LOCATION).filter(|_| keeps_method) else {
                return Ok(reply);
            };
            let next = url.join(next.to_str()?)?;
            login.take_if(|_| next.host() != url.host());
            url = next;
        }
        bail!("the issuer redirects more than {REDIRECTS} times")
    }

    /// A body that is neither JSON nor a form comes back as null.
    async fn send(&self, request: Builder, body: String) -> Result<Response<Value>> {
        let request = request.header(USER_AGENT, AGENT).body(body.into_bytes().into())?;
        let data = self.get(&format!("{AUTHORITY}-data"));
        let authority = data_or_file(AUTHORITY, data, Path::new(self.get(AUTHORITY)))?;
        let url = request.uri().clone();
        let route = Route {
            server: url.clone(),
            proxy_url: String::new(),
            server_name: String::new(),
            trust: authority.map_or(Trust::System, Trust::Authorities),
            certificate: None,
        };
        let connections = route.open(&self.warnings)?;
        let exchange = async {
            let (head, body) = connections.send(request).await?.into_parts();
            let bytes = body.collect_bytes().await?;
            let kind = head.headers.get(CONTENT_TYPE).map(HeaderValue::as_bytes);
            let body = match kind.is_some_and(|kind| kind.starts_with(FORM.as_bytes())) {
                true => form_urlencoded::parse(&bytes).collect(),
                false => serde_json::from_slice(&bytes).unwrap_or_default(),
            };
            anyhow::Ok(Response::from_parts(head, body))
        };
        let reply = timeout(PATIENCE, exchange).await;
        let reply = reply.map_err(|_| anyhow!("{url} does not answer"))?;
        reply.map_err(|error| anyhow!("cannot reach {url}: {}", error.root_cause()))
    }
}

fn settings_of(user: &User) -> Settings {
    user.auth_provider.as_ref().map(|provider| provider.config.clone()).unwrap_or_default()
}

fn is_refusal(reply: &Response<Value>) -> bool {
    let error = reply.body()["error"].as_str().unwrap_or_default();
    !reply.status().is_success() || !error.is_empty()
}

/// Keeps two runs of kfx from spending the same refresh token, where the file can be locked.
fn lock(kubeconfig: &Path) -> Option<File> {
    // Opening a named pipe again would wait for ever.
    let file = kubeconfig.is_file().then(|| File::open(kubeconfig))?.ok()?;
    file.lock().ok().map(|()| file)
}

fn expiry(token: &str) -> Option<Timestamp> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    let seconds = serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_f64()?;
    Timestamp::from_second((seconds - MARGIN_SECONDS) as i64).ok()
}
