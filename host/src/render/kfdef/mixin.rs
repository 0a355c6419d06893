//! Combines overlays as mixins.
//!
//! Each overlay builds on the same base, so kustomize could not load two of them. Their fields are
//! poured into one kustomization in the application's folder instead, where they act on all of it.

use std::path::{Component, Path, PathBuf};

use super::package::KfDefContext;
use super::tree::local_paths;
use crate::diagnostic::{Diagnostic, Origin, display_path};
use crate::limits::OVERLAYS;
use crate::render::kustomize::kustomization::{Generator, Patch, PathEntry};
use crate::render::kustomize::{Kustomization, View};
use crate::resource::Located;
use crate::ui::Warnings;

const BASE: &str = "base";

pub struct Mixer<'a> {
    context: &'a KfDefContext<'a>,
    folder: &'a Path,
    view: &'a View,
    top: Kustomization,
    /// `base` and each `overlays/NAME` in use.
    parts: Vec<String>,
    /// The overlays whose bases are being added.
    open: Vec<String>,
}

impl<'a> Mixer<'a> {
    pub fn new(context: &'a KfDefContext<'a>, folder: &'a Path, view: &'a View) -> Self {
        Self {
            context,
            folder,
            view,
            top: Kustomization::default(),
            parts: Vec::new(),
            open: Vec::new(),
        }
    }

    pub fn add_base(&mut self, origin: Origin) {
        self.parts.push(BASE.to_owned());
        self.top.resources.push(PathEntry { value: BASE.to_owned(), origin });
    }

    pub fn add_overlay(&mut self, name: &Located<String>) -> Result<(), Diagnostic> {
        let value = inside(&Path::new("overlays").join(name.as_str())).ok_or_else(|| {
            Diagnostic::new(format!("`{name}` is not a folder in `overlays`")).at(name.origin)
        })?;
        self.add_part(PathEntry { value, origin: name.origin })
    }

    pub fn finish(self) -> (Kustomization, Vec<String>) {
        (self.top, self.parts)
    }

    fn add_part(&mut self, part: PathEntry) -> Result<(), Diagnostic> {
        if self.open.contains(&part) {
            return Err(Diagnostic::new(format!("{part} builds on itself"))
                .at(part.origin)
                .hint("move what the overlays share to another"));
        }
        if self.parts.contains(&part) {
            return Ok(());
        }
        if self.parts.len() > OVERLAYS {
            return Err(Diagnostic::new(format!(
                "the application has more than {OVERLAYS} overlays"
            ))
            .at(part.origin));
        }
        self.parts.push(part.value.clone());
        let overlay = self.read(&part)?;
        let builds_on_another = overlay.bases.is_some()
            || overlay.resources.iter().any(|entry| **entry == BASE || self.is_overlay(entry));
        if !builds_on_another {
            self.top.resources.push(part);
            return Ok(());
        }
        self.open.push(part.value);
        for entry in overlay.bases.iter().flatten().chain(&overlay.resources) {
            if self.is_overlay(entry) {
                self.add_part(entry.clone())?;
            } else {
                append_new(&mut self.top.resources, [entry.clone()], same_entry);
            }
        }
        self.open.pop();
        merge_into_top(overlay, &mut self.top, &self.context.build.warnings);
        Ok(())
    }

    fn is_overlay(&self, path: &str) -> bool {
        Path::new(path).parent() == Some(Path::new("overlays"))
            && self.view.kustomization_in(&self.folder.join(path)).is_some()
    }

    /// The overlay, with its paths as the application's folder would write them.
    fn read(&self, part: &PathEntry) -> Result<Kustomization, Diagnostic> {
        let folder = self.folder.join(part.as_str());
        let file = self.view.kustomization_in(&folder).ok_or_else(|| self.missing(part))?;
        self.context.repos.confine(&file, &file, part.origin)?;
        let mut overlay = Kustomization::read(&file, self.context.dialect, self.context.build)?;
        // A path that leaves the application's folder stays in the repo that wrote it.
        let home = file.parent().unwrap_or(&folder);
        for path in local_paths(overlay.clone()) {
            self.context.repos.confine(home, &home.join(path), overlay.origin)?;
        }
        overlay.map_paths(|path| {
            inside(&Path::new(part.as_str()).join(path)).unwrap_or_else(|| {
                let outside = home.join(path);
                outside.canonicalize().unwrap_or(outside).to_string_lossy().into_owned()
            })
        });
        Ok(overlay)
    }

