use std::collections::BTreeSet;
use std::process::ExitCode;

use anyhow::Result;

use super::{Format, Input, Terminal};
use crate::build::images;
use crate::text::printable;

/// List every image that the result can pull
#[derive(Clone, clap::Args)]
#[command(
    after_help = "Examples:\n  kfx images config.yaml\n  kfx images config.yaml --output json"
)]
pub struct Args {
    #[command(flatten)]
    input: Input,

    /// One image a line, or `from` and `to` pairs for a mirroring tool
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

pub fn run(args: Args, terminal: &Terminal) -> Result<ExitCode> {
    // With no settings `image-override` changes nothing, and reports every reference that it sees.
    let build = args.input.load(terminal)?.build_to_inspect("image-override")?;
    let pairs = images::pulled(&build);
    match args.output {
        Format::Json => terminal.print_json(&pairs)?,
        Format::Text => {
            let images: BTreeSet<_> = pairs.iter().map(|pair| printable(&pair.to) + "\n").collect();
            terminal.print_data(&images.into_iter().collect::<String>())?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
