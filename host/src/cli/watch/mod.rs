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
use backon::{BackoffBuilder, ExponentialBuilder};

use self::fights::Fights;
use self::round::{Applied, Rounds};
use super::connection::Connection;
use super::{Format, Input, outcomes};
use crate::build::Config;
use crate::cli::Terminal;
use crate::cluster::{Action, ApplyOptions, PendingDeletions, Report};
use crate::diagnostic::display_path;
use crate::resource::Identity;
use crate::text::printable;

/// Remote sources and certificates change without a sign.
const RESYNC: Duration = Duration::from_secs(300);
/// Between rounds that fail, and between the repairs of an object that is fought over.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_secs(5))
    .with_max_delay(RESYNC)
    .without_max_times();
/// Lets whoever caused the drift finish.
const DRIFT_PAUSE: Duration = Duration::from_millis(300);

pub struct Watch<'a> {
    pub connection: &'a Connection,
    pub terminal: &'a Terminal,
    pub input: &'a Input,
    /// As it was when kfx started.
    pub config: &'a Config,
    pub options: ApplyOptions,
    pub confirm: &'a dyn Fn(&PendingDeletions) -> Result<()>,
    pub format: Format,
}

impl Watch<'_> {
    /// Returns only if the first round cannot begin, or a report cannot be printed.
    pub fn keep_up(&self) -> Result<ExitCode> {
        let (rounds, mut fights) = (Rounds::new(self), Fights::default());
        let (mut last, mut pauses) = (Some(rounds.next()?), BACKOFF.build());
        loop {
            let report = last.as_ref().map(|last| &last.reconciled.report);
            if let Some(report) = report {
                self.print(report)?;
            }
            let is_done = report.is_some_and(|report| {
                report.succeeded && !report.summary.contains_key(&Action::Waiting)
            });
            if is_done {
                pauses = BACKOFF.build();
            }
            let pause = if is_done { RESYNC } else { pauses.next().unwrap_or(RESYNC) };

            let drifted =
                self.await_next_round(last.as_ref(), Instant::now() + pause, &rounds, &fights)?;
            self.terminal.forget_warnings();
            last = rounds.next().map_err(|error| self.terminal.print_error(error)).ok();
            if let Some(last) = &last {
                fights.record(&drifted, &last.reconciled.report);
            }
        }
    }

    fn print(&self, report: &Report) -> Result<()> {
        match self.format {
            Format::Text => outcomes::print(report, self.format, self.terminal).map(drop),
            Format::Json => self.terminal.print_data(&(serde_json::to_string(report)? + "\n")),
        }
    }

    /// Returns the objects that have drifted meanwhile.
    fn await_next_round(
        &self,
        last: Option<&Applied>,
        mut due: Instant,
        rounds: &Rounds<'_>,
        fights: &Fights,
    ) -> Result<Vec<Identity>> {
        let has_held_back = last.is_some_and(|last| last.has_held_back);
        let mut drifted = Vec::new();
        let cluster = &self.connection.cluster;
        self.connection.block_on(cluster.watch_drift(
            last.map(|last| &last.reconciled),
            |drifts| {
                for drift in drifts {
                    due = due.min(fights.when_to_repair(&drift, self.terminal));
                    drifted.push(drift.object);
                }
                let mut inputs = rounds.inputs();
                if let Some(file) = inputs.poll() {
                    self.announce_change(&display_path(&file));
                    return true;
                }
                Instant::now() >= due || (has_held_back && inputs.unsettled().is_none())
            },
        ))?;
        if let Some(object) = drifted.last() {
            self.announce_change(&object.to_string());
            sleep(DRIFT_PAUSE);
        }
        Ok(drifted)
    }

    fn announce_change(&self, what: &str) {
        self.terminal.note(format_args!("{} has changed", printable(what)));
    }
}
