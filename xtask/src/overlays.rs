//! Runs the tests on generated overlays with many more seeds than CI has time for.

use anyhow::{Result, ensure};
use testbed::Tool;

/// Compare kfx with the real kustomize on generated patches and name references
#[derive(clap::Args)]
pub struct Args {
    /// How many trees of each sort to try
    #[arg(long, default_value_t = 2000)]
    seeds: u64,
}

pub fn run(args: &Args) -> Result<()> {
    crate::tools::provide(Tool::KUSTOMIZE_5_8)?;
    let mut cargo = crate::kfx::cargo();
    cargo.args(["test", "--workspace", "--test=peers", "kustomize::generated"]);
    cargo.args(["--", "--ignored", "--skip=one_thread"]).env("KFX_SEEDS", args.seeds.to_string());
    ensure!(cargo.status()?.success(), "the comparison failed");
    Ok(())
}
