//! Recognises a project by the manifest of its language.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::context::BuildContext;
use crate::diagnostic::{Diagnostic, Origin};
use crate::files;
use crate::transform::Guest;

/// Folders on which no build depends, beside the hidden ones.
const NOT_SOURCE: [&str; 5] = ["__pycache__", "bindings", "node_modules", "target", "tests"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Rust,
    Python,
    Js,
}

pub struct Project {
    pub root: PathBuf,
    pub name: String,
    pub language: Language,
}

impl Language {
    pub const ALL: [Self; 3] = [Self::Rust, Self::Python, Self::Js];

    fn manifest(self) -> &'static str {
        match self {
            Self::Rust => "Cargo.toml",
            Self::Python => "pyproject.toml",
            Self::Js => "package.json",
        }
    }

    fn package_name(self, manifest: &str) -> Result<String> {
        let (manifest, pointer): (Value, _) = match self {
            Self::Rust => (toml::from_str(manifest)?, "/package/name"),
            Self::Python => (toml::from_str(manifest)?, "/project/name"),
            Self::Js => (serde_json::from_str(manifest)?, "/name"),
        };
        let name =
            manifest.pointer(pointer).and_then(Value::as_str).context("it names no package")?;
        // An npm package may be @scope/name.
        Ok(name.rsplit('/').next().unwrap_or(name).to_owned())
    }
}

impl Project {
    /// The project that the current folder is in.
    pub fn find() -> Result<Self> {
        let current = std::env::current_dir().context("cannot find the current folder")?;
        let language_of = |folder: &Path| {
            let mut languages = Language::ALL.iter().copied();
            languages.find(|language| folder.join(language.manifest()).is_file())
        };
        let found = current.ancestors().find_map(|root| Some((root, language_of(root)?)));
        let (root, language) = found.ok_or_else(|| {
            Diagnostic::new("this is not a transformer's project")
                .cause("there is no Cargo.toml, pyproject.toml or package.json here or above")
                .hint("go to its folder, or start one with `kfx transformer new NAME`")
        })?;
        let manifest = root.join(language.manifest());
        let name = language.package_name(&files::read_text(&manifest, Origin::UNKNOWN)?);
        let name = name.map_err(|error| {
            Diagnostic::new("cannot tell the transformer's name")
                .at(Origin::file(&manifest))
                .cause(error)
        })?;
        Ok(Self { root: root.to_owned(), name, language })
    }

    /// Where a build puts the component.
    pub fn module(&self) -> PathBuf {
        self.root.join(format!("{}.wasm", self.name))
    }

    pub fn guest(&self) -> Result<Guest> {
        let component = Guest::read(&self.module(), Origin::UNKNOWN, &BuildContext::default())?;
        Guest::compile(&format!("{}.wasm", self.name), &component, Origin::UNKNOWN)
    }

    /// Whether the module is there, and no file of the project is newer.
    pub fn is_built(&self) -> bool {
        files::modified(&self.module()) >= last_change(&self.root)
    }
}

fn last_change(folder: &Path) -> Option<SystemTime> {
    let entries = fs::read_dir(folder).ok()?.flatten().filter(|entry| {
        let name = entry.file_name();
        !name.as_encoded_bytes().starts_with(b".") && !NOT_SOURCE.iter().any(|other| name == *other)
    });
    let changed = |entry: fs::DirEntry| match entry.file_type() {
        Ok(kind) if kind.is_dir() => last_change(&entry.path()),
        _ => files::modified(&entry.path()),
    };
    entries.filter_map(changed).max()
}
