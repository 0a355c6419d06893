use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::CommandFactory;

use super::Cli;
use super::Terminal;

/// Print the man page
#[derive(Clone, clap::Args)]
#[command(after_help = "Example:\n  kfx man -o ~/.local/share/man/man1")]
pub struct Args {
    /// Write a page for each command into this folder instead
    #[arg(short, long, value_name = "DIR")]
    output_dir: Option<PathBuf>,
}

pub fn run(args: Args, terminal: &Terminal) -> Result<ExitCode> {
    if let Some(folder) = args.output_dir {
        fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
            .with_context(|| format!("cannot write to {}", folder.display()))?;
    } else {
        let mut page = Vec::new();
        clap_mangen::Man::new(Cli::command()).render(&mut page)?;
        terminal.print_data(&String::from_utf8(page)?)?;
    }
    Ok(ExitCode::SUCCESS)
}
