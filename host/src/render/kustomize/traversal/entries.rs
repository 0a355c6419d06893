//! Follows a kustomization's entries to files, bases and components.
//!
//! A base is built at most twice. A component is run each time, since it works on its parent's
//! objects.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;

use super::{Level, Traversal};
use crate::diagnostic::{Diagnostic, Origin, display_path, note_origin};
use crate::limits::{KUSTOMIZATION_DEPTH, KUSTOMIZATION_REPEATS};
use crate::render::kustomize::View;
use crate::render::kustomize::accumulator::Accumulator;
use crate::render::kustomize::context::objects_in;
use crate::render::kustomize::kustomization::{PathEntry, Role, is_inline};
use crate::render::kustomize::load::{Content, Parsed, Resource, public_entry};
use crate::render::kustomize::model::Tracked;
use crate::render::kustomize::provenance::{OriginPath, Provenance};
use crate::resource::Text;

/// The bases that have been built, by all that can change what one gives: the view, the folder,
/// whether it is in a clone, and the namespace that its charts inherit.
///
/// A base's objects are kept only from its second use on. Most have one use, and keeping those
/// would hold a copy of every object for each overlay above it.
#[derive(Default)]
pub struct Bases(Mutex<FxHashMap<BaseKey, Option<Base>>>);

type BaseKey = (View, PathBuf, bool, String);

struct Base {
    built: Accumulator,
    /// What building it took from the budget, as each further use of it does.
    cost: u64,
}

impl Bases {
    fn lock(&self) -> MutexGuard<'_, FxHashMap<BaseKey, Option<Base>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A folder that a kustomization names.
struct Child {
    path: PathBuf,
    clone: Option<PathBuf>,
    origin_path: Option<OriginPath>,
}

/// What an entry stands for, once any repository is fetched.
enum Named {
    File(Arc<Parsed>),
    Folder(Child),
}

impl Traversal<'_> {
    fn resolve(&self, level: &Level<'_>, entry: &PathEntry) -> Result<Named> {
        Ok(match self.loader.resource(level.folder, entry, entry.origin)? {
            Resource::File(parsed) => Named::File(parsed),
            Resource::Folder(path) => Named::Folder(Child {
                path,
                clone: level.folder.clone.clone(),
                origin_path: level.origin_path.as_ref().map(|origin_path| origin_path.join(entry)),
            }),
            Resource::Repo(remote) => {
                let (clone, path) =
                    self.loader.check_out(&remote, Some(level.folder), entry.origin)?;
                let origin_path =
                    level.origin_path.as_ref().map(|_| OriginPath::of_remote(&remote));
                Named::Folder(Child { path, clone: Some(clone), origin_path })
            }
        })
    }

    pub(super) fn add_resource(
        &mut self,
        level: &Level<'_>,
        entry: &PathEntry,
        application: Option<&Text>,
        into: &mut Accumulator,
    ) -> Result<()> {
        match listed_at(entry, self.resolve(level, entry))? {
            Named::File(parsed) => {
                let source = level
                    .origin_path
                    .as_ref()
                    .map(|origin_path| Provenance::file(origin_path.join(entry)));
                for mut tracked in listed_at(entry, self.track(&parsed, source))? {
                    if let Some(name) = application {
                        tracked.set_application(name);
                    }
                    into.resources.push(tracked, entry.origin)?;
                }
            }
            Named::Folder(child) => {
                let base = self.base(level, child, entry)?;
                into.include(base, entry.origin, application, self.defaults())?;
            }
        }
        Ok(())
    }

    fn track(&self, parsed: &Parsed, source: Option<Arc<Provenance>>) -> Result<Vec<Tracked>> {
        let objects = objects_in(parsed, self.loader.build)?;
        let bytes = parsed.bytes / objects.len().max(1) as u64;
        let track = |object| {
            let mut tracked = Tracked::new(object, bytes, &self.api);
            tracked.source.clone_from(&source);
            tracked
        };
        Ok(objects.into_iter().map(track).collect())
    }

