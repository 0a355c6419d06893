use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use super::apply_flags::{ApplyFlags, CheckFlag};
use super::connection::ScopedClusterFlags;
use super::review::{ReviewFlags, ReviewedReport};
use super::{Input, Terminal, outcomes};
use crate::cluster::{ApplyOptions, is_plan_file};
use crate::diagnostic::{Diagnostic, display_path};
use crate::review::Review;

/// Show what `run` would change, and save exactly those objects for `kfx run FILE`
#[derive(Clone, clap::Args)]
#[command(after_help = "Example:\n  kfx plan config.yaml -o upgrade.plan\n  kfx run upgrade.plan")]
pub struct Args {
    #[command(flatten)]
    input: Input,

    /// The file to write. It holds the values of Secrets, so only you may read it
    #[arg(short = 'o', long, value_name = "FILE")]
    output_file: PathBuf,

    #[command(flatten)]
    apply_flags: ApplyFlags,

    #[command(flatten)]
    check: CheckFlag,

    /// Plan to delete what holds users' data, as `run --delete-data` does
    #[arg(long)]
    delete_data: bool,

    #[command(flatten)]
    review: ReviewFlags,

    #[command(flatten)]
    connection: ScopedClusterFlags,
}

pub fn run(args: Args, terminal: &Terminal) -> Result<ExitCode> {
    let (path, name) = (&args.output_file, display_path(&args.output_file));
    if path.metadata().is_ok_and(|it| !it.is_file() || it.len() > 0) && !is_plan_file(path) {
        return Err(Diagnostic::new(format!("{name} exists, and is not a plan"))
            .hint("give -o the name of a new file")
            .into());
    }
    let (config, connection) = args.connection.open(&args.input, terminal)?;
    let options = args.apply_flags.options(args.check.options(ApplyOptions::default()));
    let plan = connection
        .block_on(connection.cluster.plan(&config, options.delete_data(args.delete_data)))?;
    let report = match plan.refusal() {
        Some(refusal) => refusal,
        None => {
            let report = connection.block_on(plan.diff())?;
            let review = Review::of_dry_run(&report, &plan.desired);
            args.review.print(&review, || ReviewedReport::new(&report, &review), terminal)?;
            report
        }
    };
    if !report.succeeded {
        outcomes::print_failures(&report, terminal);
        return Err(
            Diagnostic::new(format!("{name} was not written, since the plan would fail")).into()
        );
    }
    save(path, &connection.block_on(plan.save(&report))?)
        .with_context(|| format!("cannot write {name}"))?;
    terminal.note(outcomes::summary(&report));
    terminal.note(format_args!("saved the plan; `kfx run {name}` applies it"));
    Ok(ExitCode::SUCCESS)
}

/// The file is whole or absent. A temporary file has the mode 0600, and keeps it.
fn save(path: &Path, content: &[u8]) -> Result<()> {
    let mut file = NamedTempFile::new_in(std::path::absolute(path)?.parent().unwrap_or(path))?;
    file.write_all(content)?;
    file.persist(path)?;
    Ok(())
}