    fn missing(&self, part: &PathEntry) -> Diagnostic {
        let listed = self.folder.join("overlays").read_dir().into_iter().flatten().flatten();
        let mut names: Vec<String> =
            listed.map(|entry| entry.file_name().to_string_lossy().into()).collect();
        names.sort();
        let name = part.trim_start_matches("overlays/");
        Diagnostic::new(format!(
            "there is no overlay `{name}` with a kustomization in {}",
            display_path(self.folder)
        ))
        .at(part.origin)
        .suggest(name, names.iter().map(String::as_str).filter(|other| *other != name))
    }
}

/// A relative path without its dots, unless it leaves the folder that it starts from.
fn inside(path: &Path) -> Option<String> {
    let mut clean = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => clean.push(name),
            Component::CurDir => {}
            Component::ParentDir if clean.pop() => {}
            _ => return None,
        }
    }
    clean.to_str().filter(|clean| !clean.is_empty()).map(Into::into)
}

/// Everything but `resources`, `bases` and `namespace`.
fn merge_into_top(overlay: Kustomization, top: &mut Kustomization, warnings: &Warnings) {
    for (kept, offered) in
        [(&mut top.name_prefix, overlay.name_prefix), (&mut top.name_suffix, overlay.name_suffix)]
    {
        if kept.is_empty() {
            *kept = offered;
        }
    }
    for (kept, offered) in [
        (&mut top.common_labels, overlay.common_labels),
        (&mut top.common_annotations, overlay.common_annotations),
    ] {
        kept.origin = kept.origin.or(offered.origin);
        kept.value.extend(offered.value);
    }
    if top.helm_charts.is_empty() {
        top.helm_globals = overlay.helm_globals;
    }
    top.generator_options = top.generator_options.take().or(overlay.generator_options);
    top.openapi = top.openapi.take().or(overlay.openapi);
    top.sort_options = top.sort_options.take().or(overlay.sort_options);

    append_generators(&mut top.config_map_generator, overlay.config_map_generator);
    append_generators(&mut top.secret_generator, overlay.secret_generator);
    append_named(&mut top.images, overlay.images, "image", |image| &image.name, warnings);
    append_named(&mut top.vars, overlay.vars, "var", |var| &var.name, warnings);
    append_new(&mut top.patches_strategic_merge, overlay.patches_strategic_merge, same_entry);
    append_new(&mut top.configurations, overlay.configurations, same_entry);
    append_new(&mut top.crds, overlay.crds, same_entry);
    append_new(&mut top.patches_json6902, overlay.patches_json6902, same_patch);

    top.build_metadata.extend(overlay.build_metadata);
    top.components.extend(overlay.components);
    top.generators.extend(overlay.generators);
    top.helm_chart_inflation_generator.extend(overlay.helm_chart_inflation_generator);
    top.helm_charts.extend(overlay.helm_charts);
    top.image_tags.extend(overlay.image_tags);
    top.labels.extend(overlay.labels);
    top.patches.extend(overlay.patches);
    top.replacements.extend(overlay.replacements);
    top.replicas.extend(overlay.replicas);
    top.transformers.extend(overlay.transformers);
    top.validators.extend(overlay.validators);
}

fn append_new<T>(
    kept: &mut Vec<T>,
    offered: impl IntoIterator<Item = T>,
    same: fn(&T, &T) -> bool,
) {
    for item in offered {
        if !kept.iter().any(|earlier| same(earlier, &item)) {
            kept.push(item);
        }
    }
}

fn same_entry(a: &PathEntry, b: &PathEntry) -> bool {
    a.value == b.value
}

fn same_patch(a: &Located<Patch>, b: &Located<Patch>) -> bool {
    a.path == b.path && *a.patch == *b.patch && a.target.as_deref() == b.target.as_deref()
}

fn append_generators(kept: &mut Vec<Located<Generator>>, mut offered: Vec<Located<Generator>>) {
    offered.retain(|new| {
        new.behavior != "create" || kept.iter().all(|earlier| earlier.name != new.name)
    });
    kept.extend(offered);
}

fn append_named<T>(
    kept: &mut Vec<Located<T>>,
    offered: Vec<Located<T>>,
    noun: &str,
    name: fn(&T) -> &str,
    warnings: &Warnings,
) {
    for item in offered {
        match kept.iter().find(|earlier| name(earlier) == name(&item)) {
            Some(earlier) => {
                let name = name(&item);
                Diagnostic::new(format!(
                    "the {noun} `{name}` is ignored, since {} sets it first",
                    earlier.origin
                ))
                .at(item.origin)
                .warn(warnings);
            }
            None => kept.push(item),
        }
    }
}
