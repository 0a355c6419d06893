//! Writes a new project from the templates, and refreshes its `vendor/kfx`.
//!
//! A template that a tool would take for its own, as cargo would a `Cargo.toml`, ends in `.in`. A
//! language's own file takes the place of a common one of that name.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Language, Project};
use crate::diagnostic::{Diagnostic, display_path};

type Files = &'static [(&'static str, &'static [u8])];

const TEMPLATES: Files = include!(concat!(env!("OUT_DIR"), "/templates.rs"));
const SDK: Files = include!(concat!(env!("OUT_DIR"), "/sdk.rs"));
const WIT: Files = include!(concat!(env!("OUT_DIR"), "/wit.rs"));

const VENDOR: &str = "vendor/kfx";

impl Project {
    /// The project takes its name from the folder, which must be new or empty.
    pub fn create(root: &Path, language: Language) -> Result<Self> {
        let absolute = std::path::absolute(root)?;
        let name = absolute.file_name().unwrap_or_default().to_string_lossy().into_owned();
        check_name(&name)?;
        if root.exists() && !fs::read_dir(root).is_ok_and(|mut entries| entries.next().is_none()) {
            return Err(Diagnostic::new(format!("{} already exists", display_path(root)))
                .hint("choose another name, or an empty folder")
                .into());
        }
        let project = Self { root: root.to_owned(), name, language };
        let own = match language {
            Language::Rust => "rust/",
            Language::Python => "python/",
            Language::Js => "js/",
            Language::Starlark => "starlark/",
        };
        for (path, template) in TEMPLATES {
            if let Some(path) = path.strip_prefix(own).or(path.strip_prefix("common/")) {
                let path = path.trim_end_matches(".in").replace("NAME", &project.name);
                write(&root.join(path), project.fill(template))?;
            }
        }
        if !project.is_script() {
            project.vendor()?;
        }
        Ok(project)
    }

    /// Replaces `vendor/kfx` with what this kfx carries.
    pub fn update(&self) -> Result<PathBuf> {
        let folder = self.root.join(VENDOR);
        if folder.exists() {
            fs::remove_dir_all(&folder)
                .with_context(|| format!("cannot replace {}", display_path(&folder)))?;
        }
        self.vendor()?;
        Ok(folder)
    }

    fn vendor(&self) -> Result<()> {
        let folder = self.root.join(VENDOR);
        let copy = |files: Files, to: &str| {
            files.iter().try_for_each(|(path, content)| write(&folder.join(to).join(path), content))
        };
        if self.language == Language::Rust {
            let manifest = include_bytes!("../../templates/sdk.toml");
            write(&folder.join("sdk/Cargo.toml"), self.fill(manifest))?;
            copy(SDK, "sdk/src")?;
        }
        copy(WIT, "wit")
    }

    fn fill(&self, template: &[u8]) -> String {
        String::from_utf8_lossy(template)
            .replace("{{name}}", &self.name)
            .replace("{{version}}", env!("CARGO_PKG_VERSION"))
    }
}

/// What cargo, npm, pip and a registry all accept.
fn check_name(name: &str) -> Result<(), Diagnostic> {
    let is_word = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
    };
    if name.starts_with(|c: char| c.is_ascii_lowercase()) && name.split(['-', '_']).all(is_word) {
        return Ok(());
    }
    Err(Diagnostic::new(format!("`{name}` cannot name a transformer")).hint(
        "start with a letter, and use lower-case letters, digits and dashes, as in cost-centre",
    ))
}

pub(super) fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(path, content))
        .with_context(|| format!("cannot write {}", display_path(path)))
}
