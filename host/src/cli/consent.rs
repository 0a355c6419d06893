//! Asks before something is lost.

use std::io::{BufRead, stdin};

use anyhow::Result;

use super::Terminal;
use crate::cluster::PendingDeletions;
use crate::diagnostic::Diagnostic;
use crate::style::{BOLD, styled};
use crate::text::{counted, printable};

const LISTED: usize = 20;

#[derive(Clone, clap::Args)]
pub struct Consent {
    /// Also delete what holds users' data: CRDs, Namespaces, volumes, Profiles, generated keys and `kfx/keep`
    #[arg(long)]
    pub delete_data: bool,

    /// Answer yes to every question
    #[arg(short, long)]
    yes: bool,
}

impl Consent {
    /// Without `--yes` or someone to ask, refuses to do `action`.
    pub fn require(&self, action: &str, hint: &str, terminal: &Terminal) -> Result<()> {
        if !self.yes && !terminal.is_interactive() {
            return Err(Diagnostic::new(format!("refusing to {action} without --yes"))
                .hint(hint)
                .into());
        }
        self.ask(action, terminal)
    }

    /// Takes the answer from standard input, whatever that is.
    pub fn ask(&self, action: &str, terminal: &Terminal) -> Result<()> {
        if self.yes {
            return Ok(());
        }
        terminal.note(styled(BOLD, format_args!("Really {}? [y/N]", printable(action))));
        let mut answer = String::new();
        stdin().lock().read_line(&mut answer)?;
        match answer.trim().to_lowercase().as_str() {
            "y" | "yes" => Ok(()),
            _ => Err(Diagnostic::new("cancelled, and nothing was changed").into()),
        }
    }

    pub fn require_for_pruning(
        &self,
        pending: &PendingDeletions,
        terminal: &Terminal,
    ) -> Result<()> {
        if pending.prunes_more_than_half() {
            let PendingDeletions { dropped, installed, .. } = pending;
            let action = format!("prune {dropped} of the installation's {installed} objects");
            let hint = "check that this is the right config; `kfx diff` shows what would go, and --no-prune keeps it";
            self.require(&action, hint, terminal)?;
        }
        self.require_for_data(pending, terminal)
    }

    pub fn require_for_data(&self, pending: &PendingDeletions, terminal: &Terminal) -> Result<()> {
        if pending.data.is_empty() {
            return Ok(());
        }
        if !self.yes {
            for object in pending.data.iter().take(LISTED) {
                terminal.note(format_args!("  {}", printable(&object.to_string())));
            }
            if pending.data.len() > LISTED {
                terminal.note(format_args!("  and {} more", pending.data.len() - LISTED));
            }
        }
        let deleted = counted(pending.deleted, "object");
        let action = format!("delete {deleted}, {} of them with users' data", pending.data.len());
        self.require(&action, "without --delete-data they are kept", terminal)
    }
}
