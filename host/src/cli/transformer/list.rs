use anyhow::Result;

use crate::cli::Format;
use crate::cli::Terminal;
use crate::style::{BOLD, styled};
use crate::transform::built_ins;

/// List the built-in transformers
#[derive(Clone, clap::Args)]
#[command(after_help = "Example:\n  kfx transformer list")]
pub struct Args {
    /// A line for each, or their whole descriptions
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

pub fn run(args: &Args, terminal: &Terminal) -> Result<()> {
    let built_ins = built_ins()?;
    if args.output == Format::Json {
        return terminal.print_json(&built_ins);
    }
    let width = built_ins.iter().map(|built_in| built_in.name.len()).max().unwrap_or_default();
    let lines =
        built_ins.iter().map(|it| format!("{:width$}  {}\n", styled(BOLD, &it.name), it.summary));
    terminal.print(&lines.collect::<String>())
}
