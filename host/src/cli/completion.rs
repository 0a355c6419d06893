use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;
use super::Terminal;

/// Print a shell's completion script
#[derive(Clone, clap::Args)]
#[command(after_help = "Example:\n  source <(kfx completion bash)")]
pub struct Args {
    shell: Shell,
}

pub fn run(args: Args, terminal: &Terminal) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "kfx", &mut script);
    terminal.print_data(&String::from_utf8(script)?)?;
    Ok(ExitCode::SUCCESS)
}
