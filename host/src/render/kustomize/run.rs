//! Goes down a tree of kustomizations, and runs each one's steps in kustomize's order.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use super::accumulator::Accumulator;
use super::kustomization::{Entry, Role, is_inline};
use super::load::{Content, Folder, Loader, Parsed, Resource};
use super::model::{Budget, Tracked};
use super::provenance::{Provenance, Trail};
use super::schema::{Api, KUBERNETES_VERSION};
use super::site::{Site, objects_in};
use super::specs::Configuration;
use super::{Kustomization, View, finish, generate, plugins, transform};
use crate::diagnostic::{Diagnostic, Origin, display_path};
use crate::limits::{KUSTOMIZATION_DEPTH, KUSTOMIZATION_REPEATS};
use crate::resource::Text;

/// The bases that are built already, by all that can change what one gives: the view, the folder,
/// whether it is in a clone, and the namespace that its charts inherit.
#[derive(Default)]
pub struct Bases(Mutex<FxHashMap<BaseKey, Arc<Accumulator>>>);

type BaseKey = (View, PathBuf, bool, String);

impl Bases {
    fn lock(&self) -> MutexGuard<'_, FxHashMap<BaseKey, Arc<Accumulator>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One kustomization, in its place in the tree.
pub struct Level<'a> {
    pub kustomization: &'a Kustomization,
    pub folder: &'a Folder,
    /// The way to the folder, if `buildMetadata` asks where things came from.
    pub trail: Option<Trail>,
    pub parent: Option<&'a Level<'a>>,
}

impl Level<'_> {
    fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |level| level.parent)
    }

    fn namespace(&self) -> &str {
        let mut namespaces = self.chain().map(|level| level.kustomization.namespace.as_str());
        namespaces.find(|namespace| !namespace.is_empty()).unwrap_or_default()
    }

    fn file_trail(&self) -> Option<Trail> {
        let trail = self.trail.as_ref()?;
        let file = self.kustomization.origin.path().unwrap_or_default();
        Some(trail.join(&file.file_name().unwrap_or_default().to_string_lossy()))
    }
}

/// A folder that a kustomization names.
struct Child {
    path: PathBuf,
    clone: Option<PathBuf>,
    trail: Option<Trail>,
}

/// What an entry stands for, once any repository is fetched.
enum Named {
    File(Arc<Parsed>),
    Folder(Child),
}

/// One build.
pub struct Run<'a> {
    loader: Loader<'a>,
    bases: &'a Bases,
    /// The first `openapi` that the build meets holds for the rest of it.
    pub api: Api,
    has_openapi: bool,
    pub budget: Budget,
    entered: FxHashSet<PathBuf>,
    repeats: usize,
}

impl<'a> Run<'a> {
    pub fn new(loader: Loader<'a>, bases: &'a Bases) -> Self {
        Self {
            loader,
            bases,
            api: Api::new(loader.options.dialect),
            has_openapi: false,
            budget: Budget::default(),
            entered: FxHashSet::default(),
            repeats: 0,
        }
    }

    /// Runs all of a kustomization's steps but those that only the top one has.
    pub fn accumulate(&mut self, level: &Level<'_>, into: &mut Accumulator) -> Result<()> {
        let kustomization = level.kustomization;
        let trail = level.file_trail();
        self.choose_schema(level)?;
        for entry in kustomization.all_resources() {
            let application = level.parent.is_none().then(|| Text::from(entry.as_str()));
            self.add_resource(level, entry, application.as_ref(), into)?;
        }
        self.configure(level, into)?;

        generate::run_fields(self.site(level, &trail), kustomization, &mut into.resources)?;
        for config in self.plugin_configs(level, &kustomization.generators)? {
            plugins::generate(self.site(level, &trail), &config, &mut into.resources)?;
        }
        for entry in &kustomization.components {
            self.apply_component(level, entry, into)?;
        }
        transform::run_fields(
            self.site(level, &trail),
            kustomization,
            &into.configuration(),
            &mut into.resources,
        )?;
        for config in self.plugin_configs(level, &kustomization.transformers)? {
            plugins::transform(self.site(level, &trail), &config, &mut into.resources)?;
        }
        for config in self.plugin_configs(level, &kustomization.validators)? {
            plugins::validate(self.site(level, &trail), &config, &into.resources)?;
        }
        for var in &kustomization.vars {
            finish::vars::bind(var, &mut into.resources, &self.api)?;
            into.declare(var)?;
        }
        Ok(())
    }

    fn site<'s>(&'s self, level: &'s Level<'s>, trail: &'s Option<Trail>) -> Site<'s> {
        Site {
            loader: self.loader,
            folder: level.folder,
            api: &self.api,
            budget: &self.budget,
            trail: trail.as_ref(),
            namespace: level.namespace(),
        }
    }

