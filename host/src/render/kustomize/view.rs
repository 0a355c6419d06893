//! The files that one build sees.
//!
//! A KfDef's application can be several folders laid over one another, with some env files
//! rewritten. That tree exists only here: nothing is copied or written.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::diagnostic::Origin;
use crate::resource::Located;

/// By default, the file system as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct View {
    hides_local_files: bool,
    repos: Vec<PathBuf>,
    layers: Vec<PathBuf>,
    env_files: Vec<(PathBuf, Vec<(String, Origin)>)>,
    literals: BTreeMap<String, (String, Origin)>,
}

impl View {
    /// For a config that is not trusted: only fetched repos and URLs can be read.
    pub fn without_local_files(mut self) -> Self {
        self.hides_local_files = true;
        self
    }

    /// Marks `root` as a fetched repo. A kustomization inside it reads nothing outside it.
    pub fn with_repo(mut self, root: &Path) -> Self {
        self.repos.push(real(root));
        self
    }

    /// Lays `folders` over one another: in any of them, a path gives the file of the last that
    /// has one there.
    pub fn with_layers<'a>(mut self, folders: impl IntoIterator<Item = &'a Path>) -> Self {
        self.layers = folders.into_iter().map(real).collect();
        self
    }

    /// Reads `lines` wherever a generator names the env file at `path`.
    pub fn with_env_file(mut self, path: &Path, lines: Vec<Located<String>>) -> Self {
        let lines = lines.into_iter().map(|line| (line.value, line.origin));
        self.env_files.push((real(path), lines.collect()));
        self
    }

    /// Reads `value` for every generator's literal that has this key.
    pub fn with_literal(mut self, key: &str, value: Located<String>) -> Self {
        self.literals.insert(key.to_owned(), (value.value, value.origin));
        self
    }

    pub fn literal(&self, key: &str) -> Option<(&str, Origin)> {
        self.literals.get(key).map(|(value, origin)| (value.as_str(), *origin))
    }

    /// What stands at `path` once the layers are laid, if anything does.
    pub fn find(&self, path: &Path) -> Option<PathBuf> {
        self.places(path).into_iter().find(|place| place.exists())
    }

    /// The kustomization file of `folder`, by any of its names.
    pub fn kustomization_in(&self, folder: &Path) -> Option<PathBuf> {
        self.kustomizations_in(folder).into_iter().next()
    }

    /// The kustomization files of the uppermost layer that has any.
    pub(super) fn kustomizations_in(&self, folder: &Path) -> Vec<PathBuf> {
        let files_in = |place: PathBuf| {
            let files = super::kustomization::FILE_NAMES.map(|name| place.join(name));
            let found: Vec<_> = files.into_iter().filter(|file| file.is_file()).collect();
            (!found.is_empty()).then_some(found)
        };
        let found = self.places(folder).into_iter().find_map(files_in);
        found.unwrap_or_default()
    }

    pub(super) fn hides_local_files(&self) -> bool {
        self.hides_local_files
    }

    /// The fetched repo that holds `path`.
    pub(super) fn repo_of(&self, path: &Path) -> Option<&Path> {
        self.repos.iter().map(PathBuf::as_path).find(|repo| path.starts_with(repo))
    }

    pub(super) fn is_in_layers(&self, path: &Path) -> bool {
        self.layers.iter().any(|layer| path.starts_with(layer))
    }

    pub(super) fn env_file(&self, path: &Path) -> Option<&[(String, Origin)]> {
        let found = self.env_files.iter().rfind(|(file, _)| file == path);
        found.map(|(_, lines)| lines.as_slice())
    }

    /// Where `path` may be, the uppermost layer first.
    pub(super) fn places(&self, path: &Path) -> Vec<PathBuf> {
        let path = if self.layers.len() > 1 { &real(path) } else { path };
        let inside = self.layers.iter().rev().find_map(|layer| path.strip_prefix(layer).ok());
        match inside {
            Some(inside) => self.layers.iter().rev().map(|layer| layer.join(inside)).collect(),
            None => vec![path.to_owned()],
        }
    }
}

/// `path` without links or dots, as far as it exists.
pub(super) fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => real(parent).join(name),
        _ => path.to_owned(),
    })
}
