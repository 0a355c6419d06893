//! The flags that say how to apply, which several commands share.

use std::time::Duration;

use super::values::WaitValue;
use crate::cluster::ApplyOptions;

#[derive(Clone, clap::Args)]
pub struct WaitFlags {
    /// How much to wait for
    #[arg(long, value_name = "WHAT", default_value = "all")]
    wait: WaitValue,

    /// How long to wait, as in 90s or 1h30m
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = humantime::parse_duration)]
    timeout: Duration,
}

#[derive(Clone, clap::Args)]
pub struct ApplyFlags {
    /// Take fields that another manager owns
    #[arg(long)]
    force_conflicts: bool,

    /// Delete and create an object whose immutable field changed, unless it holds data
    #[arg(long)]
    recreate: bool,

    /// Leave the objects that the config no longer has
    #[arg(long)]
    no_prune: bool,

    #[command(flatten)]
    hooks: HooksFlag,
}

#[derive(Clone, clap::Args)]
pub struct HooksFlag {
    /// Run none of Helm's hooks
    #[arg(long)]
    no_hooks: bool,
}

impl HooksFlag {
    pub fn options(&self, base: ApplyOptions) -> ApplyOptions {
        base.hooks(!self.no_hooks)
    }
}

#[derive(Clone, clap::Args)]
pub struct CheckFlag {
    /// Apply the other objects, even if the server is going to refuse some
    #[arg(long)]
    no_check: bool,
}

impl CheckFlag {
    pub fn options(&self, base: ApplyOptions) -> ApplyOptions {
        base.check(!self.no_check)
    }
}

impl WaitFlags {
    pub fn options(&self) -> ApplyOptions {
        ApplyOptions::default().wait(self.wait.wait()).timeout(self.timeout)
    }
}

impl ApplyFlags {
    pub fn options(&self, base: ApplyOptions) -> ApplyOptions {
        let base = self.hooks.options(base);
        base.force_conflicts(self.force_conflicts).recreate(self.recreate).prune(!self.no_prune)
    }
}
