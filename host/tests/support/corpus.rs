//! Makes a tree of the corpus build with no network.

use std::fs;
use std::path::{Path, PathBuf};

use testbed::corpus;

use super::{Project, copy_folder};

/// A copy of `tree` in `project`, with its remote bases.
pub fn localized(tree: &str, project: &Project) -> PathBuf {
    let (corpus, copy) = (corpus().unwrap(), project.path(tree));
    copy_folder(&corpus.join(tree), &copy);
    localize(&copy, &corpus.join("github"));
    copy
}

/// Puts each remote base that `github` has beside the kustomization that names it.
fn localize(folder: &Path, github: &Path) {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.filter(|path| path.is_dir()).for_each(|inner| localize(&inner, github));

    let kustomization = folder.join("kustomization.yaml");
    let Ok(original) = fs::read_to_string(&kustomization) else { return };
    let mut text = original.clone();
    for (index, url) in original.split_whitespace().enumerate() {
        let Some(path) = url.strip_prefix("https://github.com/") else { continue };
        let base = github.join(path.split_once('?').map_or(path, |(path, _)| path));
        let name = format!("remote-{index}");
        if base.is_file() {
            fs::copy(base, folder.join(&name)).unwrap();
        } else if base.join("kustomization.yaml").is_file() {
            copy_folder(&base, &folder.join(&name));
        } else {
            continue;
        }
        text = text.replace(url, &name);
    }
    fs::write(kustomization, text).unwrap();
}
