//! Finds and reads what a kustomization names, within what it is allowed to read.

mod cache;
mod folder;
mod prefetch;
mod remote;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
pub use cache::{Cache, Content, Parsed};
pub use folder::{Folder, Found};
pub use remote::Remote;
use url::Url;

use super::go::clean;
use super::view::real;
use super::{Kustomization, Lints, Options, View};
use crate::context::BuildContext;
use crate::diagnostic::{Diagnostic, Origin, display_path};
use crate::fetch::{Fetcher, public_name};
use crate::files;

#[derive(Clone, Copy)]
pub struct Loader<'a> {
    pub options: &'a Options,
    pub fetcher: &'a Fetcher,
    pub build: &'a BuildContext,
    pub cache: &'a Cache,
    pub view: &'a View,
}

/// What an entry of `resources` stands for.
pub enum Resource {
    File(Arc<Parsed>),
    Folder(PathBuf),
    Repo(Remote),
}

impl Loader<'_> {
    /// Passes on what a check in [`lints`](super::lints) has found.
    pub fn lint(&self, found: impl IntoIterator<Item = Diagnostic>) {
        if self.options.lints == Lints::Warn {
            found.into_iter().for_each(|warning| warning.warn(&self.build.warnings));
        }
    }

    /// The kustomization of the folder at `path`, and that folder as it sees it.
    pub fn open(
        &self,
        path: &Path,
        clone: Option<&Path>,
    ) -> Result<(Folder, Arc<Kustomization>), Diagnostic> {
        let name = || display_path(path);
        match &self.view.kustomizations_in(path)[..] {
            [file] => {
                let folder = Folder::new(file.parent().unwrap_or(path), clone);
                self.check_link(&folder, file)?;
                Ok((folder, self.cache.kustomization(file, self.options.dialect, self.build)?))
            }
            [] => Err(Diagnostic::new(format!("{} has no kustomization.yaml", name()))
                .hint("add one, or name a file in it: a Pipeline or KfDef as the config, a manifest under `resources`")),
            _ => Err(Diagnostic::new(format!("{} has more than one kustomization file", name()))
                .hint("keep one of kustomization.yaml, kustomization.yml and Kustomization")),
        }
    }

    pub fn resource(&self, folder: &Folder, entry: &str, origin: Origin) -> Result<Resource> {
        if entry.is_empty() {
            return Err(Diagnostic::new("this entry names no file or folder").at(origin).into());
        }
        let remote = Remote::parse(entry);
        if let Some(url) =
            web_address(entry).filter(|_| remote.as_ref().is_none_or(|remote| !remote.is_certain))
        {
            match self.download(&url, Content::Objects) {
                Ok(parsed) if remote.is_none() || !parsed.documents.is_empty() => {
                    return Ok(Resource::File(parsed));
                }
                Err(error) if remote.is_none() => return Err(error),
                _ => {}
            }
        }
        Ok(match remote {
            Some(remote) => Resource::Repo(remote),
            None => match self.find(folder, entry, origin)? {
                Found::File(file) => Resource::File(self.parse(&file, Content::Objects, origin)?),
                Found::Folder(path) => Resource::Folder(path),
            },
        })
    }

    /// Fetches `remote` for a kustomization in `named_in`. Answers with the clone and the folder.
    pub fn check_out(
        &self,
        remote: &Remote,
        named_in: Option<&Folder>,
        origin: Origin,
    ) -> Result<(PathBuf, PathBuf)> {
        if remote.is_on_this_machine()
            && named_in.is_some_and(|folder| !self.is_trusted(folder, origin))
        {
            return Err(Diagnostic::new(
                "a fetched file may not name a repository on this machine",
            )
            .at(origin)
            .into());
        }
        let clone = self.fetcher.git(
            &remote.url,
            remote.reference.as_deref(),
            remote.submodules,
            remote.timeout,
        )?;
        let clone = real(&clone);
        let path = real(&clean(&clone.join(&remote.folder)));
        if !path.starts_with(&clone) || !path.is_dir() {
            return Err(Diagnostic::new(format!(
                "the repository has no folder `{}`",
                remote.folder
            ))
            .at(origin)
            .into());
        }
        Ok((clone, path))
    }

    pub fn documents(
        &self,
        folder: &Folder,
        entry: &str,
        origin: Origin,
        content: Content,
    ) -> Result<Arc<Parsed>> {
        match web_address(entry) {
            Some(url) => self.download(&url, content),
            None => Ok(self.parse(&self.file(folder, entry, origin)?, content, origin)?),
        }
    }

    /// A file's bytes, and the file.
    pub fn bytes(&self, folder: &Folder, entry: &str, origin: Origin) -> Result<(Vec<u8>, Origin)> {
        let (bytes, file) = match web_address(entry) {
            Some(url) => (self.fetch(&url)?, origin_of(&url)),
            None => {
                let file = self.file(folder, entry, origin)?;
                (self.build.read_bytes(&file, origin)?, Origin::file(&file))
            }
        };
        files::refuse_lfs_pointer(&bytes).map_err(|fault| fault.at(file))?;
        Ok((bytes, file))
    }

    /// The lines of an env file, each with its origin.
    pub fn lines(
        &self,
        folder: &Folder,
        entry: &str,
        origin: Origin,
    ) -> Result<Vec<(String, Origin)>> {
        if let Ok(Found::File(file)) = self.find(folder, entry, origin)
            && let Some(lines) = self.view.env_file(&file)
        {
            return Ok(lines.to_vec());
        }
        let (bytes, file) = self.bytes(folder, entry, origin)?;
        let text = files::into_text(bytes, file)?;
        let lines = text.split('\n').map(|line| line.strip_suffix('\r').unwrap_or(line).to_owned());
        Ok(lines.zip((1..).map(|number| file.at_line(number))).collect())
    }

    fn file(&self, folder: &Folder, entry: &str, origin: Origin) -> Result<PathBuf, Diagnostic> {
        match self.find(folder, entry, origin)? {
            Found::File(file) => Ok(file),
            Found::Folder(path) => {
                Err(Diagnostic::new(format!("{} is a folder, not a file", display_path(&path)))
                    .at(origin))
            }
        }
    }

    fn parse(
        &self,
        file: &Path,
        content: Content,
        named_at: Origin,
    ) -> Result<Arc<Parsed>, Diagnostic> {
        self.cache
            .file(file, content, self.options.dialect, self.build)
            .map_err(|fault| fault.at(named_at))
    }

    fn fetch(&self, url: &Url) -> Result<Vec<u8>, Diagnostic> {
        self.build.sops.open(self.fetcher.file(url)?, || origin_of(url))
    }

    fn download(&self, url: &Url, content: Content) -> Result<Arc<Parsed>> {
        let origin = origin_of(url);
        let text = files::into_text(self.fetch(url)?, origin)?;
        Ok(Arc::new(Parsed::new(&text, origin, content, self.options.dialect, self.build)?))
    }
}

/// An entry as it may be shown and stored: a URL's password and tokens are left out.
pub fn public_entry(entry: &str) -> String {
    let url = web_address(entry.strip_prefix("git::").unwrap_or(entry));
    url.map_or_else(|| entry.to_owned(), |url| public_name(&url))
}

fn web_address(entry: &str) -> Option<Url> {
    let is_web = entry.starts_with("https://") || entry.starts_with("http://");
    is_web.then(|| Url::parse(entry).ok())?
}

/// Without the user, the password and the query, any of which may be a token.
fn origin_of(url: &Url) -> Origin {
    Origin::named(url.origin().ascii_serialization() + url.path())
}
