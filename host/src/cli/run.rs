use std::mem::ManuallyDrop;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;

use super::apply_flags::{ApplyFlags, CheckFlag, WaitFlags};
use super::connection::{Connection, ScopedClusterFlags, replan_if_stale};
use super::consent::Consent;
use super::review::note_summary;
use super::watch::Watch;
use super::{Format, Input, Terminal, client_dry_run, outcomes, rollback, usage_error};
use crate::cluster::{ApplyOptions, ConnectOptions, Detail, Installation, Plan, PlanFile, Report};
use crate::review::Review;
use crate::transform::NoCluster;

/// Apply a config or a saved plan to the cluster, wait for it, and prune what it no longer has
#[derive(Clone, clap::Args)]
#[command(
    after_help = "Examples:\n  kfx run config.yaml\n  kfx run config.yaml --dry-run\n  kfx run config.yaml --scope namespaced --timeout 20m\n  kfx run upgrade.plan --rollback-on-failure"
)]
pub struct Args {
    #[command(flatten)]
    pub input: Input,

    /// Write nothing, and show what would be done
    #[arg(long, value_name = "WHERE", require_equals = true, num_args = 0..=1, default_missing_value = "client")]
    dry_run: Option<DryRun>,

    /// Keep running, and apply again on drift or when the config changes
    #[arg(long, conflicts_with = "dry_run")]
    watch: bool,

    /// Show a summary of the changes, and ask before applying them
    #[arg(long, conflicts_with_all = ["dry_run", "watch"])]
    confirm: bool,

    /// If the run fails, go back to the last revision that succeeded
    #[arg(long, conflicts_with_all = ["dry_run", "watch"])]
    rollback_on_failure: bool,

    #[command(flatten)]
    check: CheckFlag,

    #[command(flatten)]
    wait: WaitFlags,

    #[command(flatten)]
    apply_flags: ApplyFlags,

    #[command(flatten)]
    consent: Consent,

    /// A summary, or what happened to each object
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    #[command(flatten)]
    connection: ScopedClusterFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum DryRun {
    /// Print the plan, with no cluster
    Client,
    /// Have the server check each object
    Server,
}

/// The JSON of a run that failed and was undone.
#[derive(Serialize)]
struct Undone<'a> {
    #[serde(flatten)]
    failed: &'a Report,
    #[serde(skip_serializing_if = "Option::is_none")]
    rollback: Option<Report>,
}

pub fn run(args: Args, terminal: &Terminal) -> Result<ExitCode> {
    if args.watch && args.input.source() == "-" {
        usage_error("--watch reads the config again and again, so it cannot come from stdin");
    }
    let options = args.apply_flags.options(args.check.options(args.wait.options()));
    let options = options.delete_data(args.consent.delete_data);
    if let Some(path) = args.input.plan_file() {
        return run_plan_file(&args, path, options, terminal);
    }
    if args.dry_run == Some(DryRun::Client) {
        let build = args.input.load(terminal)?.build_to_apply(&NoCluster)?;
        client_dry_run::print(&build, args.output, terminal)?;
        return Ok(ExitCode::SUCCESS);
    }
    let (config, connection) = args.connection.open(&args.input, terminal)?;
    let cluster = &connection.cluster;
    if args.dry_run == Some(DryRun::Server) {
        let (report, _) = connection.block_on(cluster.diff(&config, options, Detail::Actions))?;
        return outcomes::print(&report, args.output, terminal);
    }
    if args.watch {
        if connection.must_confirm {
            args.consent.require(
                "keep applying this target's changes unasked",
                "the target has `confirm: true`",
                terminal,
            )?;
        }
        let watch = Watch {
            connection: &connection,
            terminal,
            input: &args.input,
            config: &config,
            options,
            confirm: &|pending| args.consent.require_for_pruning(pending, terminal),
            format: args.output,
        };
        return watch.keep_up();
    }
    let plan = || Ok(connection.block_on(cluster.plan(&config, options.clone()))?);
    args.apply(plan, &connection, &options, terminal)
}

fn run_plan_file(
    args: &Args,
    path: &Path,
    options: ApplyOptions,
    terminal: &Terminal,
) -> Result<ExitCode> {
    if args.watch || args.dry_run == Some(DryRun::Client) {
        usage_error("--watch and --dry-run need a config; for a plan, there is --dry-run=server");
    }
    let file = PlanFile::read(path)?;
    let connect = args.connection.options(terminal);
    let options = file.options(options, &args.input.options(terminal), connect.scope)?;
    let (Installation { name, namespace }, selection) =
        (file.installation(), &file.review.selection);
    let connect = ConnectOptions { scope: selection.scope, ..connect };
    let connection =
        Connection::open((name, Some(namespace)), &selection.applications, connect, terminal)?;
    let plan = || connection.block_on(connection.cluster.plan_from_file(&file, options.clone()));
    if args.dry_run.is_some() {
        return outcomes::print(&connection.block_on(plan()?.diff())?, args.output, terminal);
    }
    args.apply(plan, &connection, &options, terminal)
}

impl Args {
    /// None if it needs no cluster. It refuses the flags that are for one target.
    pub fn cluster_for_several_targets(&self) -> Option<&ScopedClusterFlags> {
        if self.watch {
            usage_error("--watch takes one target; start kfx once for each");
        }
        Some(&self.connection).filter(|_| self.dry_run != Some(DryRun::Client))
    }

    fn apply(
        &self,
        plan: impl Fn() -> Result<Plan>,
        connection: &Connection,
        options: &ApplyOptions,
        terminal: &Terminal,
    ) -> Result<ExitCode> {
        let reconciled = replan_if_stale(|| {
            let plan = plan()?;
            if plan.refusal().is_none() {
                self.obtain_consent(&plan, connection, terminal)?;
            }
            connection.block_on(plan.reconcile())
        })?;
        // The process is about to end, and freeing each node first would only delay that.
        let report = &ManuallyDrop::new(reconciled).report;
        if report.succeeded || !self.rollback_on_failure {
            return outcomes::print(report, self.output, terminal);
        }

        self.print_part(report, terminal)?;
        let rollback = rollback::undo(report, connection, options, terminal);
        let rollback = rollback.map_err(|error| terminal.print_error(error)).ok().flatten();
        rollback.iter().try_for_each(|report| self.print_part(report, terminal))?;
        if self.output == Format::Json {
            terminal.print_json(&Undone { failed: report, rollback })?;
        }
        Ok(ExitCode::FAILURE)
    }

    /// JSON has one document, so that is printed at the end.
    fn print_part(&self, report: &Report, terminal: &Terminal) -> Result<()> {
        match self.output {
            Format::Text => _ = outcomes::print(report, self.output, terminal)?,
            Format::Json => outcomes::print_failures(report, terminal),
        }
        Ok(())
    }

    fn obtain_consent(
        &self,
        plan: &Plan,
        connection: &Connection,
        terminal: &Terminal,
    ) -> Result<()> {
        if self.confirm || connection.must_confirm {
            let report = connection.block_on(plan.diff())?;
            let review = Review::of_dry_run(&report, &plan.desired);
            note_summary(&review, terminal);
            if review.differs() {
                self.consent.ask("apply these changes", terminal)?;
            }
        }
        self.consent.require_for_pruning(&plan.pending_deletions(), terminal)
    }
}
