//! Renders a KfDef as kfctl 1.2 did: each application is one kustomize build.
//!
//! kfctl copied the packages and edited the copies. Here the edits exist only in memory, so
//! nothing is written and every run starts from the KfDef.

mod application;
mod eject;
mod mixin;
mod output;
mod package;
mod parameters;
mod plugins;
mod repos;
mod tree;

use anyhow::{Context, Result};
use rayon::prelude::*;

pub use self::eject::eject;

use self::application::Applications;
use self::package::Package;
use self::repos::Repos;
use super::kustomize::{self, Builder, LoadRestrictor};
use crate::config::Location;
use crate::config::kfdef::KfDef;
use crate::context::BuildContext;
use crate::diagnostic::{Diagnostic, display_path};
use crate::fetch::{Fetcher, Repo};
use crate::resource::{Located, Object};
use crate::ui::Warnings;

pub struct Options<'a> {
    /// Where the KfDef came from, which decides whether it may read local files.
    pub location: &'a Location,
    /// Gives the KfDef's repo of this name, or what `--repo` or a Pipeline puts in its place.
    pub open_repo: &'a (dyn Fn(&Located<String>) -> Result<Repo> + Sync),
    /// Those to render, or all if it is empty. A name that the KfDef lacks is an error.
    pub applications: &'a [Located<String>],
    /// `APP.PARAM` and its value; the last wins. Those for another KfDef are passed over.
    pub set: &'a [(String, Located<String>)],
    pub kustomize: kustomize::Options,
    pub fetcher: &'a Fetcher,
    pub build: &'a BuildContext,
}

/// The objects of each application in turn, with each identity once.
pub fn render(kfdef: &KfDef, options: &Options<'_>) -> Result<Vec<Object>> {
    let (packages, _) = prepare(kfdef, options)?;
    Ok(output::join(build(&packages, options)?))
}

fn prepare(kfdef: &KfDef, options: &Options<'_>) -> Result<(Vec<Package>, Repos)> {
    let warnings = &options.build.warnings;
    let mut applications = Applications::of(kfdef);
    plugins::apply(kfdef, &mut applications, warnings)?;
    applications.set(kfdef, options.set)?;
    applications.select(options.applications)?;
    applications
        .list
        .iter()
        .for_each(|application| plugins::warn_of_displaced(application, warnings));
    let repos = Repos::open(&applications.list, options)?;
    warn_of_kfctls_copies(kfdef, options.location, &repos, warnings);

    let context = package::KfDefContext {
        kfdef,
        repos: &repos,
        build: options.build,
        dialect: options.kustomize.dialect,
        uses_stacks: applications.uses_stacks,
    };
    // In turn, so that warnings come in the KfDef's order.
    let prepare =
        |application| context.prepare(application).with_context(|| within(&application.name));
    let packages = applications.list.iter().map(prepare).collect::<Result<_>>()?;
    Ok((packages, repos))
}

fn build(packages: &[Package], options: &Options<'_>) -> Result<Vec<Vec<Object>>> {
    let load_restrictor = options.kustomize.load_restrictor.or(Some(LoadRestrictor::None));
    let builder = Builder::new(
        kustomize::Options { load_restrictor, ..options.kustomize.clone() },
        options.fetcher,
        options.build,
    );
    let build = |Package { name, top, folder, view, .. }: &Package| {
        let mut objects =
            builder.build_in_memory(top, folder, view).with_context(|| within(name))?;
        output::sort(&mut objects);
        for object in &mut objects {
            object.application = Some(name.as_str().into());
        }
        Ok(objects)
    };
    // Collected twice, so that the error is the first in the KfDef and not the quickest.
    packages.par_iter().map(build).collect::<Vec<_>>().into_iter().collect()
}

fn within(name: &Located<String>) -> String {
    format!("in the application `{name}` ({})", name.origin)
}

fn warn_of_kfctls_copies(kfdef: &KfDef, location: &Location, repos: &Repos, warnings: &Warnings) {
    let copies = kfdef.folder.join("kustomize");
    let is_copied = |name: &str| copies.join(name).join("kustomization.yaml").is_file();
    if matches!(location, Location::File(_))
        && kfdef.entries.iter().any(|entry| is_copied(&entry.name))
        && !kfdef
            .entries
            .iter()
            .any(|entry| repos.leads_into(&entry.kustomize_config.repo_ref, &copies))
    {
        Diagnostic::new(format!("edits in {}, which kfctl wrote, are ignored", display_path(&copies)))
            .hint("move any that you made into an overlay or a Pipeline's `patches`, and delete the folder")
            .warn(warnings);
    }
}
