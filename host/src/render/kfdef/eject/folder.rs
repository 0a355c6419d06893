//! One application's folder: its copied files, the patches on them, and any finished objects.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;

use super::build_anew;
use super::copy::SOURCE;
use super::fixes::{self, Fix};
use super::writer::{Writer, plain_name};
use crate::diagnostic::Diagnostic;
use crate::render::kfdef::Options;
use crate::render::kfdef::package::Package;
use crate::resource::{Object, yaml};
use crate::ui::Warnings;

const PATCHES: &str = "patches";
const FINISHED: &str = "objects.yaml";

/// A patch can change which references kustomize follows, and so call for another.
const ROUNDS: usize = 3;

pub struct Folder<'a> {
    pub package: &'a Package,
    pub writer: Writer,
    /// What it must build to.
    pub objects: Vec<Object>,
}

/// What makes the copied files give the right objects.
pub struct Corrections {
    is_patched: bool,
    finished: Vec<Object>,
}

impl Folder<'_> {
    /// Writes the patches.
    ///
    /// kustomize points a reference at the object that once had that name, after every patch. Where
    /// kfctl did not, the only cure is an object with no past: a finished one.
    pub fn correct(&self, options: &Options<'_>) -> Result<Corrections> {
        let (mut patched, mut finished) = (self.objects.clone(), Vec::new());
        loop {
            let (count, stuck) = self.patch_towards(&patched, options)?;
            let Some(first) = stuck.first() else {
                return Ok(Corrections { is_patched: count > 0, finished });
            };
            let is_referred_to = |object: &mut Object| {
                object.body().find(&["spec", "template"]).is_none()
                    && stuck.iter().any(|fix| fix.replaces(object.name()))
            };
            let before = finished.len();
            finished.extend(patched.extract_if(.., is_referred_to));
            ensure!(finished.len() > before, "no patch sets {} right", first.object);
        }
    }

    /// How many patches were written, and the fixes that are still needed after them.
    fn patch_towards(&self, wanted: &[Object], options: &Options<'_>) -> Result<(usize, Vec<Fix>)> {
        self.remove(PATCHES)?;
        let mut entries = Vec::new();
        let mut round = 1;
        loop {
            self.writer.kustomization(
                PATCHES,
                json!({"resources": [format!("../{SOURCE}")], "patches": entries}),
            )?;
            let needed =
                fixes::between(&build_anew(&self.writer.folder.join(PATCHES), options)?, wanted)?;
            if needed.is_empty() || round == ROUNDS {
                return Ok((entries.len(), needed));
            }
            for Fix { object, target, patch, .. } in needed {
                let name = format!(
                    "{:02}-{}.yaml",
                    entries.len() + 1,
                    plain_name(&format!("{} {}", object.kind, object.name))
                );
                self.writer
                    .file(&Path::new(PATCHES).join(&name), yaml::write(&patch).as_bytes())?;
                entries.push(json!({"path": name, "target": target}));
            }
            round += 1;
        }
    }

    /// Writes the application's kustomization. With no corrections, all its objects are finished ones.
    pub fn write(&self, corrections: Option<&Corrections>) -> Result<()> {
        let finished = corrections.map_or(&self.objects, |corrections| &corrections.finished);
        let mut resources = Vec::from_iter(
            corrections.map(|corrections| if corrections.is_patched { PATCHES } else { SOURCE }),
        );
        self.remove(FINISHED)?;
        if !finished.is_empty() {
            let text = yaml::write_stream(finished.iter().map(Object::body));
            self.writer.file(Path::new(FINISHED), text.as_bytes())?;
            resources.push(FINISHED);
        }
        self.writer.kustomization("", json!({"resources": resources}))
    }

    /// Writes the kustomization for good, and removes what it does not use.
    pub fn finish(&self, corrections: Option<&Corrections>, warnings: &Warnings) -> Result<()> {
        if corrections.is_none() {
            let name = &self.package.name;
            Diagnostic::new(format!("`{name}` is written as finished objects, since kustomize 5 builds its files otherwise"))
                .at(name.origin)
                .warn(warnings);
            self.remove(SOURCE)?;
        }
        if corrections.is_none_or(|corrections| !corrections.is_patched) {
            self.remove(PATCHES)?;
        }
        self.write(corrections)
    }

    fn remove(&self, name: &str) -> Result<()> {
        let path = self.writer.folder.join(name);
        if path.is_dir() {
            fs::remove_dir_all(path)?;
        } else if path.exists() {
            fs::remove_file(path)?;
        }
        Ok(())
    }
}
