use std::process::ExitCode;

use anyhow::Result;

use super::Terminal;
use super::lock::Locking;
use crate::diagnostic::display_path;
use crate::text::counted;

/// Copy every remote input of a config beside it, for use with --offline
///
/// This does what `kfx lock` does, and then fills the folder kfx-vendor.
#[derive(Clone, clap::Args)]
#[command(after_help = "Examples:\n  kfx vendor config.yaml\n  kfx run config.yaml --offline")]
pub struct Args {
    #[command(flatten)]
    locking: Locking,
}

pub fn run(args: Args, terminal: &Terminal) -> Result<ExitCode> {
    let (folder, count) = args.locking.lock(terminal)?.fetcher.write_vendor()?;
    terminal.note(format_args!(
        "vendored {} in {}",
        counted(count, "input"),
        display_path(&folder)
    ));
    Ok(ExitCode::SUCCESS)
}
