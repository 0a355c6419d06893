//! Finds the folder that a `repoRef` names. Only the repos that are used are fetched.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Options;
use super::application::Application;
use crate::config::kfdef::{KfDef, RepoRef};
use crate::config::{Location, is_inside};
use crate::diagnostic::{Diagnostic, Origin, display_path};
use crate::render::kustomize::View;
use crate::resource::Located;
use crate::source::{Fetcher, Repo};

pub struct Repos {
    by_name: BTreeMap<String, Repo>,
    is_trusted: bool,
}

impl Repos {
    pub fn fetch(
        kfdef: &KfDef,
        applications: &[Application],
        options: &Options<'_>,
        fetcher: &Fetcher,
    ) -> Result<Self> {
        let mut by_name = BTreeMap::new();
        for RepoRef { name, .. } in applications.iter().flat_map(|application| &application.folders)
        {
            if !by_name.contains_key(name.as_str()) {
                let repo = match (options.replacement)(name)? {
                    Some(replacement) => replacement,
                    None => fetch(kfdef, name, options.location, fetcher)?,
                };
                by_name.insert(name.value.clone(), repo);
            }
        }
        Ok(Self { by_name, is_trusted: options.location.is_trusted() })
    }

    pub fn roots(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.by_name.iter().map(|(name, repo)| (name.as_str(), repo.root.as_path()))
    }

    /// The roots of the repos whose files may name no others.
    fn fences(&self) -> impl Iterator<Item = &Path> {
        let fenced = self.by_name.values().filter(|repo| repo.fetched || !self.is_trusted);
        fenced.map(|repo| repo.root.as_path())
    }

    pub fn view(&self) -> View {
        let view = self.fences().fold(View::default(), View::with_repo);
        if self.is_trusted { view } else { view.without_local_files() }
    }

    /// Refuses `path` if it was reached from the inside of a fenced repo and lies outside it.
    pub fn confine(&self, from: &Path, path: &Path, named_at: Origin) -> Result<(), Diagnostic> {
        if self.fences().any(|root| from.starts_with(root) && !is_inside(path, root)) {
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

fn fetch(
    kfdef: &KfDef,
    name: &Located<String>,
    location: &Location,
    fetcher: &Fetcher,
) -> Result<Repo> {
    let Some(uri) = kfdef.repos.iter().find(|repo| *repo.name == **name).map(|repo| &repo.uri)
    else {
        return Err(Diagnostic::new(format!("the KfDef has no repo `{name}`"))
            .at(name.origin)
            .hint("add it to `spec.repos`")
            .suggest(name, kfdef.repos.iter().map(|repo| repo.name.as_str()))
            .into());
    };
    let beside = kfdef.folder.join(uri.as_str());
    match location {
        // A KfDef in a fetched repo may use the folders of that repo.
        Location::Fetched { root, .. } if beside.is_dir() && is_inside(&beside, root) => {
            Ok(Repo { root: beside.canonicalize()?, fetched: true })
        }
        _ => fetcher.repo(uri, location.is_trusted().then_some(&kfdef.folder), uri.origin),
    }
}
