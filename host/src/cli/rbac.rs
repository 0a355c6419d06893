use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::connection::{ClusterFlags, Connection};
use super::{Format, Input, Terminal};
use crate::resource::yaml;

/// Print the roles and bindings that a user needs for `run --scope namespaced`
#[derive(Clone, clap::Args)]
#[command(after_help = "Example:\n  kfx rbac config.yaml --user alice | kubectl apply -f -")]
pub struct Args {
    #[command(flatten)]
    input: Input,

    /// The user, or system:serviceaccount:NAMESPACE:NAME
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    user: String,

    /// YAML documents, or a List
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    #[command(flatten)]
    connection: ClusterFlags,
}

pub fn run(args: Args, terminal: &Terminal) -> Result<ExitCode> {
    let (config, connection) =
        Connection::for_config(&args.input, args.connection.options(terminal), terminal)?;
    let objects = connection.block_on(connection.cluster.rbac(&config, &args.user))?;
    match args.output {
        Format::Text => terminal.print_data(&yaml::write_stream(&objects))?,
        Format::Json => {
            terminal.print_json(&json!({"apiVersion": "v1", "kind": "List", "items": objects}))?
        }
    }
    Ok(ExitCode::SUCCESS)
}
