//! The login that Docker has for a registry.

use anyhow::{Context, Result};
use docker_credential::{CredentialRetrievalError, DockerCredential};
use oci_client::secrets::RegistryAuth;
use oci_client::{Reference, RegistryOperation};
use regex::Regex;
use reqwest::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use serde::Deserialize;
use url::{Url, form_urlencoded};

use crate::diagnostic::Diagnostic;
use crate::source::http::Http;

const DOCKER_HUB_KEY: &str = "https://index.docker.io/v1/";

/// `root` is the registry's `/v2/`. With no login the registry is asked anyway: it may be public.
pub fn find(image: &Reference, root: &Url, operation: RegistryOperation) -> Result<RegistryAuth> {
    use CredentialRetrievalError as Error;

    let host = image.registry();
    match docker_credential::get_credential(if host == "docker.io" { DOCKER_HUB_KEY } else { host })
    {
        Ok(DockerCredential::UsernamePassword(user, password)) => {
            Ok(RegistryAuth::Basic(user, password))
        }
        Ok(DockerCredential::IdentityToken(token)) => {
            let actions = if operation == RegistryOperation::Push { "pull,push" } else { "pull" };
            let scope = format!("repository:{}:{actions}", image.repository());
            trade(&token, root, &scope).map(RegistryAuth::Bearer).map_err(|error| {
                let fault = Diagnostic::new(format!("cannot log in to {host}")).cause(error);
                fault.hint(format!("run `docker login {host}`")).into()
            })
        }
        // Without a config.json it is a read error too, and a helper fails when it has no login.
        Err(
            Error::ConfigNotFound
            | Error::ConfigReadError
            | Error::NoCredentialConfigured
            | Error::HelperFailure { .. },
        ) => Ok(RegistryAuth::Anonymous),
        Err(error) => {
            Diagnostic::new(format!("cannot read Docker's login for {host}")).cause(error).warn();
            Ok(RegistryAuth::Anonymous)
        }
    }
}

/// An identity token, which Azure's registry gives, is an OAuth 2 refresh token.
fn trade(identity_token: &str, root: &Url, scope: &str) -> Result<String> {
    #[derive(Deserialize)]
    struct Grant {
        access_token: String,
    }

    let http = Http::default();
    let client = http.client()?;
    let refusal = client.get(root.clone()).send()?;
    let challenge = refusal
        .headers()
        .get(WWW_AUTHENTICATE)
        .context("the registry takes no tokens")?
        .to_str()?;
    let field = |name: &str| -> Result<String> {
        let found = Regex::new(&format!("{name}=\"([^\"]*)\""))?.captures(challenge);
        Ok(found.with_context(|| format!("the registry names no {name}"))?[1].to_owned())
    };
    let realm: Url = field("realm")?.parse()?;
    anyhow::ensure!(
        [root.scheme(), "https"].contains(&realm.scheme()),
        "its token service has no TLS"
    );
    let form = form_urlencoded::Serializer::new(String::new())
        .extend_pairs([("grant_type", "refresh_token"), ("client_id", "kfx"), ("scope", scope)])
        .extend_pairs([("service", field("service")?.as_str()), ("refresh_token", identity_token)])
        .finish();
    let post =
        client.post(realm).header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form);
    let Grant { access_token } = serde_json::from_reader(post.send()?.error_for_status()?)?;
    Ok(access_token)
}
