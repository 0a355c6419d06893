//! Finds the folder that a `repoRef` names. Only the repos that are used are fetched.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Options;
use super::application::Application;
use crate::config::is_inside;
use crate::config::kfdef::RepoRef;
use crate::diagnostic::{Diagnostic, Origin, display_path};
use crate::fetch::Repo;
use crate::render::kustomize::View;

pub struct Repos {
    by_name: BTreeMap<String, Repo>,
    is_trusted: bool,
}

impl Repos {
    pub fn open(applications: &[Application], options: &Options<'_>) -> Result<Self> {
        let mut by_name = BTreeMap::new();
        for RepoRef { name, .. } in applications.iter().flat_map(|application| &application.folders)
        {
            if !by_name.contains_key(name.as_str()) {
                by_name.insert(name.value.clone(), (options.open_repo)(name)?);
            }
        }
        Ok(Self { by_name, is_trusted: options.location.is_trusted() })
    }

    pub fn roots(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.by_name.iter().map(|(name, repo)| (name.as_str(), repo.root.as_path()))
    }

    /// The roots of the repos whose files may name no others.
    fn confined_roots(&self) -> impl Iterator<Item = &Path> {
        let confined = self.by_name.values().filter(|repo| repo.fetched || !self.is_trusted);
        confined.map(|repo| repo.root.as_path())
    }

    pub fn view(&self) -> View {
        let view = self.confined_roots().fold(View::default(), View::with_repo);
        if self.is_trusted { view } else { view.without_local_files() }
    }

    /// Refuses `path` if it was reached from the inside of a confined repo and lies outside it.
    pub fn confine(&self, from: &Path, path: &Path, named_at: Origin) -> Result<(), Diagnostic> {
        if self.confined_roots().any(|root| from.starts_with(root) && !is_inside(path, root)) {
            return Err(Diagnostic::new(format!("{} leads out of its repo", display_path(path)))
                .at(named_at));
        }
        Ok(())
    }

    pub fn folder(&self, RepoRef { name, path }: &RepoRef) -> Result<PathBuf, Diagnostic> {
        let root = &self.by_name[name.as_str()].root;
        let folder = join(root, path);
        self.confine(root, &folder, path.origin)?;
        folder.canonicalize().ok().filter(|folder| folder.is_dir()).ok_or_else(|| {
            Diagnostic::new(format!("the repo `{name}` has no folder `{path}`"))
                .at(path.origin)
                .hint("check that the repo is of the version that this KfDef was written for")
        })
    }

    pub fn leads_into(&self, RepoRef { name, path }: &RepoRef, folder: &Path) -> bool {
        self.by_name
            .get(name.as_str())
            .is_some_and(|repo| join(&repo.root, path).starts_with(folder))
    }
}

/// As in Go, a leading slash does not start again from the top.
fn join(root: &Path, path: &str) -> PathBuf {
    root.join(path.trim_start_matches('/'))
}
