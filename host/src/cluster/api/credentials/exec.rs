//! Runs a credential plugin, by the protocol `client.authentication.k8s.io`.
//!
//! The plugin has kfx's stderr, and its stdin if that is a terminal. It has no time limit, since it
//! may be waiting for a person.

use std::io::{self, IsTerminal};
use std::process::Stdio;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::process::Command;

use super::{Credential, bearer};
use crate::cluster::api::kubeconfig::file::LENIENT;
use crate::cluster::api::kubeconfig::format::{Cluster, Exec, InteractiveMode, find};
use crate::cluster::api::tls::ClientCertificate;
use crate::diagnostic::{Diagnostic, Origin, display_path};
use crate::resource::decode;
use crate::resource::yaml::{self, Rules};
use crate::ui::{Ui, Warnings};

/// The extension of a cluster that is meant for plugins.
const EXTENSION: &str = "client.authentication.k8s.io/exec";

#[derive(Deserialize)]
struct ExecCredential {
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    token: String,
    client_certificate_data: String,
    client_key_data: String,
    expiration_timestamp: Option<String>,
}

pub async fn run(plugin: &Exec, cluster: &Cluster, ui: &Ui) -> Result<Credential, Diagnostic> {
    let is_interactive = is_interactive(plugin)?;
    let mut spec = json!({"interactive": is_interactive});
    if plugin.provide_cluster_info {
        spec["cluster"] = cluster_info(cluster)?;
    }
    let info = json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec});

    let _hidden = ui.hide_progress_bars();
    let child = Command::new(&plugin.command)
        .args(&plugin.args)
        .envs(plugin.env.iter().map(|variable| (&variable.name, &variable.value)))
        .env("KUBERNETES_EXEC_INFO", info.to_string())
        .stdin(if is_interactive { Stdio::inherit() } else { Stdio::null() })
        .stdout(Stdio::piped())
        .spawn();
    let output = async { child?.wait_with_output().await };
    let output = output.await.map_err(|error| cannot_run(plugin, error))?;
    if !output.status.success() {
        return Err(fault(plugin, &format!("failed ({})", output.status)));
    }
    credential(plugin, &String::from_utf8_lossy(&output.stdout))
}

fn is_interactive(plugin: &Exec) -> Result<bool, Diagnostic> {
    match (plugin.interactive_mode, io::stdin().is_terminal()) {
        (InteractiveMode::Never, _) => Ok(false),
        (InteractiveMode::Always, false) => Err(fault(plugin, "needs a terminal")
            .hint("its `interactiveMode` is `Always`, so do not redirect kfx's standard input")),
        (InteractiveMode::Unknown, _) => Err(fault(plugin, "has an unknown `interactiveMode`")
            .hint("write `Never`, `IfAvailable` or `Always`")),
        (_, is_terminal) => Ok(is_terminal),
    }
}

fn cluster_info(cluster: &Cluster) -> Result<Value, Diagnostic> {
    let authority = cluster.read_authority()?.unwrap_or_default();
    let fields = [
        ("server", json!(cluster.server)),
        ("tls-server-name", json!(cluster.tls_server_name)),
        ("insecure-skip-tls-verify", json!(cluster.insecure_skip_tls_verify)),
        ("certificate-authority-data", json!(BASE64_STANDARD.encode(authority))),
        ("proxy-url", json!(cluster.proxy_url)),
        ("disable-compression", json!(cluster.disable_compression)),
        ("config", json!(find(&cluster.extensions, EXTENSION))),
    ];
    Ok(fields.into_iter().filter(|(_, value)| *value != "" && *value != false).collect())
}

/// No error quotes `stdout`.
fn credential(plugin: &Exec, stdout: &str) -> Result<Credential, Diagnostic> {
    let ExecCredential { status } =
        yaml::read_one(stdout, Origin::UNKNOWN, Rules::KUBECTL, &Warnings::default())
            .and_then(|node| decode(&node, LENIENT))
            .map_err(|_| {
                fault(plugin, "printed no ExecCredential with a `status`")
                    .hint("its stdout must hold that alone; messages belong on stderr")
            })?;
    let Status { token, client_certificate_data: chain, client_key_data: key, .. } = &status;
    let certificate = match (chain.is_empty(), key.is_empty()) {
        (false, false) => Some(ClientCertificate::from_pem(chain.as_bytes(), key.as_bytes())?),
        (true, true) if !token.is_empty() => None,
        _ => return Err(fault(plugin, "gave neither a token nor a certificate with its key")),
    };
    let expires = status.expiration_timestamp.as_deref().map_or(Ok(None), expiry);
    Ok(Credential {
        authorization: (!token.is_empty()).then(|| bearer(token)).transpose()?,
        certificate,
        expires: expires.map_err(|_| fault(plugin, "gave an invalid `expirationTimestamp`"))?,
    })
}

/// A plugin says "never" by Go's zero time, or by a day that is past jiff's last.
fn expiry(timestamp: &str) -> Result<Option<Timestamp>, jiff::Error> {
    if timestamp.starts_with("0001-") || timestamp.starts_with("9999-") {
        return Ok(None);
    }
    // Go takes any number of digits after the seconds.
    let (seconds, fraction) = timestamp.split_once('.').unwrap_or((timestamp, ""));
    format!("{seconds}{}", fraction.trim_start_matches(char::is_numeric)).parse().map(Some)
}

fn cannot_run(plugin: &Exec, error: io::Error) -> Diagnostic {
    if error.kind() != io::ErrorKind::NotFound {
        return fault(plugin, "cannot be run").cause(error);
    }
    fault(plugin, "is not installed").hint(match plugin.install_hint.trim() {
        "" => "install it, or correct `exec.command` in the kubeconfig",
        hint => hint,
    })
}

/// Names the program alone, as its arguments and variables may be secret.
fn fault(plugin: &Exec, what: &str) -> Diagnostic {
    Diagnostic::new(format!("the credential plugin {} {what}", display_path(&plugin.command)))
}
