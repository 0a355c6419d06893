use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;

use super::connection::{ScopedConnection, wanted};
use super::consent::Consent;
use super::watch::Watch;
use super::{Format, Input, client_dry_run, outcomes, usage_error};
use crate::build::Config;
use crate::cluster::{Cluster, Detail, Options, PendingDeletions, Reconciled, Wait};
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
    connection: ScopedConnection,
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
    wait: Wait,

    /// How long to wait, as in 90s or 1h30m
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = timeout)]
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
    pub fn options(&self) -> Options {
        Options { wait: self.wait, timeout: self.timeout, ..Options::default() }
    }
}

impl ApplyFlags {
    pub fn options(&self, base: Options) -> Options {
        Options {
            force_conflicts: self.force_conflicts,
            recreate: self.recreate,
            prune: !self.no_prune,
            ..base
        }
    }
}

/// As in kubectl, zero means no limit. A year stands for that.
fn timeout(text: &str) -> Result<Duration, humantime::DurationError> {
    const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
    let limit = humantime::parse_duration(text)?;
    Ok(if limit.is_zero() { YEAR } else { limit.min(YEAR) })
}

pub fn run(args: Args) -> Result<ExitCode> {
    if args.watch && args.input.request().config == "-" {
        usage_error("--watch reads the config again and again, so it cannot come from stdin");
    }
    let config = args.input.load()?;
    if args.dry_run == Some(DryRun::Client) {
        client_dry_run::print(&config.assemble(&NoCluster)?, args.output)?;
        return Ok(ExitCode::SUCCESS);
    }
    let cluster = args.connection.open(&config)?;
    if args.dry_run == Some(DryRun::Server) {
        let report =
            cluster.preview(&args.options(), &|lookup| wanted(&config, lookup), Detail::Actions)?;
        return outcomes::print(&report, args.output);
    }
    if args.watch {
        let watch = Watch {
            cluster: &cluster,
            input: &args.input,
            config: &config,
            options: args.options(),
            confirm: &|pending| args.confirm(pending),
            format: args.output,
        };
        return watch.keep_up();
    }
    outcomes::print(&args.apply(&cluster, &config)?.report, args.output)
}

impl Args {
    fn options(&self) -> Options {
        Options {
            delete_data: self.consent.delete_data,
            ..self.apply_flags.options(self.wait.options())
        }
    }

    fn apply(&self, cluster: &Cluster, config: &Config) -> Result<Reconciled> {
        cluster.apply(&self.options(), &|lookup| wanted(config, lookup), &|pending| {
            self.confirm(pending)
        })
    }

    fn confirm(&self, pending: &PendingDeletions) -> Result<()> {
        if 2 * pending.dropped > pending.installed {
            let deed = format!(
                "prune {} of the installation's {} objects",
                pending.dropped, pending.installed
            );
            self.consent.require(&deed, "check that this is the right config; `kfx diff` shows what would go, and --no-prune keeps it")?;
        }
        self.consent.require_for_data(pending)
    }
}