    fn base(&mut self, level: &Level<'_>, child: Child, entry: &PathEntry) -> Result<Accumulator> {
        let inherited = self.loader.options.helm.as_ref().map_or("", |_| level.namespace());
        let key = (
            self.loader.view.clone(),
            child.path.clone(),
            child.clone.is_some(),
            inherited.to_owned(),
        );
        let is_shareable = |run: &Self| level.origin_path.is_none() && !run.api.is_custom();
        if is_shareable(self)
            && let Some(Some(base)) = self.bases.lock().get(&key)
        {
            self.budget.spend(base.cost).map_err(|fault| fault.at(entry.origin))?;
            return Ok(base.built.clone());
        }
        let is_second_use = is_shareable(self) && self.bases.lock().contains_key(&key);
        // A chart may make up a password, which must be the same for every user of the base.
        let is_kept = is_second_use || self.loader.options.helm.is_some();
        // Building it again is kfx's choice, so that does not count against the limit on repeats.
        let repeats = is_second_use.then(|| std::mem::take(&mut self.repeats));
        let (mut built, spent_before) = (Accumulator::default(), self.budget.spent());
        self.enter(level, child, entry, Role::Base, &mut built)?;
        self.repeats = repeats.unwrap_or(self.repeats);
        // The base may have brought a schema of its own.
        if is_shareable(self) {
            let cost = self.budget.spent() - spent_before;
            let kept = is_kept.then(|| Base { built: built.clone(), cost });
            let mut bases = self.bases.lock();
            let place = bases.entry(key).or_default();
            *place = place.take().or(kept);
        }
        Ok(built)
    }

    pub(super) fn apply_component(
        &mut self,
        level: &Level<'_>,
        entry: &PathEntry,
        into: &mut Accumulator,
    ) -> Result<()> {
        match listed_at(entry, self.resolve(level, entry))? {
            Named::Folder(child) => self.enter(level, child, entry, Role::Component, into),
            Named::File(_) => Err(Diagnostic::new(format!(
                "`{}` is a file, but a component is a folder",
                public_entry(entry)
            ))
            .at(entry.origin)
            .hint("list a file under `resources` or `patches`")
            .into()),
        }
    }

    fn enter(
        &mut self,
        parent: &Level<'_>,
        child: Child,
        entry: &PathEntry,
        role: Role,
        into: &mut Accumulator,
    ) -> Result<()> {
        self.check_limits(parent, &child.path).map_err(|fault| fault.at(entry.origin))?;
        let opened = self.loader.open(&child.path, child.clone.as_deref());
        let (folder, kustomization) =
            listed_at(entry, opened.map_err(|fault| fault.at(entry.origin).into()))?;
        kustomization.check_role(role).map_err(|fault| fault.at(entry.origin))?;
        let level = Level {
            kustomization: &kustomization,
            folder: &folder,
            origin_path: child.origin_path,
            parent: Some(parent),
        };
        self.accumulate(&level, into).with_context(|| included_from(entry))
    }

    fn check_limits(&mut self, parent: &Level<'_>, path: &Path) -> Result<(), Diagnostic> {
        let is_inside =
            |level: &&Level<'_>| !level.folder.is_synthetic && level.folder.path.starts_with(path);
        if let Some(inside) = parent.chain().find(is_inside) {
            let (path, inside) = (display_path(path), display_path(&inside.folder.path));
            return Err(Diagnostic::new(format!(
                "{path} cannot be included while {inside} is being built"
            ))
            .hint("a kustomization may not include itself or a folder above it: that is a cycle"));
        }
        if parent.chain().count() >= KUSTOMIZATION_DEPTH {
            return Err(Diagnostic::new(format!(
                "kustomizations are nested more than {KUSTOMIZATION_DEPTH} deep"
            )));
        }
        self.repeats += usize::from(!self.entered.insert(path.to_owned()));
        if self.repeats > KUSTOMIZATION_REPEATS {
            return Err(Diagnostic::new(format!(
                "this build repeats kustomizations more than {KUSTOMIZATION_REPEATS} times"
            ))
            .hint("look for components that include another several times over"));
        }
        Ok(())
    }

    /// The objects that `generators`, `transformers` or `validators` lists, inline ones first.
    pub(super) fn plugin_configs(
        &mut self,
        level: &Level<'_>,
        entries: &[PathEntry],
    ) -> Result<Vec<Tracked>> {
        let mut configs = Accumulator::default();
        let (inline, named): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| is_inline(entry));
        for entry in inline {
            let parsed = Parsed::new(
                entry,
                entry.origin,
                Content::Objects,
                self.api.dialect,
                self.loader.build,
            )?;
            for config in self.track(&parsed, level.file_origin_path().map(Provenance::file))? {
                configs.resources.push(config, entry.origin)?;
            }
        }
        for entry in named {
            self.add_resource(level, entry, None, &mut configs)?;
        }
        Ok(configs.resources.into_vec())
    }
}

fn included_from(entry: &PathEntry) -> String {
    match entry.origin {
        Origin::UNKNOWN => format!("in {}", public_entry(entry)),
        origin => format!("included from {origin}"),
    }
}

/// Adds the line of `entry` to an error, unless the error is about that line.
fn listed_at<T>(entry: &PathEntry, outcome: Result<T>) -> Result<T> {
    outcome.map_err(|error| note_origin(error, entry.origin, included_from(entry)))
}
