//! Finds the cluster by kubectl's rules.
//!
//! `kube`'s own inference differs in two ways that matter: a missing file in `KUBECONFIG` is an
//! error, and in a pod any error selects the pod's cluster.

use std::env;
use std::path::{Path, PathBuf};

use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};

use crate::diagnostic::{Diagnostic, Origin, display_path};

const HINT: &str = "name a file with --kubeconfig or KUBECONFIG";

pub async fn load(file: Option<&Path>, context: Option<&str>) -> Result<Config, Diagnostic> {
    let files = match file {
        Some(file) => vec![file.to_owned()],
        None => default_files(),
    };
    let mut merged = Kubeconfig::default();
    for file in &files {
        let mut next = read(file)?;
        next.current_context.take_if(|name| name.is_empty());
        merged = merged.merge(next).map_err(unusable)?;
    }
    if merged.clusters.is_empty() && context.is_none() {
        return Config::incluster()
            .map_err(|_| Diagnostic::new("no kubeconfig names a cluster").hint(HINT));
    }

    let Some(context) = context.or(merged.current_context.as_deref()) else {
        return Err(Diagnostic::new("the kubeconfig has no current context")
            .hint("choose one with --context"));
    };
    let known = || merged.contexts.iter().map(|named| named.name.as_str());
    if !known().any(|name| name == context) {
        return Err(Diagnostic::new(format!("the kubeconfig has no context `{context}`"))
            .hint(HINT)
            .suggest(context, known()));
    }
    let options =
        KubeConfigOptions { context: Some(context.to_owned()), ..KubeConfigOptions::default() };
    let mut config =
        Config::from_custom_kubeconfig(merged.clone(), &options).await.map_err(unusable)?;
    if let Some(proxy) = own_proxy(&merged, context) {
        // It beats NO_PROXY too, which `kube` lets override it.
        config.proxy_url = proxy.parse().ok();
    } else if config.cluster_url.host().is_some_and(is_loopback) {
        config.proxy_url = None;
    }
    if config.default_namespace.is_empty() {
        config.default_namespace = "default".into();
    }
    Ok(config)
}

fn default_files() -> Vec<PathBuf> {
    let mut files: Vec<_> = match env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
        Some(list) => env::split_paths(&list).collect(),
        None => Vec::from_iter(env::home_dir().map(|home| home.join(".kube/config"))),
    };
    files.retain(|file| file.exists());
    files
}

fn read(file: &Path) -> Result<Kubeconfig, Diagnostic> {
    let name = display_path(file);
    Kubeconfig::read_from(file).map_err(|error| match error {
        KubeconfigError::ReadConfig(cause, _) => {
            Diagnostic::new(format!("cannot read the kubeconfig {name}")).cause(cause).hint(HINT)
        }
        // The parser's message quotes the file, credentials and all.
        KubeconfigError::Parse(cause) => {
            let line = cause.location().map_or(0, |place| place.line() as usize);
            Diagnostic::new("this is not a valid kubeconfig")
                .at(Origin::named(name).at_line(line))
                .hint("`kubectl config view` says what is wrong with it")
        }
        other => unusable(other),
    })
}

fn unusable(cause: KubeconfigError) -> Diagnostic {
    Diagnostic::new("cannot use the kubeconfig").cause(cause)
}

fn own_proxy<'a>(kubeconfig: &'a Kubeconfig, context: &str) -> Option<&'a str> {
    let context = kubeconfig.contexts.iter().find(|c| c.name == context)?;
    let name = &context.context.as_ref()?.cluster;
    let cluster = kubeconfig.clusters.iter().find(|c| c.name == *name)?;
    let proxy = cluster.cluster.as_ref()?.proxy_url.as_deref();
    proxy.filter(|url| !url.is_empty())
}

fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
    host == "localhost" || address.is_ok_and(|address| address.is_loopback())
}
