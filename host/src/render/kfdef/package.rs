//! Makes the one kustomization that builds an application.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::application::{Application, MAIN_STACK};
use super::mixin::Mixer;
use super::parameters::{self, Filler};
use super::repos::Repos;
use super::tree::{self, Tree};
use crate::config::kfdef::KfDef;
use crate::context::BuildContext;
use crate::diagnostic::{Diagnostic, display_path};
use crate::render::kustomize::kustomization::Patch;
use crate::render::kustomize::{Dialect, Kustomization, View};
use crate::resource::{Located, Target};
use crate::ui::Warnings;

#[derive(Default)]
pub struct Package {
    pub name: Located<String>,
    pub top: Kustomization,
    /// Where the relative paths of `top` start.
    pub folder: PathBuf,
    /// The folders that lie over one another as `folder`. A stack has none.
    pub layers: Vec<PathBuf>,
    pub view: View,
    /// The text that `view` shows in place of these files.
    pub filled: BTreeMap<PathBuf, String>,
}

impl Package {
    fn fill(&mut self, file: &Path, filler: &mut Filler<'_>) -> Result<()> {
        if let Some(lines) = filler.fill(file)? {
            self.filled.insert(
                file.canonicalize()?,
                lines.iter().map(|line| format!("{line}\n")).collect(),
            );
            self.view = std::mem::take(&mut self.view).with_env_file(file, lines);
        }
        Ok(())
    }

    /// A literal hides the line of a `params.env`, so `--set` would do nothing if it left them.
    fn override_literals(&mut self, tree: &Tree, filler: &mut Filler<'_>) {
        let generators = (tree.kustomizations.values().chain([&self.top]))
            .flat_map(|part| part.config_map_generator.iter().chain(&part.secret_generator));
        for literal in generators.flat_map(|generator| &generator.literals) {
            if let Some((key, _)) = literal.split_once('=')
                && let Some(value) = filler.override_of(key)
            {
                self.view = std::mem::take(&mut self.view).with_literal(key, value);
            }
        }
    }
}

/// What all the applications of a KfDef share.
pub struct KfDefContext<'a> {
    pub kfdef: &'a KfDef,
    pub repos: &'a Repos,
    pub build: &'a BuildContext,
    pub dialect: Dialect,
    pub uses_stacks: bool,
}

