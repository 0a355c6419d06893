//! Goes down a tree of kustomizations, and runs each one's steps in kustomize's order.

mod entries;
mod level;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
pub use entries::Bases;
pub use level::Level;
use rustc_hash::FxHashSet;

use super::accumulator::Accumulator;
use super::context::KustomizationContext;
use super::kustomization::{BuildMetadata, PathEntry};
use super::load::{Content, Loader, public_entry};
use super::model::Budget;
use super::provenance::OriginPath;
use super::schema::{KUBERNETES_VERSION, Schema};
use super::specs::Configuration;
use super::{customize, finish, generate, plugins};
use crate::diagnostic::Diagnostic;
use crate::resource::Text;

/// One build.
pub struct Traversal<'a> {
    loader: Loader<'a>,
    bases: &'a Bases,
    /// The first `openapi` that the build meets holds for the rest of it.
    pub api: Schema,
    has_openapi: bool,
    /// Once kustomize has looked at an object, it keeps the built-in schema beside any other.
    has_objects: bool,
    pub budget: Budget,
    entered: FxHashSet<PathBuf>,
    repeats: usize,
}

impl<'a> Traversal<'a> {
    pub fn new(loader: Loader<'a>, bases: &'a Bases) -> Self {
        Self {
            loader,
            bases,
            api: Schema::new(loader.options.dialect),
            has_openapi: false,
            has_objects: false,
            budget: Budget::default(),
            entered: FxHashSet::default(),
            repeats: 0,
        }
    }

    /// Runs all of a kustomization's steps but those that only the top one has.
    pub fn accumulate(&mut self, level: &Level<'_>, into: &mut Accumulator) -> Result<()> {
        let kustomization = level.kustomization;
        let origin_path = level.file_origin_path();
        self.choose_schema(level)?;
        for entry in kustomization.all_resources() {
            let application = level.parent.is_none().then(|| Text::from(public_entry(entry)));
            self.add_resource(level, entry, application.as_ref(), into)?;
            self.has_objects = true;
        }
        self.configure(level, into)?;

        generate::run_fields(
            self.context(level, &origin_path),
            kustomization,
            &mut into.resources,
        )?;
        for config in self.plugin_configs(level, &kustomization.generators)? {
            plugins::generate(self.context(level, &origin_path), &config, &mut into.resources)?;
        }
        for entry in &kustomization.components {
            self.apply_component(level, entry, into)?;
        }
        customize::run_fields(
            self.context(level, &origin_path),
            kustomization,
            &into.configuration(),
            &mut into.resources,
        )?;
        for config in self.plugin_configs(level, &kustomization.transformers)? {
            plugins::transform(self.context(level, &origin_path), &config, &mut into.resources)?;
        }
        for config in self.plugin_configs(level, &kustomization.validators)? {
            plugins::validate(self.context(level, &origin_path), &config, &into.resources)?;
        }
        for var in &kustomization.vars {
            finish::vars::bind(var, &mut into.resources, &self.api)?;
            into.declare(var)?;
        }
        Ok(())
    }

    fn context<'s>(
        &'s self,
        level: &'s Level<'s>,
        origin_path: &'s Option<OriginPath>,
    ) -> KustomizationContext<'s> {
        let top = level.chain().last().unwrap_or(level).kustomization;
        KustomizationContext {
            loader: self.loader,
            folder: level.folder,
            api: &self.api,
            budget: &self.budget,
            origin_path: origin_path.as_ref(),
            notes_transformations: top
                .build_metadata
                .contains(&BuildMetadata::TransformerAnnotations),
            namespace: level.namespace(),
            is_top: level.parent.is_none(),
            vars: &level.kustomization.vars,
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
                let file = self.loader.documents(
                    level.folder,
                    path,
                    openapi.path.origin,
                    Content::Settings,
                )?;
                self.api = self
                    .api
                    .with_schema(file.only(&self.loader.build.warnings), self.has_objects)
                    .map_err(|fault| fault.at(openapi.origin))?;
            }
            _ => return fault("`openapi` takes a `path` or a `version`, not both"),
        }
        self.has_openapi = true;
        Ok(())
    }

    fn configure(&self, level: &Level<'_>, into: &mut Accumulator) -> Result<()> {
        let read = |entry: &PathEntry| {
            self.loader.documents(level.folder, entry, entry.origin, Content::Settings)
        };
        let mut own = Arc::clone(self.defaults());
        let mut origin = level.kustomization.origin;
        for entry in &level.kustomization.configurations {
            origin = entry.origin;
            let file = Configuration::read(
                read(entry)?.only(&self.loader.build.warnings),
                self.api.dialect,
            )?;
            own = own.merge(&file).map_err(|fault| fault.at(origin))?.into();
        }
        into.configure(&own, self.defaults()).map_err(|fault| fault.at(origin))?;
        for entry in &level.kustomization.crds {
            let file = Configuration::from_crds(read(entry)?.only(&self.loader.build.warnings));
            let merged = file.and_then(|file| into.configure(&file.into(), self.defaults()));
            merged.map_err(|fault| fault.at(entry.origin))?;
        }
        Ok(())
    }
}
