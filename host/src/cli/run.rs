use std::mem::ManuallyDrop;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;

use super::connection::{ScopedClusterFlags, replan_if_stale};
use super::consent::Consent;
use super::values::WaitValue;
use super::watch::Watch;
use super::{Format, Input, Terminal, client_dry_run, outcomes, usage_error};
use crate::cluster::{ApplyOptions, Detail, PendingDeletions};
use crate::transform::NoCluster;

/// Apply a config to the cluster, wait for it, and prune what it no longer has
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  kfx run config.yaml\n  kfx run config.yaml --dry-run\n  kfx run config.yaml --scope namespaced --timeout 20m"
)]
pub struct Args {
    #[command(flatten)]
    input: Input,

    /// Write nothing, and show what would be done
    #[arg(long, value_name = "WHERE", require_equals = true, num_args = 0..=1, default_missing_value = "client")]
    dry_run: Option<DryRun>,

    /// Keep running, and apply again on drift or when the config changes
    #[arg(long, conflicts_with = "dry_run")]
    watch: bool,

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

#[derive(clap::Args)]
pub struct WaitFlags {
    /// How much to wait for
    #[arg(long, value_name = "WHAT", default_value = "all")]
    wait: WaitValue,

    /// How long to wait, as in 90s or 1h30m
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = humantime::parse_duration)]
    timeout: Duration,
}

#[derive(clap::Args)]
pub struct ApplyFlags {
    /// Take fields that another manager owns
    #[arg(long)]
    force_conflicts: bool,

    /// Delete and create an object whose immutable field changed, unless it holds data
    #[arg(long)]
    recreate: bool,

    /// Leave the objects that the config no longer has
    #[arg(long)]
    no_prune: bool,
}

impl WaitFlags {
    pub fn options(&self) -> ApplyOptions {
        ApplyOptions::default().wait(self.wait.wait()).timeout(self.timeout)
    }
}

impl ApplyFlags {
    pub fn options(&self, base: ApplyOptions) -> ApplyOptions {
        base.force_conflicts(self.force_conflicts).recreate(self.recreate).prune(!self.no_prune)
    }
}

pub fn run(args: Args, terminal: &Terminal) -> Result<ExitCode> {
    if args.watch && args.input.source() == "-" {
        usage_error("--watch reads the config again and again, so it cannot come from stdin");
    }
    let config = args.input.load(terminal)?;
    if args.dry_run == Some(DryRun::Client) {
        client_dry_run::print(&config.build_to_apply(&NoCluster)?, args.output, terminal)?;
        return Ok(ExitCode::SUCCESS);
    }
    let connection = args.connection.open(&config, terminal)?;
    let cluster = &connection.cluster;
    let options =
        args.apply_flags.options(args.wait.options().delete_data(args.consent.delete_data));
    if args.dry_run == Some(DryRun::Server) {
        let report = connection.block_on(cluster.diff(&config, options, Detail::Actions))?;
        return outcomes::print(&report, args.output, terminal);
    }
    if args.watch {
        let watch = Watch {
            connection: &connection,
            terminal,
            input: &args.input,
            config: &config,
            options,
            confirm: &|pending| args.confirm(pending, terminal),
            format: args.output,
        };
        return watch.keep_up();
    }
    let reconciled = replan_if_stale(|| {
        let plan = connection.block_on(cluster.plan(&config, options.clone()))?;
        args.confirm(&plan.pending_deletions(), terminal)?;
        connection.block_on(plan.reconcile())
    })?;
    // The process is about to end, and freeing each node first would only delay that.
    outcomes::print(&ManuallyDrop::new(reconciled).report, args.output, terminal)
}

impl Args {
    fn confirm(&self, pending: &PendingDeletions, terminal: &Terminal) -> Result<()> {
        if pending.prunes_more_than_half() {
            let PendingDeletions { dropped, installed, .. } = pending;
            let action = format!("prune {dropped} of the installation's {installed} objects");
            let hint = "check that this is the right config; `kfx diff` shows what would go, and --no-prune keeps it";
            self.consent.require(&action, hint, terminal)?;
        }
        self.consent.require_for_data(pending, terminal)
    }
}
