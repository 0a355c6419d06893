use std::process::ExitCode;

use anyhow::Result;

use super::connection::{ScopedConnection, wanted};
use super::consent::Consent;
use super::run::WaitFlags;
use super::{Format, Input, outcomes};
use crate::cluster::Options;
use crate::diagnostic::Diagnostic;
use crate::terminal::{self, counted};

/// Delete an installation, and keep what holds users' data
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  kfx delete config.yaml\n  kfx delete config.yaml --delete-data --yes"
)]
pub struct Args {
    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    wait: WaitFlags,

    #[command(flatten)]
    consent: Consent,

    /// A summary, or what happened to each object
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    #[command(flatten)]
    connection: ScopedConnection,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut config = args.input.load()?;
    let cluster = args.connection.open(&config)?;
    config.request.applications.clear();
    let options = Options { delete_data: args.consent.delete_data, ..args.wait.options() };
    let report = cluster.delete(&options, &|lookup| wanted(&config, lookup), &|pending| {
        if pending.deleted > 0 && pending.data.is_empty() && terminal::is_interactive() {
            let deed = format!(
                "delete {} of {} from {}",
                counted(pending.deleted, "object"),
                cluster.installation,
                cluster.server()
            );
            args.consent.require(&deed, "")?;
        }
        args.consent.require_for_data(pending)
    })?;
    if report.objects.is_empty() {
        Diagnostic::new(format!("the cluster has nothing of {}", cluster.installation))
            .hint("if it should, check the name, the namespace and the context")
            .warn();
    }
    outcomes::print(&report, args.output)
}
