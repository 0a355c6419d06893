//! Fetches what a config names: repos, remote bases, files, modules and charts.
//!
//! Everything fetched is kept under the digest of its content, and checked on each use. An input
//! that `kfx.lock` pins needs no connection once it is there. Any other is asked for on every run,
//! so the cache saves time and never changes a result.

mod address;
mod archive;
mod cache;
mod chart;
mod digest;
mod git;
mod http;
mod lock;
mod network;
pub mod oci;
mod past;
mod proxy;
mod resolve;
mod store;
mod token;
mod tree;
mod urls;
mod vendor;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use url::Url;

pub use self::archive::read_file_in;
pub use self::cache::cache_dir;
pub use self::chart::{ChartAddress, is_in_range};
pub use self::lock::{Change, UnusedPins};
pub use self::past::PastCheckout;
pub use self::urls::public_name;
pub use self::vendor::VENDOR_FOLDER;

use self::address::Address;
use self::cache::{Answer, Cache};
use self::digest::Digest;
use self::git::Checkout;
use self::http::Http;
use self::lock::{Key, Kind};
use self::resolve::Resolver;
use crate::config::{Location, is_inside};
use crate::context::BuildContext;
use crate::diagnostic::{Diagnostic, ErrorKind, display_path, name_folder};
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
    /// It came from an archive or from git, or lies in one that did, so its files may not name any outside it.
    pub fetched: bool,
}

impl Fetcher {
    /// Reads nothing and sets nothing up until something remote is asked for.
    pub fn new(options: Options, context: BuildContext) -> Self {
        Self { resolver: Resolver::new(options, context.clone()), http: Http::new(context) }
    }

    /// The repo that `config` names as `uri`.
    pub fn repo(&self, uri: &str, config: &Location) -> Result<Repo, Diagnostic> {
        let root = match Address::parse(uri, config)? {
            Address::Local(path) if path.is_dir() => {
                return Ok(Repo { root: real_path(&path)?, fetched: !config.is_trusted() });
            }
            Address::Local(path) => local_archive(&path)?,
            Address::Archive(url) => self.archive(&url)?,
            Address::Git { checkout, folder } => {
                subfolder(&self.checkout(&checkout, REPO_TIMEOUT)?, &folder)?
            }
        };
        Ok(Repo { root, fetched: true })
    }

    /// A checkout of `reference`, or else of the remote's HEAD. `timeout` is for each git command.
    pub fn git(
        &self,
        url: &str,
        reference: Option<&str>,
        submodules: bool,
        timeout: Duration,
    ) -> Result<PathBuf> {
        Ok(self.checkout(&Checkout::new(url, reference, submodules)?, timeout)?)
    }

    /// A config, manifest or generator file.
    pub fn file(&self, url: &Url) -> Result<Vec<u8>, Diagnostic> {
        self.download(Kind::File, url)
    }

    /// The transformer at an `https://` or `oci://` reference.
    pub fn module(&self, reference: &str) -> Result<Vec<u8>, Diagnostic> {
        if !reference.starts_with(oci::SCHEME) {
            return self.download(Kind::Module, &urls::parse_url(reference)?);
        }
        let image = oci::parse(reference)?;
        let key = Key { kind: Kind::Module, uri: reference.to_owned() };
        read(
            &self.resolver.resolve(&key, |request| {
                oci::pull(&image, oci::TRANSFORMER, &self.http, request)
            })?,
        )
    }

    /// A chart's `.tgz`.
    pub fn chart(&self, chart: &ChartAddress) -> Result<PathBuf, Diagnostic> {
        self.resolver.resolve(&chart.key(), |request| chart.fetch(&self.http, request))
    }

    /// Whether the lock has a say in `chart`: it pins it, has to, or is being written.
    pub fn is_subject_to_lock(&self, chart: &ChartAddress) -> bool {
        self.resolver.options.locked || self.is_pinning() || self.resolver.pins(&chart.key())
    }

    /// The config's folder.
    pub fn folder(&self) -> &Path {
        &self.resolver.options.folder
    }

    pub fn is_pinning(&self) -> bool {
        self.resolver.options.pinning != Pinning::None
    }

    /// Whether `--offline` was given, for whatever would open a connection of its own.
    pub fn is_offline(&self) -> bool {
        self.resolver.options.offline
    }

    /// Pins what has been fetched so far.
    pub fn write_lock(&self, unused: UnusedPins) -> Result<Vec<Change>> {
        self.resolver.write_lock(unused)
    }

    /// Copies what has been fetched so far beside the lock. Returns the folder, and the number of
    /// inputs.
    pub fn write_vendor(&self) -> Result<(PathBuf, usize)> {
        self.resolver.write_vendor()
    }

    fn download(&self, kind: Kind, url: &Url) -> Result<Vec<u8>, Diagnostic> {
        let key = Key { kind, uri: public_name(url) };
        read(&self.resolver.resolve(&key, |request| self.http.get(url, FILE_BYTES, request))?)
    }

    fn archive(&self, url: &Url) -> Result<PathBuf, Diagnostic> {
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

    fn checkout(&self, checkout: &Checkout, timeout: Duration) -> Result<PathBuf, Diagnostic> {
        let key = Key { kind: Kind::Git, uri: checkout.to_string() };
        self.resolver.resolve(&key, |request| checkout.fetch(timeout, request, self.http.ui()))
    }
}

fn read(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    fs::read(path).map_err(|error| {
        Diagnostic::new(format!("cannot read {}", display_path(path))).cause(error)
    })
}

fn real_path(repo: &Path) -> Result<PathBuf, Diagnostic> {
    repo.canonicalize().map_err(|error| {
        Diagnostic::new(format!("cannot open the repo {}", display_path(repo)))
            .cause(error)
            .of_kind(ErrorKind::Io)
            .hint("a relative path starts from the file that names it, or for --repo from the current folder")
    })
}

/// It is unpacked into the cache, and is no remote input.
fn local_archive(path: &Path) -> Result<PathBuf, Diagnostic> {
    let (name, file) = (display_path(path), real_path(path)?);
    let unpack = || {
        ensure!(file.is_file(), "it is neither a folder nor a file");
        archive::check_size(file.metadata()?.len(), &name)?;
        let key = Key { kind: Kind::Archive, uri: Digest::of_path(&file)?.to_string() };
        let cache = Cache::open()?;
        if let Some(unpacked) = cache.last(&key) {
            return Ok(unpacked);
        }
        cache.fetch(&key, None, |request| {
            archive::unpack(&file, request.target, &name)?;
            Ok(Answer::Written { revision: None, validator: None })
        })
    };
    let unpacked = unpack().map_err(|error| resolve::diagnose(error, &name))?;
    name_folder(&unpacked.path, &name);
    Ok(unpacked.path)
}

fn subfolder(root: &Path, folder: &str) -> Result<PathBuf, Diagnostic> {
    (root.join(folder).canonicalize().ok())
        .filter(|found| found.is_dir() && is_inside(found, root))
        .ok_or_else(|| Diagnostic::new(format!("the repository has no folder `{folder}`")))
}
