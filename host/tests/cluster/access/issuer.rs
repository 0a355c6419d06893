//! An OIDC issuer with a certificate of its own making, which takes each refresh token once.
//!
//! A refresh token is `USER.COUNT`. The user `in-form` must send the client's secret in the form,
//! and any other in the header.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, OnceLock};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::case::base64;
use super::lab::{KeyPair, shell};
use crate::support::web::{Request, Server, response};

pub const SECRET: &str = "s3cr+t";

pub struct Issuer {
    pub url: String,
    pub certificate: String,
    state: Arc<State>,
}

struct State {
    url: OnceLock<String>,
    signing_key: String,
    spent: Mutex<BTreeSet<String>>,
}

impl Issuer {
    pub fn start() -> Self {
        let signing_key = shell("openssl genrsa 2048", &[]);
        let state = Arc::new(State { url: OnceLock::new(), signing_key, spent: Mutex::default() });
        let shared = Arc::clone(&state);
        let server = Server::start(move |request| {
            if request.target == "/token" && request.body.contains("=moved.") {
                return response(307, &[("location", "/token?moved")], b"");
            }
            let (status, body) = shared.answer(request);
            if request.body.contains("=by-form.") {
                let pairs = body.as_object().unwrap().iter();
                let form =
                    pairs.map(|(name, value)| format!("{name}={}&", value.as_str().unwrap()));
                let kind = ("content-type", "application/x-www-form-urlencoded");
                return response(status, &[kind], String::from_iter(form).as_bytes());
            }
            response(status, &[("content-type", "application/json")], body.to_string().as_bytes())
        });
        let pair = KeyPair::self_signed("issuer");
        server.serve_tls(&pair.certificate, &pair.key);
        let url = state.url.get_or_init(|| server.url("")).clone();
        Self { url, certificate: pair.certificate, state }
    }

    pub fn id_token(&self, user: &str, seconds_left: i64) -> String {
        self.state.id_token(user, seconds_left)
    }

    pub fn first_refresh_token(&self, user: &str) -> String {
        format!("{user}.{}", fastrand::u64(..1 << 60))
    }
}

impl State {
    fn answer(&self, request: &Request) -> (u16, Value) {
        let url = self.url.wait();
        match request.target.as_str() {
            "/.well-known/openid-configuration" => {
                let (keys, token) = (format!("{url}/keys"), format!("{url}/token"));
                (200, json!({"issuer": url, "jwks_uri": keys, "token_endpoint": token}))
            }
            "/keys" => {
                let n = self.openssl("rsa -in key -noout -modulus", "");
                (200, json!({"keys": [{"kty": "RSA", "alg": "RS256", "n": n, "e": "AQAB"}]}))
            }
            "/token" | "/token?moved" => {
                self.refresh(request).unwrap_or((400, json!({"error": "invalid_grant"})))
            }
            _ => (404, Value::Null),
        }
    }

    fn refresh(&self, request: &Request) -> Option<(u16, Value)> {
        let form = BTreeMap::from_iter(url::form_urlencoded::parse(request.body.as_bytes()));
        let token = form.get("refresh_token")?;
        let (user, count) = token.split_once('.')?;
        let knows_secret = match user {
            "in-form" => form.get("client_id")? == "kubernetes" && form["client_secret"] == SECRET,
            _ => request.header("authorization")?.ends_with(&base64("kubernetes:s3cr%2Bt")),
        };
        if !knows_secret || !self.spent.lock().unwrap().insert(token.to_string()) {
            return None;
        }
        let tokens = json!({
            "access_token": "unused",
            "id_token": self.id_token(user, 3600),
            "refresh_token": format!("{user}.{}", count.parse::<u64>().ok()? + 1),
        });
        Some((200, tokens))
    }

    fn id_token(&self, user: &str, seconds_left: i64) -> String {
        let expiry = Timestamp::now().as_second() + seconds_left;
        let claims =
            json!({"iss": self.url.get(), "aud": "kubernetes", "sub": user, "exp": expiry});
        let parts = [json!({"alg": "RS256"}), claims];
        let signed = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        format!("{signed}.{}", self.openssl("dgst -sha256 -hex -sign key input", &signed))
    }

    /// openssl prints `LABEL=HEX`. This returns the number as a JWT writes it.
    fn openssl(&self, args: &str, input: &str) -> String {
        let files = [("key", self.signing_key.as_str()), ("input", input)];
        let printed = shell(&format!("openssl {args}"), &files);
        let number = hex::decode(printed.rsplit_once('=').unwrap().1.trim()).unwrap();
        BASE64_URL_SAFE_NO_PAD.encode(number)
    }
}
