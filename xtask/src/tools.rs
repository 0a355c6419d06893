//! Installs the pinned outside programs.

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use testbed::Tool;

/// Install the programs that tests and benchmarks run, with micromamba, and print their folders
#[derive(clap::Args)]
pub struct Args {
    /// The tools to install [default: all]
    #[arg(value_parser = PossibleValuesParser::new(Tool::ALL.iter().map(|tool| tool.name)))]
    tools: Vec<String>,
}

pub fn run(args: &Args) -> Result<()> {
    let is_wanted = |tool: &&Tool| args.tools.is_empty() || args.tools.contains(&tool.name.into());
    for tool in Tool::ALL.iter().filter(is_wanted) {
        provide(*tool)?;
        println!("{}", tool.bin()?.display());
    }
    Ok(())
}

/// Installs `tool`, unless it is there.
pub fn provide(tool: Tool) -> Result<()> {
    if !tool.is_installed() {
        eprintln!("installing {}", tool.name);
        tool.install()?;
    }
    Ok(())
}
