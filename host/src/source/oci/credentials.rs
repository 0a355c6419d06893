//! The login that Docker has for a registry.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use docker_credential::{CredentialRetrievalError, DockerCredential};
use oci_client::secrets::RegistryAuth;
use oci_client::{Reference, RegistryOperation};
use regex::Regex;
use reqwest::blocking::Client;
use reqwest::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use serde::Deserialize;
use serde_json::{Map, Value};
use url::{Url, form_urlencoded};

use crate::diagnostic::{Diagnostic, display_path};
use crate::source::http::Http;
use crate::source::network::variable;

const DOCKER_HUB_KEY: &str = "https://index.docker.io/v1/";

/// What a credential helper prints when it works, but has no login for the host.
const NO_LOGIN: &str = "credentials not found";

/// `root` is the registry's `/v2/`. With no login the registry is asked anyway: it may be public.
pub fn find(
    image: &Reference,
    root: &Url,
    operation: RegistryOperation,
    http: &Http,
) -> Result<RegistryAuth> {
    let host = image.registry();
    let login = stored(if host == "docker.io" { DOCKER_HUB_KEY } else { host });
    let login = login.unwrap_or_else(|error| {
        Diagnostic::new(format!("cannot read Docker's login for {host}")).cause(error).warn();
        None
    });
    match login {
        Some(DockerCredential::UsernamePassword(user, password)) if !password.is_empty() => {
            Ok(RegistryAuth::Basic(user, password))
        }
        Some(DockerCredential::IdentityToken(token)) => {
            let actions = if operation == RegistryOperation::Push { "pull,push" } else { "pull" };
            let scope = format!("repository:{}:{actions}", image.repository());
            trade(&token, root, &scope, http.client()?).map(RegistryAuth::Bearer).map_err(|error| {
                let fault = Diagnostic::new(format!("cannot log in to {host}")).cause(error);
                fault.hint(format!("run `docker login {host}`")).into()
            })
        }
        _ => Ok(RegistryAuth::Anonymous),
    }
}

fn stored(host: &str) -> Result<Option<DockerCredential>> {
    let folder = (variable("DOCKER_CONFIG").map(PathBuf::from))
        .or_else(|| Some(env::home_dir()?.join(".docker")));
    let Some(file) = folder.map(|folder| folder.join("config.json")).filter(|file| file.exists())
    else {
        return Ok(None);
    };
    let read = || anyhow::Ok(serde_json::from_slice(&fs::read(&file)?)?);
    let mut config: Map<String, Value> = read().with_context(|| display_path(&file))?;
    // Docker does not look at `auths` if there is a store. The crate would try them first.
    let store = config.get("credsStore").and_then(Value::as_str).unwrap_or_default();
    config.remove(if store.is_empty() { "credsStore" } else { "auths" });
    match docker_credential::get_credential_from_reader(&serde_json::to_vec(&config)?[..], host) {
        Ok(login) => Ok(Some(login)),
        Err(CredentialRetrievalError::NoCredentialConfigured) => Ok(None),
        Err(CredentialRetrievalError::HelperFailure { helper, stdout, .. }) => {
            // What it printed may hold the secret.
            ensure!(stdout.contains(NO_LOGIN), "`{helper} get` failed");
            Ok(None)
        }
        Err(error) => Err(error.into()),
    }
}

/// An identity token, which Azure's registry gives, is an OAuth 2 refresh token.
fn trade(identity_token: &str, root: &Url, scope: &str, client: &Client) -> Result<String> {
    #[derive(Deserialize)]
    struct Grant {
        access_token: String,
    }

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
    ensure!([root.scheme(), "https"].contains(&realm.scheme()), "its token service has no TLS");
    let form = form_urlencoded::Serializer::new(String::new())
        .extend_pairs([("grant_type", "refresh_token"), ("client_id", "kfx"), ("scope", scope)])
        .extend_pairs([("service", field("service")?.as_str()), ("refresh_token", identity_token)])
        .finish();
    let post =
        client.post(realm).header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form);
    let Grant { access_token } = serde_json::from_reader(post.send()?.error_for_status()?)?;
    Ok(access_token)
}
