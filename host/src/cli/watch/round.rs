//! One round of `run --watch`, which takes nothing away because of a file that is being written.
//!
//! A file that is half written may well be valid. So a round begins only when the files are quiet,
//! and one that would take something away only when they have settled. Both are checked again after
//! the files were read, and before the first write.

use std::cell::{Cell, RefCell, RefMut};
use std::fmt;

use anyhow::Result;

use super::Watch;
use super::inputs::Inputs;
use super::omission::{self, Rendering};
use crate::build::{Config, LoadOptions};
use crate::cli::connection::replan_if_stale;
use crate::cluster::{Access, Action, ApplyOptions, Detail, PendingDeletions, Reconciled};
use crate::text::printable;

pub struct Applied {
    pub reconciled: Reconciled,
    /// It neither pruned nor recreated, so another round is due when the files have settled.
    pub has_held_back: bool,
}

pub struct Rounds<'a> {
    watch: &'a Watch<'a>,
    has_used_first_config: Cell<bool>,
    inputs: RefCell<Inputs>,
    /// What the last round applied.
    applied: RefCell<Option<Rendering>>,
    /// What the config lacked of that, when it was last read.
    omission: RefCell<Option<String>>,
}

/// Ends an attempt before it has written anything.
#[derive(Debug)]
enum TooSoonTo {
    /// The files were not quiet.
    Read,
    /// The files have not settled, and this is what is at stake.
    Apply(String),
    /// The rest may be applied.
    Delete,
}

impl fmt::Display for TooSoonTo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the config is still being written")
    }
}

impl std::error::Error for TooSoonTo {}

impl<'a> Rounds<'a> {
    pub fn new(watch: &'a Watch<'a>) -> Self {
        Self {
            watch,
            has_used_first_config: Cell::new(false),
            inputs: Inputs::new(watch.config.options.files_read.clone()).into(),
            applied: RefCell::default(),
            omission: RefCell::default(),
        }
    }

    pub fn inputs(&self) -> RefMut<'_, Inputs> {
        self.inputs.borrow_mut()
    }

    /// Waits for as long as the files require, and applies them.
    pub fn next(&self) -> Result<Applied> {
        let mut may_delete = true;
        loop {
            self.inputs().await_quiet(self.watch.terminal);
            let error = match self.attempt(may_delete) {
                Ok(reconciled) => return Ok(Applied { reconciled, has_held_back: !may_delete }),
                Err(error) => error,
            };
            let reason = error.downcast::<TooSoonTo>()?;
            may_delete = !matches!(reason, TooSoonTo::Delete);
            match reason {
                TooSoonTo::Read => {}
                TooSoonTo::Delete => self.announce("deleting nothing"),
                TooSoonTo::Apply(stake) => {
                    self.announce(&format!("{stake}; waiting"));
                    self.inputs().await_change_or_settling();
                }
            }
        }
    }

    fn announce(&self, what: &str) {
        if let Some(condition) = self.inputs().unsettled() {
            self.watch.terminal.note(printable(&format!("{what} until {condition}")));
        }
    }

    fn attempt(&self, may_delete: bool) -> Result<Reconciled> {
        let reloaded;
        let config = match self.has_used_first_config.replace(true) {
            false => self.watch.config,
            true => {
                reloaded = self.read(|| self.reload())?;
                &reloaded
            }
        };
        let options = if may_delete { self.watch.options.clone() } else { self.without_deleting() };
        let Watch { connection, .. } = self.watch;
        let (cluster, access) = (&connection.cluster, Access::Write(options.timeout));
        let (reconciled, rendering) = replan_if_stale(|| {
            let built = self.read(|| connection.block_on(cluster.build(config, access)))?;
            let files = self.inputs().contents();
            let objects = built.desired.items.iter().map(|item| item.built.clone()).collect();
            let rendering = Rendering { files, objects };
            self.check_omissions(&rendering)?;
            let plan = connection.block_on(cluster.plan_build(built, options.clone()))?;
            self.confirm(config, &options, &plan.pending_deletions())?;
            Ok((connection.block_on(plan.reconcile())?, rendering))
        })?;
        self.applied.replace(Some(rendering));
        self.omission.take();
        self.inputs().forget_unread();
        Ok(reconciled)
    }

    /// Drops what `read` gives, even an error, unless the files that it read are quiet.
    fn read<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        let result = read();
        let mut inputs = self.inputs();
        inputs.add_read_files();
        if inputs.is_quiet() { result } else { Err(TooSoonTo::Read.into()) }
    }

    fn reload(&self) -> Result<Config> {
        self.inputs().begin_reading();
        let Watch { input, terminal, .. } = self.watch;
        let files_read = self.inputs().files_read.clone();
        input.load_with(LoadOptions { files_read, ..input.options(terminal) })
    }

    fn check_omissions(&self, rendering: &Rendering) -> Result<(), TooSoonTo> {
        let found = self.applied.borrow().as_ref().and_then(|old| omission::find(old, rendering));
        let before = self.omission.replace(found.clone());
        let Some(omission) = found else { return Ok(()) };
        // It may come from a file that kfx does not read itself, such as a Helm chart's.
        if before.as_ref() != Some(&omission) {
            self.inputs().note_change();
        }
        match self.inputs().unsettled() {
            Some(_) => Err(TooSoonTo::Apply(format!("the config has lost {omission}"))),
            None => Ok(()),
        }
    }

    fn confirm(
        &self,
        config: &Config,
        options: &ApplyOptions,
        pending: &PendingDeletions,
    ) -> Result<()> {
        // The first round has no earlier one to tell a changed object from one that is cut short.
        let is_in_doubt = self.applied.borrow().is_none() && self.inputs().has_changed_lately();
        let changed = self.read(|| Ok(is_in_doubt.then(|| self.first_change(config)).flatten()))?;
        if let Some(object) = changed {
            return Err(TooSoonTo::Apply(format!("the config would change {object}")).into());
        }
        let may_delete = pending.dropped > 0 || pending.deleted > 0 || options.recreate;
        if may_delete && self.inputs().unsettled().is_some() {
            return Err(TooSoonTo::Delete.into());
        }
        (self.watch.confirm)(pending)
    }

    /// An object that exists, and that `config` would change.
    fn first_change(&self, config: &Config) -> Option<String> {
        let Watch { connection, options, .. } = self.watch;
        let preview =
            connection.block_on(connection.cluster.diff(config, options.clone(), Detail::Actions));
        let mut outcomes = preview.ok()?.0.objects.into_iter();
        let changed =
            outcomes.find(|it| matches!(it.action, Action::Configured | Action::Recreated));
        changed.map(|outcome| outcome.object_ref.identity.to_string())
    }

    fn without_deleting(&self) -> ApplyOptions {
        self.watch.options.clone().prune(false).recreate(false)
    }
}
