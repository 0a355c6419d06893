//! Parses a tree's files on every core, ahead of the build that needs them.
//!
//! The build itself goes through the tree in order on one thread, so its output and errors
//! never depend on timing. Whatever fails here is left for it to report. Only the parser's own
//! warnings, such as of a repeated key, come in any order.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use rayon::Scope;
use rustc_hash::FxHashSet;

use super::{Content, Folder, Found, Loader};
use crate::diagnostic::Origin;
use crate::render::kustomize::Kustomization;
use crate::render::kustomize::kustomization::{is_inline, is_remote};

struct Prefetch<'a> {
    loader: Loader<'a>,
    visited: Mutex<FxHashSet<PathBuf>>,
}

impl Loader<'_> {
    /// Runs `build` while other threads read what `top` names.
    pub fn with_prefetch<T>(
        &self,
        top: &Kustomization,
        folder: &Folder,
        build: impl FnOnce() -> T,
    ) -> T {
        let prefetch = Prefetch { loader: *self, visited: Mutex::default() };
        rayon::in_place_scope(|scope| {
            prefetch.entries(scope, top, folder);
            build()
        })
    }
}

impl Prefetch<'_> {
    fn entries<'s>(&'s self, scope: &Scope<'s>, kustomization: &Kustomization, folder: &Folder) {
        let objects = kustomization.all_resources().chain(&kustomization.components);
        let objects = objects.map(|entry| (&entry.value, entry.origin, Content::Objects));
        let merges = kustomization
            .patches_strategic_merge
            .iter()
            .map(|entry| (&entry.value, entry.origin, Content::Patch));
        let patches = kustomization
            .patches
            .iter()
            .map(|patch| (&patch.path.value, patch.path.origin, Content::Patch));
        for (entry, origin, content) in objects.chain(merges).chain(patches) {
            if !entry.is_empty() && !is_inline(entry) && !is_remote(entry) {
                let (entry, folder) = (entry.clone(), folder.clone());
                scope.spawn(move |scope| self.entry(scope, &folder, &entry, origin, content));
            }
        }
    }

    fn entry<'s>(
        &'s self,
        scope: &Scope<'s>,
        folder: &Folder,
        entry: &str,
        origin: Origin,
        content: Content,
    ) {
        match self.loader.find(folder, entry, origin) {
            Ok(Found::File(file)) => drop(self.loader.parse(&file, content, origin)),
            Ok(Found::Folder(path)) => {
                let is_new = self
                    .visited
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .insert(path.clone());
                if is_new
                    && let Ok((folder, kustomization)) =
                        self.loader.open(&path, folder.clone.as_deref())
                {
                    self.entries(scope, &kustomization, &folder);
                }
            }
            Err(_) => {}
        }
    }
}
