use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde::Serialize;

use super::apply_flags::ApplyFlags;
use super::connection::ScopedClusterFlags;
use super::review::{ReviewFlags, ReviewedReport};
use super::{Input, Terminal, outcomes, usage_error};
use crate::build::{Config, ConfigText, LoadOptions, thread};
use crate::cluster::{Action, ApplyOptions, Detail};
use crate::context::History;
use crate::diagnostic::Diagnostic;
use crate::fetch::PastCheckout;
use crate::review::{self, ChangedObject, Highlights, Overridden, Review};
use crate::text::without_passwords;
use crate::ui::Ui;

/// The exit code for any error, since 1 means that there are differences.
pub const EXIT_ERROR: u8 = 2;

/// Show what `run` would change in the cluster. Exits with 0 if nothing, 1 if something, 2 on error
#[derive(Clone, clap::Args)]
#[command(
    after_help = "Examples:\n  kfx diff config.yaml\n  kfx diff config.yaml --base main --output markdown\n  kfx diff new.yaml --base old.yaml --stat"
)]
pub struct Args {
    #[command(flatten)]
    pub input: Input,

    /// Compare with this config, or else with this git revision of CONFIG, and not with a cluster
    #[arg(long, value_name = "OTHER", conflicts_with_all = ["force_conflicts", "recreate", "no_prune", "no_hooks", "delete_data", "scope"])]
    base: Option<String>,

    #[command(flatten)]
    apply_flags: ApplyFlags,

    /// Show what `run --delete-data` would do
    #[arg(long)]
    delete_data: bool,

    #[command(flatten)]
    review: ReviewFlags,

    #[command(flatten)]
    connection: ScopedClusterFlags,
}

#[derive(Serialize)]
struct BaseReport<'a> {
    base: &'a str,
    summary: BTreeMap<Action, usize>,
    objects: Vec<ChangedObject<'a>>,
    overridden: &'a [Overridden],
    highlights: &'a Highlights,
}

impl Args {
    /// None if it needs no cluster. It refuses the flags that are for one target.
    pub fn cluster_for_several_targets(&self) -> Option<&ScopedClusterFlags> {
        if self.review.is_document() {
            usage_error("Markdown and HTML are for one target; run `kfx diff -t NAME` for each");
        }
        Some(&self.connection).filter(|_| self.base.is_none())
    }
}

pub fn run(args: Args, terminal: &Terminal) -> Result<ExitCode> {
    if let Some(base) = &args.base {
        return against_base(&args, base, terminal);
    }
    let (config, connection) = args.connection.open(&args.input, terminal)?;
    let options = args.apply_flags.options(ApplyOptions::default().delete_data(args.delete_data));
    let (report, desired) =
        connection.block_on(connection.cluster.diff(&config, options, Detail::Diffs))?;
    let review = Review::of_dry_run(&report, &desired);
    args.review.print(&review, || ReviewedReport::new(&report, &review), terminal)?;
    outcomes::print_failures(&report, terminal);
    terminal.note(outcomes::summary(&report));
    Ok(if report.succeeded { u8::from(review.differs()) } else { EXIT_ERROR }.into())
}

fn against_base(args: &Args, base: &str, terminal: &Terminal) -> Result<ExitCode> {
    let options = LoadOptions { history: History::Keep, ..args.input.options(terminal) };
    let config = args.input.load_with(options.clone())?;
    let past = match is_config(base) {
        true => None,
        false => Some(PastCheckout::new(local_path(&config, base)?, base, &terminal.warnings())?),
    };
    // The base's warnings are not this change's, and it may lack an application that this has.
    let options =
        LoadOptions { ui: Ui::default(), strict: false, applications: Vec::new(), ..options };
    let base_config = match past.as_ref().map(|past| &past.path) {
        Some(path) if !path.exists() => {
            Diagnostic::new(format!(
                "{} does not exist at {base}, so every object is new",
                config.location
            ))
            .warn(&terminal.warnings());
            None
        }
        path => {
            let loaded = load_base(path.map_or(base.as_ref(), |path| path.as_os_str()), options);
            Some(loaded.with_context(|| format!("in the base, {base}"))?)
        }
    };
    let name = without_passwords(base);
    let comparison = review::compare(&config, base_config.as_ref(), &name)?;
    let review = comparison.review();
    let Review { overridden, highlights, .. } = &review;
    let json = || BaseReport {
        base: &name,
        summary: review.counts(),
        objects: review.objects(),
        overridden,
        highlights,
    };
    args.review.print(&review, json, terminal)?;
    Ok(u8::from(review.differs()).into())
}

/// The change may be the one that adds the target.
fn load_base(source: &OsStr, options: LoadOptions) -> Result<Config> {
    let target = options.target.clone();
    thread::run(|| {
        let text = ConfigText::read(source, options)?;
        text.config(target.filter(|target| text.target_names().contains(target)))
    })
}

/// A folder that has no kustomization may be the namesake of a branch.
fn is_config(base: &str) -> bool {
    let path = Path::new(base);
    let has_kustomization = || {
        ["kustomization.yaml", "kustomization.yml", "Kustomization"]
            .iter()
            .any(|it| path.join(it).exists())
    };
    base == "-" || base.contains("://") || path.exists() && (!path.is_dir() || has_kustomization())
}

fn local_path<'a>(config: &'a Config, base: &str) -> Result<&'a Path, Diagnostic> {
    config.location.path().ok_or_else(|| {
        Diagnostic::new(format!(
            "`{base}` is no config, and {} has no git revisions",
            config.location
        ))
        .hint("give --base the path or the URL of a config")
    })
}
