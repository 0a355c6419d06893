//! `run --watch`: applies again on drift, on a changed file, and now and then regardless.
//!
//! A failure is reported and tried again, since a config that is being edited is often broken.

mod fights;
mod inputs;
mod omission;
mod round;
mod writers;

use std::process::ExitCode;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;

use self::fights::Fights;
use self::round::{Applied, Rounds};
use super::{Format, Input, outcomes};
use crate::build::Config;
use crate::cluster::{Action, Cluster, Options, PendingDeletions, Report};
use crate::diagnostic::{self, display_path, print_error};
use crate::resource::Identity;
use crate::terminal;

/// Remote sources and certificates change without a sign.
const RESYNC: Duration = Duration::from_secs(300);
const FIRST_RETRY: Duration = Duration::from_secs(5);
/// Lets whoever caused the drift finish.
const DRIFT_PAUSE: Duration = Duration::from_millis(300);

pub struct Watch<'a> {
    pub cluster: &'a Cluster,
    pub input: &'a Input,
    /// As it was when kfx started.
    pub config: &'a Config,
    pub options: Options,
    pub confirm: &'a dyn Fn(&PendingDeletions) -> Result<()>,
    pub format: Format,
}

impl Watch<'_> {
    /// Returns only if the first round cannot begin, or a report cannot be printed.
    pub fn keep_up(&self) -> Result<ExitCode> {
        let (rounds, mut fights) = (Rounds::new(self), Fights::default());
        let (mut last, mut retry) = (Some(rounds.next()?), FIRST_RETRY);
        loop {
            let report = last.as_ref().map(|last| &last.reconciled.report);
            if let Some(report) = report {
                self.print(report)?;
            }
            let is_done = report.is_some_and(|report| {
                report.succeeded && !report.summary.contains_key(&Action::Waiting)
            });
            let due = Instant::now() + if is_done { RESYNC } else { retry };
            retry = if is_done { FIRST_RETRY } else { RESYNC.min(2 * retry) };

            let drifted = self.await_next_round(last.as_ref(), due, &rounds, &fights);
            diagnostic::forget_warnings();
            last = rounds.next().inspect_err(print_error).ok();
            if let Some(last) = &last {
                fights.record(&drifted, &last.reconciled.report);
            }
        }
    }

    fn print(&self, report: &Report) -> Result<()> {
        match self.format {
            Format::Text => outcomes::print(report, self.format).map(drop),
            Format::Json => terminal::print_data(&(serde_json::to_string(report)? + "\n")),
        }
    }

    /// Returns the objects that have drifted meanwhile.
    fn await_next_round(
        &self,
        last: Option<&Applied>,
        mut due: Instant,
        rounds: &Rounds<'_>,
        fights: &Fights,
    ) -> Vec<Identity> {
        let has_held_back = last.is_some_and(|last| last.has_held_back);
        let mut drifted = Vec::new();
        self.cluster.watch_drift(last.map(|last| &last.reconciled), |drifts| {
            for drift in drifts {
                due = due.min(fights.when_to_repair(&drift));
                drifted.push(drift.object);
            }
            let mut inputs = rounds.inputs();
            if let Some(file) = inputs.poll() {
                announce_change(&display_path(&file));
                return true;
            }
            Instant::now() >= due || (has_held_back && inputs.unsettled().is_none())
        });
        if let Some(object) = drifted.last() {
            announce_change(&object.to_string());
            sleep(DRIFT_PAUSE);
        }
        drifted
    }
}

fn announce_change(what: &str) {
    terminal::note(format_args!("{} has changed", terminal::printable(what)));
}
