//! Writes a KfDef as plain kustomizations that kustomize 5 builds to the same objects.
//!
//! Nothing here predicts how the two dialects differ. Each application's files are copied and built
//! in dialect 5, and whatever comes out differently is set right by a patch. What no patch can set
//! right is written as finished objects.

mod copy;
mod fixes;
mod folder;
mod writer;

use std::collections::HashSet;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde_json::json;

use self::copy::Copier;
use self::folder::{Corrections, Folder};
use self::writer::{Writer, plain_name};
use super::package::Package;
use super::{Options, build, output, prepare};
use crate::config::kfdef::KfDef;
use crate::diagnostic::{Diagnostic, Origin, display_path, name_folder};
use crate::render::kustomize::{self, Builder, View};
use crate::resource::Object;

/// How many applications were written. `target` gets all of them or none.
pub fn eject(kfdef: &KfDef, options: &Options<'_>, target: &Path) -> Result<usize> {
    if target.exists() && !target.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
        let fault = Diagnostic::new(format!("{} is in the way", display_path(target)));
        return Err(fault.hint("name a new or an empty folder").into());
    }
    let (packages, repos) = prepare(kfdef, options)?;
    let objects = build(&packages, options)?;
    let write = || -> Result<usize> {
        let target = target.canonicalize().or_else(|_| std::path::absolute(target))?;
        // A folder that is there may be a mounted volume, which no rename from outside reaches.
        let parent = target.parent().filter(|_| !target.exists()).unwrap_or(&target);
        fs::create_dir_all(parent)?;
        let stage = tempfile::Builder::new()
            .prefix(".kfx-")
            .permissions(Permissions::from_mode(0o777))
            .tempdir_in(parent)?;
        name_folder(stage.path(), &display_path(&target));
        let root = Root { path: stage.path(), options };
        let folders = root.lay_out(&packages, objects)?;
        root.fill(
            &folders,
            &Copier { repos: &repos, dialect: options.kustomize.dialect, build: options.build },
        )?;
        move_out(stage.path(), &target)?;
        Ok(folders.len())
    };
    write().with_context(|| format!("cannot write to {}", display_path(target)))
}

/// An empty folder that is there already is kept, since it may be someone's current one.
fn move_out(stage: &Path, target: &Path) -> io::Result<()> {
    if !target.exists() {
        return fs::rename(stage, target);
    }
    let entries = stage.read_dir()?.collect::<io::Result<Vec<_>>>()?;
    entries.iter().try_for_each(|entry| fs::rename(entry.path(), target.join(entry.file_name())))
}

struct Root<'a> {
    path: &'a Path,
    options: &'a Options<'a>,
}

impl Root<'_> {
    /// Names a folder for each application that has objects, and lists them in the top kustomization.
    fn lay_out<'a>(
        &self,
        packages: &'a [Package],
        objects: Vec<Vec<Object>>,
    ) -> Result<Vec<Folder<'a>>> {
        let (mut folders, mut names, mut taken) = (Vec::new(), Vec::new(), HashSet::new());
        // The files of a Secret are copied even if a later application replaces it.
        let has_secret =
            Vec::from_iter(objects.iter().map(|all| all.iter().any(Object::is_secret)));
        let applications = packages.iter().zip(has_secret).zip(output::last_copies(objects));
        for ((package, is_private), objects) in applications.filter(|(_, own)| !own.is_empty()) {
            let mut name = plain_name(&package.name);
            while !taken.insert(name.clone()) {
                name.push('_');
            }
            let writer = Writer { folder: self.path.join(&name), is_private };
            folders.push(Folder { package, writer, objects });
            names.push(name);
        }
        Writer { folder: self.path.to_owned(), is_private: false }
            .kustomization("", json!({"resources": names}))?;
        Ok(folders)
    }

    fn fill(&self, folders: &[Folder<'_>], copier: &Copier<'_>) -> Result<()> {
        let correct = |folder: &Folder<'_>| {
            copier.copy(folder.package, &folder.writer)?;
            let explain =
                |error: &anyhow::Error| tracing::info!("{}: {error:#}", folder.package.name);
            Ok(folder.correct(self.options).inspect_err(explain).ok())
        };
        let mut all_corrections: Vec<Option<Corrections>> =
            folders.par_iter().map(correct).collect::<Result<_>>()?;
        let all: Vec<Object> = folders.iter().flat_map(|folder| folder.objects.clone()).collect();
        if !self.admit(folders, &mut all_corrections, &all)? {
            Diagnostic::new("kustomize 5 cannot build exactly the objects of this KfDef")
                .hint("compare `kustomize build` of the folder with `kfx build` of the KfDef")
                .warn(&self.options.build.warnings);
        }
        folders.iter().zip(&all_corrections).try_for_each(|(folder, corrections)| {
            folder.finish(corrections.as_ref(), &self.options.build.warnings)
        })
    }

    /// kustomize follows references by name across the whole build, so applications that are right
    /// alone can be wrong together. This finds those by halving, and takes their corrections away.
    fn admit(
        &self,
        folders: &[Folder<'_>],
        all_corrections: &mut [Option<Corrections>],
        all: &[Object],
    ) -> Result<bool> {
        let check = || fixes::check(&build_anew(self.path, self.options)?, all);
        folders
            .iter()
            .zip(&*all_corrections)
            .try_for_each(|(folder, corrections)| folder.write(corrections.as_ref()))?;
        let Err(error) = check() else { return Ok(true) };
        tracing::info!("together: {error:#}");
        folders.iter().try_for_each(|folder| folder.write(None))?;
        if folders.len() < 2 {
            all_corrections.fill_with(|| None);
            return Ok(check().is_ok());
        }
        let (first, second) = folders.split_at(folders.len() / 2);
        let (of_first, of_second) = all_corrections.split_at_mut(first.len());
        Ok(self.admit(first, of_first, all)? && self.admit(second, of_second, all)?)
    }
}

/// With a builder of its own, since a builder remembers the files that it has read.
fn build_anew(folder: &Path, options: &Options<'_>) -> Result<Vec<Object>> {
    let trial = kustomize::Options { lints: kustomize::Lints::Ignore, ..Default::default() };
    Builder::new(trial, options.fetcher, options.build).build(
        folder,
        &View::default(),
        Origin::UNKNOWN,
    )
}
