use std::process::ExitCode;

use anyhow::Result;

use super::{Input, Terminal, usage_error};
use crate::build::{Config, LoadOptions};
use crate::diagnostic::Diagnostic;
use crate::fetch::{Pinning, UnusedPins};
use crate::text::printable;

/// Pin every remote input of a config in kfx.lock
///
/// The lock lies beside the config, and serves every config in that folder. Once an input is
/// pinned, a run uses that content or stops.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  kfx lock config.yaml\n  kfx lock config.yaml --update")]
pub struct Args {
    #[command(flatten)]
    locking: Locking,
}

#[derive(clap::Args)]
pub struct Locking {
    #[command(flatten)]
    input: Input,

    /// Pin each input as it is now, even if it is pinned already
    #[arg(long)]
    update: bool,

    /// Remove the pins that this config does not use
    #[arg(long)]
    prune: bool,
}

impl Locking {
    /// Builds the config, since only that shows which remote bases it uses, and writes the lock.
    pub fn lock(&self, terminal: &Terminal) -> Result<Config> {
        let options = self.input.options(terminal);
        if options.locked && (self.update || self.prune) {
            usage_error("--locked forbids the change that --update or --prune asks for");
        }
        let pinning = if self.update { Pinning::Update } else { Pinning::Add };
        let config = self.input.load_with(LoadOptions { pinning, ..options })?;
        config.build()?;
        for (name, _) in &config.options.repos {
            Diagnostic::new(format!(
                "--repo stands in for `{name}`, so the config's own is not pinned"
            ))
            .hint("pass the same flag to later commands, or run this one without it")
            .warn(&terminal.warnings());
        }
        let unused = if self.prune { UnusedPins::Remove } else { UnusedPins::Keep };
        let changes = config.fetcher.write_lock(unused)?;
        if changes.is_empty() {
            terminal.note("kfx.lock is up to date");
        }
        for change in changes {
            terminal.note(printable(&change.to_string()));
        }
        Ok(config)
    }
}

pub fn run(args: Args, terminal: &Terminal) -> Result<ExitCode> {
    args.locking.lock(terminal)?;
    Ok(ExitCode::SUCCESS)
}