impl KfDefContext<'_> {
    pub fn prepare(&self, application: &Application) -> Result<Package> {
        let folders = application.folders.iter().map(|repo_ref| self.repos.folder(repo_ref));
        let layers = folders.collect::<Result<Vec<_>, _>>()?;
        let package = Package {
            name: application.name.clone(),
            view: self.repos.view(),
            ..Package::default()
        };
        if self.uses_stacks {
            return self.stack(application, &layers, package);
        }
        let view = package.view.with_layers(layers.iter().map(PathBuf::as_path));
        let folder = layers.last().cloned().unwrap_or_default();
        let has_base = view.kustomization_in(&folder.join("base")).is_some();
        let own = view.kustomization_in(&folder);
        let package = Package { folder, layers, view, ..package };
        match own {
            Some(file) if !has_base => self.plain(application, &file, package),
            None if !has_base && application.overlays.is_empty() => Err(Diagnostic::new(format!(
                "there is nothing to build in {}",
                display_path(&package.folder)
            ))
            .at(application.name.origin)
            .hint("name a folder that has a kustomization, or a `base` folder with one")
            .into()),
            _ => self.mixin(application, has_base, package),
        }
    }

    fn mixin(
        &self,
        application: &Application,
        has_base: bool,
        mut package: Package,
    ) -> Result<Package> {
        let origin = application.name.origin;
        let mut mixer = Mixer::new(self, &package.folder, &package.view);
        if has_base {
            mixer.add_base(origin);
        }
        for overlay in &application.overlays {
            mixer.add_overlay(overlay)?;
        }
        let (top, parts) = mixer.finish();
        let mut filler = Filler::for_mixin(self.kfdef, application, self.build);
        package.top = Kustomization { origin, namespace: filler.namespace(), ..top };
        for part in parts {
            if let Some(file) =
                package.view.find(&package.folder.join(part).join(parameters::FILE_NAME))
            {
                self.repos.confine(&file, &file, origin)?;
                package.fill(&file, &mut filler)?;
            }
        }
        if !application.overrides.is_empty() {
            let tree = tree::read(&package, self.repos, self.dialect, self.build)?;
            package.override_literals(&tree, &mut filler);
        }
        filler.warn_of_unused();
        Ok(package)
    }

    fn plain(&self, application: &Application, file: &Path, package: Package) -> Result<Package> {
        warn_of_ignored(application, "it has no `base` folder", &self.build.warnings);
        self.repos.confine(file, file, application.name.origin)?;
        let mut top = Kustomization::read(file, self.dialect, self.build)?;
        if top.namespace.is_empty() {
            top.namespace = Located {
                value: self.kfdef.namespace.clone(),
                origin: self.kfdef.namespace_origin,
            };
        }
        self.with_overrides(application, Package { top, ..package })
    }

    fn stack(
        &self,
        application: &Application,
        folders: &[PathBuf],
        package: Package,
    ) -> Result<Package> {
        warn_of_ignored(
            application,
            &format!("the KfDef lists `{MAIN_STACK}`"),
            &self.build.warnings,
        );
        let mut top = Kustomization { origin: application.name.origin, ..Kustomization::default() };
        for (folder, repo_ref) in folders.iter().zip(&application.folders) {
            let value = folder.to_string_lossy().into_owned();
            if top.resources.iter().all(|earlier| **earlier != value) {
                top.resources.push(Located { value, origin: repo_ref.path.origin });
            }
        }
        for (owner, parameters) in &application.stack_parameters {
            let parameters =
                parameters.iter().filter(|(key, _)| !application.overrides.contains_key(*key));
            top.patches.extend(parameters.map(|(key, value)| config_patch(owner, key, value)));
        }
        // Its paths are absolute, and no folder that it lists may lie above its own.
        self.with_overrides(application, Package { top, folder: "/".into(), ..package })
    }

    /// `--set` fills every `params.env` that the package reads, and its literals.
    fn with_overrides(&self, application: &Application, mut package: Package) -> Result<Package> {
        if application.overrides.is_empty() {
            return Ok(package);
        }
        let mut filler = Filler::for_overrides(self.kfdef, application, self.build);
        let tree = tree::read(&package, self.repos, self.dialect, self.build)?;
        for file in tree.files.iter().filter(|file| file.ends_with(parameters::FILE_NAME)) {
            package.fill(file, &mut filler)?;
        }
        package.override_literals(&tree, &mut filler);
        filler.warn_of_unused();
        Ok(package)
    }
}

fn config_patch(owner: &str, key: &str, value: &Located<String>) -> Located<Patch> {
    let (kind, name) = ("ConfigMap", format!("{owner}-config"));
    let origin = parameters::origin(owner, key, value.origin);
    let text = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, "data": {key: **value}});
    let target = Target {
        kind: Located { value: kind.into(), origin },
        name: Located { value: name, origin },
        ..Target::default()
    };
    let patch = Patch {
        patch: Located { value: text.to_string(), origin },
        target: Some(Located { value: target, origin }),
        ..Patch::default()
    };
    Located { value: patch, origin }
}

fn warn_of_ignored(application: &Application, reason: &str, warnings: &Warnings) {
    let ignored = match (application.overlays.is_empty(), application.parameters.is_empty()) {
        (true, true) => return,
        (false, true) => "overlays",
        (true, false) => "parameters",
        (false, false) => "overlays and parameters",
    };
    let name = &application.name;
    Diagnostic::new(format!(
        "the {ignored} of `{name}` have no effect, as in kfctl, since {reason}"
    ))
    .at(name.origin)
    .warn(warnings);
}
