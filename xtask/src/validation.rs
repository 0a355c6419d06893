//! Measures how much of what a real API server refuses `kfx check` catches.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use testbed::Tool;
use testbed::validation::Comparison;

/// Compare `kfx check` with a real API server, on real objects with one mistake each
#[derive(clap::Args)]
pub struct Args {
    /// How many objects to try
    #[arg(long, default_value_t = 10_000)]
    mutants: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The kfx to test [default: a debug build of this checkout]
    #[arg(long, value_name = "PATH")]
    kfx: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<()> {
    crate::tools::provide(Tool::KUBERNETES_1_34)?;
    let kfx = args.kfx.clone().map_or_else(|| crate::kfx::build("dev"), Ok)?;
    let tally = Comparison { kfx: &kfx, seed: args.seed, mutants: args.mutants }.run()?;
    println!("{tally}");
    ensure!(tally.false_alarms.is_empty(), "kfx refuses what the server accepts");
    Ok(())
}
