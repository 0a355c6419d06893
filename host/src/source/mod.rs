//! Fetches what a config names: repos, remote bases, files and modules.
//!
//! Everything fetched is kept under the digest of its content, and checked on each use. An input
//! that `kfx.lock` pins needs no connection once it is there. Any other is asked for on every run,
//! so the cache saves time and never changes a result.

mod address;
mod archive;
mod cache;
mod digest;
mod git;
mod http;
mod lock;
mod network;
pub mod oci;
mod proxy;
mod resolve;
mod store;
mod token;
mod tree;
mod vendor;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use url::Url;

pub use self::address::public_name;
pub use self::cache::cache_dir;
pub use self::lock::{Change, Leftovers};
pub use self::vendor::VENDOR_FOLDER;

use self::address::Address;
use self::cache::{Answer, Cache};
use self::digest::Digest;
use self::git::Checkout;
use self::http::Http;
use self::lock::{Key, Kind};
use self::resolve::Resolver;
use crate::config::is_inside;
use crate::diagnostic::{Diagnostic, Origin, display_path, name_folder};
use crate::limits::{ARCHIVE_BYTES, FILE_BYTES};

/// For each git command on a repo, which may be far larger than a remote base.
const REPO_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Holds `kfx.lock` and the vendor folder: the config's folder, or else the current one.
    pub folder: PathBuf,
    /// Refuse a remote input that the lock lacks.
    pub locked: bool,
    /// Open no connection.
    pub offline: bool,
    pub pinning: Pinning,
}

/// What the command is going to do to the lock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pinning {
    #[default]
    None,
    /// Keep its pins, and add those that are missing.
    Add,
    /// Pin whatever each input is now.
    Update,
}

/// Shared by all threads of a run, and fetches each input once. Its methods block, so call them
/// outside any async runtime.
pub struct Fetcher {
    resolver: Resolver,
    http: Http,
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
        Self { resolver: Resolver::new(options), http: Http::default() }
    }

    /// The repo at `uri`. A relative path starts from `base`. Without a `base`, as for a config
    /// that is not trusted, anything on this machine is refused.
    pub fn repo(&self, uri: &str, base: Option<&Path>, origin: Origin) -> Result<Repo> {
        let fetched = |root| Repo { root, fetched: true };
        let open = || match Address::parse(uri, base)? {
            Address::Local(path) => local_repo(&path),
            Address::Archive(url) => self.archive(&url).map(fetched),
            Address::Git { checkout, folder } => {
                Ok(fetched(subfolder(&self.checkout(&checkout, REPO_TIMEOUT)?, &folder)?))
            }
        };
        open().map_err(|error| match error.downcast::<Diagnostic>() {
            Ok(diagnostic) => diagnostic.at(origin).into(),
            Err(error) => error,
        })
    }

    /// A checkout of `reference`, or else of the remote's HEAD. `timeout` is for each git command.
    pub fn git(
        &self,
        url: &str,
        reference: Option<&str>,
        submodules: bool,
        timeout: Duration,
    ) -> Result<PathBuf> {
        self.checkout(&Checkout::new(url, reference, submodules)?, timeout)
    }

    /// A config, manifest or generator file.
    pub fn file(&self, url: &Url) -> Result<Vec<u8>> {
        self.download(Kind::File, url)
    }

    /// The transformer at an `https://` or `oci://` reference.
    pub fn module(&self, reference: &str) -> Result<Vec<u8>> {
        if !reference.starts_with(oci::SCHEME) {
            return self.download(Kind::Module, &address::parse_url(reference)?);
        }
        let image = oci::parse(reference)?;
        let key = Key { kind: Kind::Module, uri: reference.to_owned() };
        Ok(fs::read(self.resolver.resolve(&key, |request| oci::pull(&image, &self.http, request))?)?)
    }

    /// Pins what has been fetched so far.
    pub fn write_lock(&self, leftovers: Leftovers) -> Result<Vec<Change>> {
        self.resolver.write_lock(leftovers)
    }

    /// Copies what has been fetched so far beside the lock. Returns the folder, and the number of
    /// inputs.
    pub fn write_vendor(&self) -> Result<(PathBuf, usize)> {
        self.resolver.write_vendor()
    }

    fn download(&self, kind: Kind, url: &Url) -> Result<Vec<u8>> {
        let key = Key { kind, uri: public_name(url) };
        Ok(fs::read(
            self.resolver.resolve(&key, |request| self.http.get(url, FILE_BYTES, request))?,
        )?)
    }

    fn archive(&self, url: &Url) -> Result<PathBuf> {
        let key = Key { kind: Kind::Archive, uri: public_name(url) };
        self.resolver.resolve(&key, |request| {
            let packed = request.target.with_extension("packed");
            let answer =
                self.http.get(url, ARCHIVE_BYTES, cache::Request { target: &packed, ..request })?;
            if matches!(answer, Answer::Written { .. }) {
                archive::unpack(&packed, request.target, &key.uri)?;
            }
            Ok(answer)
        })
    }

    fn checkout(&self, checkout: &Checkout, timeout: Duration) -> Result<PathBuf> {
        let key = Key { kind: Kind::Git, uri: checkout.to_string() };
        self.resolver.resolve(&key, |request| checkout.fetch(timeout, request))
    }
}

/// A folder is read in place. An archive is unpacked into the cache, and is no remote input.
fn local_repo(path: &Path) -> Result<Repo> {
    let name = display_path(path.strip_prefix(".").unwrap_or(path));
    let root = path.canonicalize().map_err(|error| {
        Diagnostic::new(format!("cannot open the repo {name}"))
            .cause(error)
            .hint("a relative path starts from the file that names it, or for --repo from the current folder")
    })?;
    if root.is_dir() {
        return Ok(Repo { root, fetched: false });
    }
    archive::check_size(root.metadata()?.len(), &name)?;
    let key = Key { kind: Kind::Archive, uri: Digest::of_path(&root)?.to_string() };
    let cache = Cache::open()?;
    let unpacked = match cache.last(&key) {
        Some(found) => found,
        None => cache.fetch(&key, None, |request| {
            archive::unpack(&root, request.target, &name)?;
            Ok(Answer::Written { revision: None, validator: None })
        })?,
    };
    name_folder(&unpacked.path, &name);
    Ok(Repo { root: unpacked.path, fetched: true })
}

fn subfolder(root: &Path, folder: &str) -> Result<PathBuf, Diagnostic> {
    (root.join(folder).canonicalize().ok())
        .filter(|found| found.is_dir() && is_inside(found, root))
        .ok_or_else(|| Diagnostic::new(format!("the repository has no folder `{folder}`")))
}
