//! Fetches what a config names: repos, remote bases, files and modules.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use url::Url;

use crate::diagnostic::{Diagnostic, Origin, display_path};

pub mod oci {
    /// Publishes a component under `reference`, an `oci://` URL, and returns its manifest's digest.
    /// `imports` and `exports` are the names of the component's interfaces.
    pub fn push(
        reference: &str,
        _component: &[u8],
        _imports: &[String],
        _exports: &[String],
    ) -> anyhow::Result<String> {
        super::unavailable(reference)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Holds `kfx.lock` and the vendor folder: the config's folder, or else the current one.
    pub folder: PathBuf,
    /// Refuse a remote input that the lock lacks.
    pub locked: bool,
    /// Open no connection.
    pub offline: bool,
}

/// Shared by all threads of a run. Its methods block, so call them outside any async runtime.
pub struct Fetcher {
    options: Options,
}

#[derive(Clone, Debug)]
pub struct Repo {
    /// Absolute, with no symbolic link in it.
    pub root: PathBuf,
    /// It came from an archive or from git, so its files may not name any outside it.
    pub fetched: bool,
}

impl Fetcher {
    /// Reads nothing and sets nothing up until something remote is asked for.
    pub fn new(options: Options) -> Self {
        Self { options }
    }

    /// The repo at `uri`. A relative path starts from `base`. Without a `base`, as for a config
    /// that is not trusted, anything on this machine is refused.
    pub fn repo(&self, uri: &str, base: Option<&Path>, origin: Origin) -> Result<Repo> {
        let Some(base) = base.filter(|_| !uri.contains("://")) else {
            return unavailable(uri);
        };
        let path = base.join(uri);
        let root = path.canonicalize().map_err(|error| {
            Diagnostic::new(format!("cannot read {}: {error}", display_path(&path))).at(origin)
        })?;
        Ok(Repo { root, fetched: false })
    }

    /// A checkout of `reference`, or else of the remote's HEAD. `timeout` is for each git command.
    pub fn git(
        &self,
        url: &str,
        _reference: Option<&str>,
        _submodules: bool,
        _timeout: Duration,
    ) -> Result<PathBuf> {
        unavailable(url)
    }

    /// A config, manifest or generator file.
    pub fn file(&self, url: &Url) -> Result<Vec<u8>> {
        unavailable(url.as_str())
    }

    /// The transformer at an `https://` or `oci://` reference.
    pub fn module(&self, reference: &str) -> Result<Vec<u8>> {
        unavailable(reference)
    }
}

fn unavailable<T>(name: &str) -> Result<T> {
    Err(Diagnostic::new(format!("cannot fetch {name}")).into())
}

/// kfx's folder in the user's cache. It may not exist yet, and deleting it changes no result.
pub fn cache_dir() -> Result<PathBuf> {
    std::env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .filter(|folder| folder.is_absolute())
        .or_else(|| Some(std::env::home_dir()?.join(".cache")))
        .map(|folder| folder.join("kfx"))
        .ok_or_else(|| {
            Diagnostic::new("there is no folder for the cache")
                .hint("set XDG_CACHE_HOME or HOME")
                .into()
        })
}
