use std::process::ExitCode;

use anyhow::{Context, Result};

use super::{Input, Terminal, usage_error};
use crate::build::{Config, ConfigText, LoadOptions, thread};
use crate::diagnostic::Diagnostic;
use crate::fetch::{Pinning, UnusedPins};
use crate::text::printable;

/// Pin every remote input of a config in kfx.lock
///
/// The lock lies beside the config, and serves every config in that folder. Once an input is
/// pinned, a run uses that content or stops.
#[derive(Clone, clap::Args)]
#[command(after_help = "Examples:\n  kfx lock config.yaml\n  kfx lock config.yaml --update")]
pub struct Args {
    #[command(flatten)]
    locking: Locking,
}

#[derive(Clone, clap::Args)]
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
        let options = self.input.with_target(None).options(terminal);
        if options.locked && (self.update || self.prune) {
            usage_error("--locked forbids the change that --update or --prune asks for");
        }
        let pinning = if self.update { Pinning::Update } else { Pinning::Add };
        self.input.refuse_plan_file()?;
        let config =
            thread::run(|| build_all(self.input.source(), LoadOptions { pinning, ..options }))?;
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

/// Gives one of the builds' configs. They share a fetcher, which knows all that they have used.
fn build_all(source: &str, options: LoadOptions) -> Result<Config> {
    let text = ConfigText::read(source.as_ref(), options)?;
    let build = |target| {
        let config = text.config(target)?;
        config.build()?;
        anyhow::Ok(config)
    };
    // With targets, the defaults alone need not make a config that builds.
    let mut last = build(None);
    for name in text.target_names() {
        last = Ok(build(Some(name.clone())).with_context(|| format!("for the target {name}"))?);
    }
    last
}

pub fn run(args: Args, terminal: &Terminal) -> Result<ExitCode> {
    args.locking.lock(terminal)?;
    Ok(ExitCode::SUCCESS)
}
