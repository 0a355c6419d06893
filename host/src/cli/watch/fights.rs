//! Slows down the repair of an object that another writer keeps changing back.

use std::time::{Duration, Instant};

use backon::BackoffBuilder;
use humantime::format_duration;
use rustc_hash::{FxHashMap, FxHashSet};

use super::BACKOFF;
use crate::cli::Terminal;
use crate::cluster::{Action, Drift, Report};
use crate::diagnostic::Diagnostic;
use crate::resource::Identity;

/// An object gets this many rounds in a row without a pause.
const PROMPT_ROUNDS: usize = 3;
/// For an object whose changes turn out to need no repair, as when an autoscaler is busy.
const LONGEST_IDLE_PAUSE: Duration = Duration::from_secs(10);
/// A fight is over when the object is left alone for this long after its pause.
const PEACE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Fights(FxHashMap<Identity, Fight>);

struct Fight {
    /// The rounds that the object's drift has caused or come up in.
    rounds: usize,
    /// Those of them that wrote it.
    repairs: usize,
    last_round: Instant,
}

impl Fight {
    fn pause(&self) -> Duration {
        let after = |count: usize| {
            let pause = count.checked_sub(PROMPT_ROUNDS).and_then(|more| BACKOFF.build().nth(more));
            pause.unwrap_or_default()
        };
        after(self.repairs).max(after(self.rounds).min(LONGEST_IDLE_PAUSE))
    }

    fn is_over(&self) -> bool {
        self.last_round.elapsed() > self.pause() + PEACE
    }
}

impl Fights {
    /// Warns if the drift is a part of a fight.
    pub fn when_to_repair(&self, drift: &Drift, terminal: &Terminal) -> Instant {
        let Some(fight) = self.0.get(&drift.object).filter(|fight| !fight.is_over()) else {
            return Instant::now();
        };
        if fight.repairs >= PROMPT_ROUNDS {
            warning(drift, fight.pause()).warn(&terminal.warnings());
        }
        fight.last_round + fight.pause()
    }

    /// Takes in a round that began when `drifted` had been seen. It may have repaired others, too.
    pub fn record(&mut self, drifted: &[Identity], report: &Report) {
        self.0.retain(|_, fight| !fight.is_over());
        if drifted.is_empty() {
            return;
        }
        let drifted = FxHashSet::from_iter(drifted);
        for outcome in &report.objects {
            let (object, last_round) = (&outcome.object_ref.identity, Instant::now());
            let was_written = outcome.action.is_applied() && outcome.action != Action::Unchanged;
            if was_written || drifted.contains(object) {
                let (rounds, repairs) =
                    self.0.get(object).map_or((0, 0), |it| (it.rounds, it.repairs));
                let (rounds, repairs) = (rounds + 1, repairs + usize::from(was_written));
                self.0.insert(object.clone(), Fight { rounds, repairs, last_round });
            }
        }
    }
}

fn warning(drift: &Drift, pause: Duration) -> Diagnostic {
    let writer = match &drift.manager {
        Some(manager) => format!("the field manager `{manager}`"),
        None => "another writer".into(),
    };
    let verb = if drift.is_deleted { "deleting" } else { "changing" };
    let (object, pause) = (&drift.object, format_duration(pause));
    Diagnostic::new(format!("{writer} keeps {verb} {object}; pausing {pause} between repairs"))
        .hint(match drift.manager {
            Some(_) => "stop that writer, or drop the fields that it sets from the config",
            None => "removing leaves no name in `managedFields`; the server's audit log has it",
        })
}
