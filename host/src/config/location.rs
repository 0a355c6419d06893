//! Where a config came from, which decides what its relative paths mean and what it may reach.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use url::{Position, Url};

use crate::diagnostic::{Diagnostic, Origin, display_path};

/// Something that a config or the command line names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    Path(PathBuf),
    Url(Url),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    File(PathBuf),
    /// A folder with a kustomization.
    Folder(PathBuf),
    Stdin,
    /// Unless the user trusts it, it reads no local file or variable and grants no capability.
    Url {
        url: Url,
        is_trusted: bool,
    },
    /// A file of a fetched repo, which stays inside `root` unless the user trusts it.
    Fetched {
        path: PathBuf,
        root: PathBuf,
    },
}

impl Place {
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        let invalid = || Diagnostic::new("this is not a valid URL");
        if text.starts_with("https://") || text.starts_with("http://") {
            Url::parse(text).map(Self::Url).map_err(|error| invalid().cause(error))
        } else if text.starts_with("file:/") {
            Url::parse(text)
                .ok()
                .and_then(|url| url.to_file_path().ok())
                .map(Self::Path)
                .ok_or_else(invalid)
        } else if let Some((scheme, _)) = text.split_once(':').filter(|_| text.contains("://")) {
            Err(Diagnostic::new(format!("kfx does not fetch `{scheme}` URLs"))
                .hint("use a path or an HTTP URL, or for a repo also a git URL"))
        } else {
            Ok(Self::Path(text.into()))
        }
    }
}

impl Location {
    pub fn origin(&self) -> Origin {
        match self.path() {
            Some(path) => Origin::file(path),
            None => Origin::named(self.to_string()),
        }
    }

    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::File(path) | Self::Folder(path) | Self::Fetched { path, .. } => Some(path),
            Self::Stdin | Self::Url { .. } => None,
        }
    }

    /// The config's folder, or the current one if it is no file.
    pub fn folder(&self) -> &Path {
        if let Self::Folder(folder) = self {
            return folder;
        }
        let parent = self.path().and_then(Path::parent);
        parent.filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    /// The fetched repo that the config's paths may not leave.
    pub fn repo_root(&self) -> Option<&Path> {
        match self {
            Self::Fetched { root, .. } => Some(root),
            _ => None,
        }
    }

    /// Equal for two ways of naming one file.
    pub fn canonical(&self) -> Self {
        self.path()
            .and_then(|path| path.canonicalize().ok())
            .map_or_else(|| self.clone(), Self::File)
    }

    pub fn is_trusted(&self) -> bool {
        !matches!(self, Self::Fetched { .. } | Self::Url { is_trusted: false, .. })
    }

    /// `action` completes "it may not …".
    pub fn require_trust(&self, action: &str) -> Result<(), Diagnostic> {
        if self.is_trusted() {
            return Ok(());
        }
        Err(Diagnostic::new(format!("a config that was fetched may not {action}"))
            .hint("read the config, and pass --trust if you accept what it does"))
    }

    /// What `text` names when this config says it.
    pub fn resolve(&self, text: &str) -> Result<Place, Diagnostic> {
        let path = match Place::parse(text)? {
            Place::Path(path) => path,
            url => return Ok(url),
        };
        match self {
            Self::Url { url, .. } if path.is_relative() => {
                let joined = url.join(text).ok().filter(|joined| joined.scheme() == url.scheme());
                joined
                    .map(Place::Url)
                    .ok_or_else(|| Diagnostic::new(format!("`{text}` is not a valid path")))
            }
            _ => self.local_path(&path).map(Place::Path),
        }
    }

    /// A file or folder of this machine that this config names.
    pub fn local_path(&self, path: &Path) -> Result<PathBuf, Diagnostic> {
        let joined: PathBuf =
            self.folder().join(path).components().filter(|c| *c != Component::CurDir).collect();
        let joined = if joined.as_os_str().is_empty() { PathBuf::from(".") } else { joined };
        match self {
            Self::Fetched { root, .. } if is_inside(&joined, root) => {}
            _ => self.require_trust(&format!("read the local path {}", path.display()))?,
        }
        Ok(joined)
    }
}

/// Whether `path` lies in `root` once links are followed. What does not exist cannot leak.
pub fn is_inside(path: &Path, root: &Path) -> bool {
    match (path.canonicalize(), root.canonicalize()) {
        (Ok(path), Ok(root)) => path.starts_with(root),
        _ => true,
    }
}

/// `url` without its user part and its query, either of which may hold a token.
pub(super) fn without_secrets(url: &Url) -> String {
    format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPath])
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) | Self::Folder(path) | Self::Fetched { path, .. } => {
                f.write_str(&display_path(path))
            }
            Self::Stdin => f.write_str("standard input"),
            Self::Url { url, .. } => f.write_str(&without_secrets(url)),
        }
    }
}
