use std::process::ExitCode;

use anyhow::Result;

use super::apply_flags::{ApplyFlags, CheckFlag, WaitFlags};
use super::connection::{Connection, ScopedClusterFlags, replan_if_stale};
use super::consent::Consent;
use super::input::InstallationInput;
use super::review::{DetailFlags, ReviewedReport, note_summary};
use super::{Format, Terminal, outcomes, usage_error};
use crate::cluster::{ApplyOptions, Report, Revision, Rollback, RollbackTarget};
use crate::diagnostic::Diagnostic;
use crate::review::Review;
use crate::text::printable;

/// Go back to an earlier revision of an installation. It needs neither the config nor its sources
#[derive(Clone, clap::Args)]
#[command(
    after_help = "Examples:\n  kfx rollback config.yaml\n  kfx rollback 3 --name kubeflow --namespace kubeflow --dry-run"
)]
pub struct Args {
    #[command(flatten)]
    pub input: InstallationInput,

    /// A number from `kfx history` [default: the last good revision before the current one]
    revision: Option<String>,

    /// Show the diff, and write nothing
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    wait: WaitFlags,

    #[command(flatten)]
    apply_flags: ApplyFlags,

    #[command(flatten)]
    check: CheckFlag,

    #[command(flatten)]
    consent: Consent,

    #[command(flatten)]
    detail: DetailFlags,

    /// The diff and a summary, or what happened to each object
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    #[command(flatten)]
    pub connection: ScopedClusterFlags,
}

pub fn run(mut args: Args, terminal: &Terminal) -> Result<ExitCode> {
    let target = args.take_target();
    let (_, connection) = args.input.connect(args.connection.options(terminal), terminal)?;
    let options = args.apply_flags.options(args.check.options(args.wait.options()));
    let options = options.delete_data(args.consent.delete_data);
    let plan = || plan(&connection, target, &options, terminal);
    if args.dry_run {
        let Rollback { plan, preview, .. } = plan()?;
        let review = Review::of_dry_run(&preview, &plan.desired);
        match args.output {
            Format::Text => terminal.print(&args.detail.text(&review)?)?,
            Format::Json => terminal.print_json(&ReviewedReport::new(&preview, &review))?,
        }
        outcomes::print_failures(&preview, terminal);
        terminal.note(outcomes::summary(&preview));
        return Ok(outcomes::exit_code(&preview));
    }
    let report = replan_if_stale(|| {
        let rollback = plan()?;
        let review = Review::of_dry_run(&rollback.preview, &rollback.plan.desired);
        match args.output {
            Format::Text => terminal.print(&args.detail.text(&review)?)?,
            Format::Json => note_summary(&review, terminal),
        }
        if review.differs() && (terminal.is_interactive() || connection.must_confirm) {
            args.consent
                .ask(&format!("roll back to revision {}", rollback.revision.number), terminal)?;
        }
        args.consent.require_for_pruning(&rollback.plan.pending_deletions(), terminal)?;
        connection.block_on(rollback.apply())
    })?;
    outcomes::print(&report, args.output, terminal)
}

impl Args {
    /// The config and the revision may come in either order, and either may be absent.
    fn take_target(&mut self) -> RollbackTarget {
        let is_number =
            |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit());
        let first = self.input.first_word();
        if first.as_deref().is_some_and(is_number)
            && !self.revision.as_deref().is_some_and(is_number)
        {
            std::mem::swap(first, &mut self.revision);
        }
        self.revision.as_ref().map_or(RollbackTarget::Previous, |word| match word.parse() {
            Ok(number) => RollbackTarget::Revision(number),
            Err(_) => usage_error(format_args!("`{word}` is not the number of a revision")),
        })
    }
}

fn plan(
    connection: &Connection,
    target: RollbackTarget,
    options: &ApplyOptions,
    terminal: &Terminal,
) -> Result<Rollback> {
    let rollback =
        connection.block_on(connection.cluster.plan_rollback(target, options.clone()))?;
    let Revision { number, time, user, config, succeeded, .. } = &rollback.revision;
    terminal.note(printable(&format!(
        "going back to revision {number}, which {user} applied from {config} at {time}"
    )));
    if !succeeded && matches!(target, RollbackTarget::Revision(_)) {
        Diagnostic::new(format!("revision {number} did not succeed")).warn(&terminal.warnings());
    }
    Ok(rollback)
}

/// For `run --rollback-on-failure`. It asks nothing, and so deletes no data.
pub fn undo(
    failed: &Report,
    connection: &Connection,
    options: &ApplyOptions,
    terminal: &Terminal,
) -> Result<Option<Report>> {
    let Some(revision) = failed.revision else {
        // The run refused before its first write, or has warned that it kept no history.
        return Ok(None);
    };
    let options = options.clone().delete_data(false);
    let undone = replan_if_stale(|| {
        let rollback = plan(connection, RollbackTarget::Before(revision), &options, terminal)?;
        note_summary(&Review::of_dry_run(&rollback.preview, &rollback.plan.desired), terminal);
        connection.block_on(rollback.apply())
    });
    undone.map(Some)
}
