use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::connection::{Connection, wanted};
use super::{Format, Input};
use crate::resource::yaml;
use crate::terminal;

/// Print the roles and bindings that a user needs for `run --scope namespaced`
#[derive(clap::Args)]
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
    connection: Connection,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let config = args.input.load()?;
    let cluster = args.connection.open(&config, None)?;
    let objects = cluster.rbac(&args.user, &|lookup| wanted(&config, lookup))?;
    match args.output {
        Format::Text => terminal::print_data(&yaml::write_stream(&objects))?,
        Format::Json => {
            terminal::print_json(&json!({"apiVersion": "v1", "kind": "List", "items": objects}))?
        }
    }
    Ok(ExitCode::SUCCESS)
}
