use std::process::ExitCode;

use anyhow::Result;

use super::apply_flags::{HooksFlag, WaitFlags};
use super::connection::{ScopedClusterFlags, replan_if_stale};
use super::consent::Consent;
use super::input::InstallationInput;
use super::{Format, Terminal, outcomes};
use crate::diagnostic::Diagnostic;
use crate::text::counted;

/// Delete an installation, and keep what holds users' data
#[derive(Clone, clap::Args)]
#[command(
    after_help = "Examples:\n  kfx delete config.yaml\n  kfx delete config.yaml --delete-data --yes"
)]
pub struct Args {
    #[command(flatten)]
    pub input: InstallationInput,

    #[command(flatten)]
    wait: WaitFlags,

    #[command(flatten)]
    hooks: HooksFlag,

    #[command(flatten)]
    consent: Consent,

    /// A summary, or what happened to each object
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    #[command(flatten)]
    pub connection: ScopedClusterFlags,
}

pub fn run(args: Args, terminal: &Terminal) -> Result<ExitCode> {
    let (config, connection) = args.input.connect(args.connection.options(terminal), terminal)?;
    let cluster = &connection.cluster;
    let options = args.hooks.options(args.wait.options()).delete_data(args.consent.delete_data);
    let report = replan_if_stale(|| {
        let plan = connection.block_on(cluster.plan_delete(config.as_ref(), options.clone()))?;
        let pending = plan.pending_deletions();
        let must_ask = terminal.is_interactive() || connection.must_confirm;
        if pending.deleted > 0 && pending.data.is_empty() && must_ask {
            let (objects, server) = (counted(pending.deleted, "object"), cluster.server());
            let action = format!("delete {objects} of {} from {server}", cluster.installation);
            args.consent.ask(&action, terminal)?;
        }
        args.consent.require_for_data(&pending, terminal)?;
        connection.block_on(plan.apply())
    })?;
    if report.objects.is_empty() && report.hooks.is_empty() {
        Diagnostic::new(format!("the cluster has nothing of {}", cluster.installation))
            .hint("if it should, check the name, the namespace and the context")
            .warn(&terminal.warnings());
    }
    outcomes::print(&report, args.output, terminal)
}
