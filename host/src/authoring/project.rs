//! Recognises a project by the manifest of its language, or by its script.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::config::Module;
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
    Starlark,
}

pub struct Project {
    pub root: PathBuf,
    pub name: String,
    pub language: Language,
}

impl Language {
    pub const ALL: [Self; 4] = [Self::Rust, Self::Python, Self::Js, Self::Starlark];

    /// The file that makes `folder` a project in this language.
    fn manifest(self, folder: &Path) -> Option<PathBuf> {
        let name = match self {
            Self::Rust => "Cargo.toml",
            Self::Python => "pyproject.toml",
            Self::Js => "package.json",
            Self::Starlark => return only_script(folder).filter(|_| folder.join("tests").is_dir()),
        };
        Some(folder.join(name)).filter(|manifest| manifest.is_file())
    }

    fn package_name(self, path: &Path, manifest: &str) -> Result<String> {
        let (manifest, pointer): (Value, _) = match self {
            Self::Rust => (toml::from_str(manifest)?, "/package/name"),
            Self::Python => (toml::from_str(manifest)?, "/project/name"),
            Self::Js => (serde_json::from_str(manifest)?, "/name"),
            Self::Starlark => {
                return Ok(path.file_stem().unwrap_or_default().display().to_string());
            }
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
        let found = current.ancestors().find_map(|root| {
            let mut languages = Language::ALL.into_iter();
            languages.find_map(|language| Some((root, language, language.manifest(root)?)))
        });
        let (root, language, manifest) = found.ok_or_else(|| {
            Diagnostic::new("this is not a transformer's project")
                .cause(
                    "there is no Cargo.toml, pyproject.toml or package.json here or above, and no \
                     single .star file beside a folder `tests`",
                )
                .hint("go to its folder, or start one with `kfx transformer new NAME`")
        })?;
        let name = language.package_name(&manifest, &files::read_text(&manifest, Origin::UNKNOWN)?);
        let name = name.map_err(|error| {
            Diagnostic::new("cannot tell the transformer's name")
                .at(Origin::file(&manifest))
                .cause(error)
        })?;
        Ok(Self { root: root.to_owned(), name, language })
    }

    /// What a Pipeline names: the script, or the component that a build writes.
    pub fn module(&self) -> PathBuf {
        let extension = if self.is_script() { "star" } else { "wasm" };
        self.root.join(format!("{}.{extension}", self.name))
    }

    pub fn is_script(&self) -> bool {
        self.language == Language::Starlark
    }

    pub fn guest(&self) -> Result<Guest> {
        let content = Guest::read(&self.module(), Origin::UNKNOWN, &BuildContext::default())?;
        Guest::of_content(&Module::File(self.module()), &content, Origin::UNKNOWN)
    }

    /// Whether the module is there, and no file of the project is newer.
    pub fn is_built(&self) -> bool {
        self.is_script() || files::modified(&self.module()) >= last_change(&self.root)
    }
}

fn only_script(folder: &Path) -> Option<PathBuf> {
    let paths = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
    // An editor or macOS may leave a hidden twin beside it.
    let is_hidden = |path: &Path| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    };
    let mut scripts =
        paths.filter(|path| path.extension().is_some_and(|end| end == "star") && !is_hidden(path));
    scripts.next().filter(|_| scripts.next().is_none())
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