    fn defaults(&self) -> &'static Arc<Configuration> {
        Configuration::defaults(self.api.dialect)
    }

    fn choose_schema(&mut self, level: &Level<'_>) -> Result<()> {
        let Some(openapi) = level.kustomization.openapi.as_ref().filter(|_| !self.has_openapi)
        else {
            return Ok(());
        };
        let fault = |message: &str| Err(Diagnostic::new(message).at(openapi.origin).into());
        match (openapi.path.as_str(), openapi.version.as_str()) {
            ("", "") => return Ok(()),
            ("", KUBERNETES_VERSION) => {}
            ("", _) => return fault(&format!("the only built-in schema is {KUBERNETES_VERSION}")),
            (path, "") => {
                let file =
                    self.loader.documents(level.folder, path, openapi.origin, Content::Settings)?;
                self.api =
                    self.api.with_schema(file.first()).map_err(|fault| fault.at(openapi.origin))?;
            }
            _ => return fault("`openapi` takes a `path` or a `version`, not both"),
        }
        self.has_openapi = true;
        Ok(())
    }

    fn configure(&self, level: &Level<'_>, into: &mut Accumulator) -> Result<()> {
        let read = |entry: &Entry| {
            self.loader.documents(level.folder, entry, entry.origin, Content::Settings)
        };
        let mut own = Arc::clone(self.defaults());
        let mut origin = level.kustomization.origin;
        for entry in &level.kustomization.configurations {
            origin = entry.origin;
            let file = Configuration::read(read(entry)?.first(), self.api.dialect)?;
            own = own.merge(&file).map_err(|fault| fault.at(origin))?.into();
        }
        into.configure(&own, self.defaults()).map_err(|fault| fault.at(origin))?;
        for entry in &level.kustomization.crds {
            let file = Configuration::from_crds(read(entry)?.first());
            let merged = file.and_then(|file| into.configure(&file.into(), self.defaults()));
            merged.map_err(|fault| fault.at(entry.origin))?;
        }
        Ok(())
    }

    fn resolve(&self, level: &Level<'_>, entry: &Entry) -> Result<Named> {
        Ok(match self.loader.resource(level.folder, entry, entry.origin)? {
            Resource::File(parsed) => Named::File(parsed),
            Resource::Folder(path) => Named::Folder(Child {
                path,
                clone: level.folder.clone.clone(),
                trail: level.trail.as_ref().map(|trail| trail.join(entry)),
            }),
            Resource::Repo(remote) => {
                let (clone, path) =
                    self.loader.check_out(&remote, Some(level.folder), entry.origin)?;
                let trail = level.trail.as_ref().map(|_| Trail::of_remote(&remote));
                Named::Folder(Child { path, clone: Some(clone), trail })
            }
        })
    }

    fn add_resource(
        &mut self,
        level: &Level<'_>,
        entry: &Entry,
        application: Option<&Text>,
        into: &mut Accumulator,
    ) -> Result<()> {
        match listed_at(entry, self.resolve(level, entry))? {
            Named::File(parsed) => {
                let source = level.trail.as_ref().map(|trail| Provenance::file(trail.join(entry)));
                for mut tracked in listed_at(entry, self.track(&parsed, source))? {
                    if let Some(name) = application {
                        tracked.set_application(name);
                    }
                    into.resources.push(tracked, entry.origin)?;
                }
            }
            Named::Folder(child) => {
                let base = self.base(level, child, entry)?;
                into.include(&base, entry.origin, application, self.defaults())?;
            }
        }
        Ok(())
    }

    fn track(&self, parsed: &Parsed, source: Option<Arc<Provenance>>) -> Result<Vec<Tracked>> {
        let objects = objects_in(parsed)?;
        let bytes = parsed.bytes / objects.len().max(1) as u64;
        let track = |object| {
            let mut tracked = Tracked::new(object, bytes, &self.api);
            tracked.source.clone_from(&source);
            tracked
        };
        Ok(objects.into_iter().map(track).collect())
    }

    fn base(&mut self, level: &Level<'_>, child: Child, entry: &Entry) -> Result<Arc<Accumulator>> {
        let inherited = self.loader.options.helm.as_ref().map_or("", |_| level.namespace());
        let key = (
            self.loader.view.clone(),
            child.path.clone(),
            child.clone.is_some(),
            inherited.to_owned(),
        );
        if level.trail.is_none()
            && !self.api.is_custom()
            && let Some(base) = self.bases.lock().get(&key)
        {
            return Ok(Arc::clone(base));
        }
        let mut base = Accumulator::default();
        self.enter(level, child, entry, Role::Base, &mut base)?;
        let base = Arc::new(base);
        if level.trail.is_none() && !self.api.is_custom() {
            self.bases.lock().insert(key, Arc::clone(&base));
        }
        Ok(base)
    }

    fn apply_component(
        &mut self,
        level: &Level<'_>,
        entry: &Entry,
        into: &mut Accumulator,
    ) -> Result<()> {
        match listed_at(entry, self.resolve(level, entry))? {
            Named::Folder(child) => self.enter(level, child, entry, Role::Component, into),
            Named::File(_) => {
                Err(Diagnostic::new(format!("`{entry}` is a file, but a component is a folder"))
                    .at(entry.origin)
                    .hint("list a file under `resources` or `patches`")
                    .into())
            }
        }
    }

    fn enter(
        &mut self,
        parent: &Level<'_>,
        child: Child,
        entry: &Entry,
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
            trail: child.trail,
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
    fn plugin_configs(&mut self, level: &Level<'_>, entries: &[Entry]) -> Result<Vec<Tracked>> {
        let mut configs = Accumulator::default();
        let (inline, named): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| is_inline(entry));
        for entry in inline {
            let parsed = Parsed::inline(entry, entry.origin, Content::Objects, self.api.dialect)?;
            for config in self.track(&parsed, level.file_trail().map(Provenance::file))? {
                configs.resources.push(config, entry.origin)?;
            }
        }
        for entry in named {
            self.add_resource(level, entry, None, &mut configs)?;
        }
        Ok(configs.resources.into_vec())
    }
}

fn included_from(entry: &Entry) -> String {
    match entry.origin {
        Origin::UNKNOWN => format!("in {entry}"),
        origin => format!("included from {origin}"),
    }
}

/// Adds the line of `entry` to an error, unless the error is about that line.
fn listed_at<T>(entry: &Entry, outcome: Result<T>) -> Result<T> {
    outcome.map_err(|error| match error.downcast_ref::<Diagnostic>() {
        Some(fault) if fault.origin() == entry.origin => error,
        _ => error.context(included_from(entry)),
    })
}
