//! Copies the files that an application reads, in a form that kustomize 5 accepts.
//!
//! Version 5 reads no file above a kustomization's folder, so such a file is copied into it. Vars
//! and name hashes are switched off: var names would clash between applications, and the two
//! dialects hash differently.

use std::cell::RefCell;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::bytes::Regex;

use super::writer::{Writer, plain_name};
use crate::context::BuildContext;
use crate::diagnostic::Origin;
use crate::files;
use crate::render::kfdef::package::Package;
use crate::render::kfdef::repos::Repos;
use crate::render::kfdef::tree;
use crate::render::kustomize::{Dialect, Kustomization, View};
use crate::resource::yaml::{self, Rules};
use crate::ui::Warnings;

/// The folder that the copies go to.
pub const SOURCE: &str = "source";

pub struct Copier<'a> {
    pub repos: &'a Repos,
    pub dialect: Dialect,
    pub build: &'a BuildContext,
}

impl Copier<'_> {
    pub fn copy(&self, package: &Package, writer: &Writer) -> Result<()> {
        let tree = tree::read(package, self.repos, self.dialect, self.build)?;
        let top = (package.folder.clone(), package.top.clone());
        for (folder, mut kustomization) in tree.kustomizations.into_iter().chain([top]) {
            let here = self.place(package, &folder);
            let find = |path: &str| package.view.find(&folder.join(path))?.canonicalize().ok();
            kustomization
                .configurations
                .retain(|entry| !find(entry).is_some_and(|file| serves_only_vars(&file)));
            modernise(&mut kustomization, &package.view);

            let manifests =
                kustomization.resources.iter().chain(&kustomization.patches_strategic_merge);
            let manifests: Vec<PathBuf> = manifests.filter_map(|entry| find(entry)).collect();
            let wanted = RefCell::new(Vec::new());
            kustomization.map_paths(|path| {
                let Some(found) = find(path) else { return path.to_owned() };
                let there = self.place(package, &found);
                let path =
                    if found.is_dir() { relative(&here, &there) } else { within(&here, &there) };
                if !found.is_dir() {
                    wanted.borrow_mut().push((found, here.join(&path)));
                }
                path.to_string_lossy().into_owned()
            });
            for (file, place) in wanted.into_inner() {
                let content = match package.filled.get(&file) {
                    Some(text) => text.clone().into_bytes(),
                    None => files::read_bytes(&file, kustomization.origin)?,
                };
                let rewritten = manifests.contains(&file).then(|| unfold(&content)).flatten();
                writer.file(&place, &rewritten.map_or(content, String::into_bytes))?;
            }
            writer.kustomization(&here, serde_json::to_value(&kustomization)?)?;
        }
        Ok(())
    }

    /// Where the copy of `path` goes. The application's own folder is `source`, and the rest of a
    /// repo lies in a folder of its name there.
    fn place(&self, package: &Package, path: &Path) -> PathBuf {
        let source = Path::new(SOURCE);
        if path == package.folder {
            return source.to_owned();
        }
        let own = package
            .layers
            .iter()
            .rev()
            .find_map(|layer| Some(source.join(path.strip_prefix(layer).ok()?)));
        let in_repo = || {
            self.repos.roots().find_map(|(name, root)| {
                Some(source.join(plain_name(name)).join(path.strip_prefix(root).ok()?))
            })
        };
        let elsewhere = || source.join("elsewhere").join(path.strip_prefix("/").unwrap_or(path));
        own.or_else(in_repo).unwrap_or_else(elsewhere).components().collect()
    }
}

fn modernise(kustomization: &mut Kustomization, view: &View) {
    kustomization.resources.extend(kustomization.bases.take().into_iter().flatten());
    kustomization.vars.clear();
    let generators =
        kustomization.config_map_generator.iter_mut().chain(&mut kustomization.secret_generator);
    for generator in generators.map(|generator| &mut generator.value) {
        generator.envs.extend(generator.env.take());
        generator.options.disable_name_suffix_hash = true;
        for literal in &mut generator.literals {
            if let Some((key, _)) = literal.split_once('=')
                && let Some((value, _)) = view.literal(key)
            {
                literal.value = format!("{key}={value}");
            }
        }
    }
}

fn serves_only_vars(configuration: &Path) -> bool {
    let read = || {
        yaml::read_one(
            &files::read_text(configuration, Origin::UNKNOWN)?,
            Origin::UNKNOWN,
            Rules::KUSTOMIZATION,
            &Warnings::default(),
        )
    };
    read().is_ok_and(|node| {
        node.as_map()
            .is_none_or(|map| map.keys().all(|key| key.eq_ignore_ascii_case("varReference")))
    })
}

/// kustomize 5 adds a blank line before an indented line of a folded (`>`) scalar. kfx does not, so
/// no patch would show the need: a manifest that may have one is written anew, which never folds.
fn unfold(manifest: &[u8]) -> Option<String> {
    static FOLDED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?mR)[:-] +>[-+0-9]* *(#.*)?$").expect("the pattern is valid")
    });

    let text = str::from_utf8(manifest).ok().filter(|_| FOLDED.is_match(manifest))?;
    let documents = yaml::read(text, Origin::UNKNOWN, Rules::KUBECTL, &Warnings::default()).ok()?;
    documents
        .iter()
        .any(|document| document.to_json().contains(r"\n "))
        .then(|| yaml::write_stream(&documents))
}

fn relative(from: &Path, to: &Path) -> PathBuf {
    let shared = from.iter().zip(to).take_while(|(a, b)| a == b).count();
    let up = from.iter().skip(shared).map(|_| Component::ParentDir);
    up.chain(to.components().skip(shared)).collect()
}

/// The path in `folder` for the copy of a file, which keeps its name: a generator makes that a key.
fn within(folder: &Path, file: &Path) -> PathBuf {
    match file.strip_prefix(folder) {
        Ok(inside) => inside.to_owned(),
        Err(_) => Path::new("copied").join(file.strip_prefix(SOURCE).unwrap_or(file)),
    }
}
