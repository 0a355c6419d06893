//! Lists the local kustomizations and files that a package reads, without building it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;

use super::package::Package;
use super::repos::Repos;
use crate::context::BuildContext;
use crate::render::kustomize::{Dialect, Kustomization};

#[derive(Default)]
pub struct Tree {
    /// Those below the top one, by their folder.
    pub kustomizations: BTreeMap<PathBuf, Kustomization>,
    pub files: BTreeSet<PathBuf>,
}

/// Passes over what is missing, which the build reports better.
pub fn read(
    package: &Package,
    repos: &Repos,
    dialect: Dialect,
    build: &BuildContext,
) -> Result<Tree> {
    let mut tree = Tree::default();
    let mut pending = vec![(package.folder.clone(), package.top.clone())];
    while let Some((folder, kustomization)) = pending.pop() {
        let origin = kustomization.origin;
        for path in local_paths(kustomization) {
            let Some(path) = package.view.find(&folder.join(path)) else { continue };
            repos.confine(&folder, &path, origin)?;
            let path = path.canonicalize()?;
            if !path.is_dir() {
                tree.files.insert(path);
            } else if !tree.kustomizations.contains_key(&path)
                && let Some(file) = package.view.kustomization_in(&path)
            {
                repos.confine(&path, &file, origin)?;
                let inner = Kustomization::read(&file, dialect, build)?;
                tree.kustomizations.insert(path.clone(), inner.clone());
                pending.push((path, inner));
            }
        }
    }
    Ok(tree)
}

pub fn local_paths(mut kustomization: Kustomization) -> Vec<String> {
    let paths = RefCell::new(Vec::new());
    kustomization.map_paths(|path| {
        paths.borrow_mut().push(path.to_owned());
        String::new()
    });
    paths.into_inner()
}
