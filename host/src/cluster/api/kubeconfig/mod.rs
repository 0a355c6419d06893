//! Finds the cluster and the user by kubectl's rules.

pub mod file;
pub mod format;

use std::path::{Path, PathBuf};
use std::{env, fs};

use http::Uri;
use percent_encoding::percent_decode_str;

use self::format::{Cluster, Context, Kubeconfig, User, find};
use crate::diagnostic::Diagnostic;
use crate::environment::variable;
use crate::ui::Warnings;

const HINT: &str = "name a file with --kubeconfig or KUBECONFIG";
const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// The chosen context, with its cluster and its user.
pub struct Config {
    /// The names that the kubeconfig gives them. In a pod, both are empty.
    pub context_name: String,
    pub user_name: String,
    /// The cluster's `server` as a URL to which a path can be added.
    pub server: String,
    pub cluster: Cluster,
    pub user: User,
    pub namespace: String,
}

pub fn load(
    file: Option<&Path>,
    context: Option<&str>,
    warnings: &Warnings,
) -> Result<Config, Diagnostic> {
    let mut merged = Kubeconfig::default();
    for file in file.map_or_else(default_files, |file| vec![file.to_owned()]) {
        merged.append(file::read(&file, warnings)?);
    }
    let name = context.filter(|name| !name.is_empty()).unwrap_or(&merged.current_context);
    let context = match find(&merged.contexts, name) {
        Some(context) => context.clone(),
        None if name.is_empty() || (context.is_none() && merged.clusters.is_empty()) => {
            Context::default()
        }
        None => {
            return Err(Diagnostic::new(format!("the kubeconfig has no context `{name}`"))
                .hint(HINT)
                .suggest(name, merged.contexts.iter().map(|named| named.name.as_str())));
        }
    };
    match find(&merged.clusters, &context.cluster) {
        Some(cluster) => {
            let user = find(&merged.users, &context.user).cloned().unwrap_or_default();
            let config = Config::new(cluster.clone(), user, &context.namespace)?;
            Ok(Config { context_name: name.to_owned(), user_name: context.user, ..config })
        }
        // A context that names a missing cluster must not end up in the pod's.
        None => match pod_address().filter(|_| context.cluster.is_empty()) {
            Some(address) if Path::new(SERVICE_ACCOUNT).exists() => {
                Config::in_pod(&address, Path::new(SERVICE_ACCOUNT), &context.namespace)
            }
            _ => Err(no_cluster(&merged, name, &context)),
        },
    }
}

fn default_files() -> Vec<PathBuf> {
    let mut files: Vec<_> = match env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
        Some(list) => env::split_paths(&list).collect(),
        None => Vec::from_iter(env::home_dir().map(|home| home.join(".kube/config"))),
    };
    files.retain(|file| file.exists());
    files
}

fn no_cluster(merged: &Kubeconfig, name: &str, context: &Context) -> Diagnostic {
    if merged.clusters.is_empty() {
        return Diagnostic::new("no kubeconfig names a cluster").hint(HINT);
    }
    if name.is_empty() {
        return Diagnostic::new("the kubeconfig has no current context")
            .hint("choose one with --context");
    }
    let cluster = &context.cluster;
    Diagnostic::new(format!("the kubeconfig has no cluster `{cluster}` for the context `{name}`"))
        .suggest(cluster, merged.clusters.iter().map(|named| named.name.as_str()))
}

fn pod_address() -> Option<(String, String)> {
    variable("KUBERNETES_SERVICE_HOST").zip(variable("KUBERNETES_SERVICE_PORT"))
}

impl Config {
    fn new(cluster: Cluster, mut user: User, namespace: &str) -> Result<Self, Diagnostic> {
        let mut address = cluster.server.clone();
        if !address.contains("://") {
            // kubectl takes this for plain HTTP, and keeps the credentials off it.
            address.insert_str(0, "http://");
            let User { as_user, as_uid, as_groups, as_user_extra, .. } = user;
            user = User { as_user, as_uid, as_groups, as_user_extra, ..User::default() };
        }
        let url: Uri = address.parse().unwrap_or_default();
        let (Some(scheme @ ("http" | "https")), Some(authority)) =
            (url.scheme_str(), url.authority())
        else {
            return Err(Diagnostic::new("the kubeconfig's `server` is not an HTTP or HTTPS URL")
                .hint("write it as in `https://HOST:6443`"));
        };
        let mut host = authority.as_str();
        if let Some((login, rest)) = host.rsplit_once('@') {
            let (name, password) = login.split_once(':').unwrap_or((login, ""));
            let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
            (user.username, user.password, host) = (decoded(name), decoded(password), rest);
        }
        Ok(Self {
            context_name: String::new(),
            user_name: String::new(),
            server: format!("{scheme}://{host}{}", url.path().trim_end_matches('/')),
            cluster,
            user,
            namespace: if namespace.is_empty() { "default" } else { namespace }.into(),
        })
    }

    fn in_pod(
        (host, port): &(String, String),
        account: &Path,
        namespace: &str,
    ) -> Result<Self, Diagnostic> {
        let host = if host.contains(':') { format!("[{host}]") } else { host.clone() };
        let cluster = Cluster {
            server: format!("https://{host}:{port}"),
            certificate_authority: account.join("ca.crt"),
            ..Cluster::default()
        };
        let user = User { token_file: account.join("token"), ..User::default() };
        let own = fs::read_to_string(account.join("namespace")).unwrap_or_default();
        Self::new(cluster, user, if namespace.is_empty() { own.trim() } else { namespace })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pod_signs_in_as_its_service_account_in_its_own_namespace() {
        let account = tempfile::tempdir().unwrap();
        fs::write(account.path().join("namespace"), "ci\n").unwrap();
        let config = Config::in_pod(&("::1".into(), "443".into()), account.path(), "").unwrap();
        assert_eq!((&*config.server, &*config.namespace), ("https://[::1]:443", "ci"));
        assert_eq!(config.user.token_file, account.path().join("token"));
        assert_eq!(config.cluster.certificate_authority, account.path().join("ca.crt"));
    }
}
