//! A property test of `run`, `diff`, `plan`, `rollback` and `delete`, on a real API server with the
//! real controllers.
//!
//! A seed gives a [`Script`] of config changes, hand edits and commands. A trial plays it in
//! namespaces and an API group of its own, and applies the `checks` around each command. What an
//! object should be is never asked of kfx: it is what `kubectl apply` would create in an empty
//! namespace. A script that fails is shrunk to the steps that matter.
//!
//! To try another field or kind, add it to the `catalogue`. A new kind of step needs a variant of
//! `Step`, an arm in `Trial::take`, and a place in the generator.

mod api;
mod catalogue;
mod checks;
mod cluster;
mod commands;
mod config;
mod fields;
mod fresh;
mod generator;
mod hand;
mod hints;
mod object;
mod operator;
mod path;
mod report;
mod routes;
mod script;
mod shrink;
mod site;
mod snapshot;
mod trial;

use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, mpsc};
use std::{fmt, thread};

use anyhow::{Result, ensure};

use checks::Finding;
use cluster::Cluster;
pub use script::Script;

/// Which seeds to try, and on what.
pub struct Search<'a> {
    pub kfx: &'a Path,
    pub seeds: Range<u64>,
    /// How many trials run side by side.
    pub jobs: usize,
    /// How many failures to shrink. Each takes as long as about ten seeds.
    pub shrink: usize,
}

/// A script, and what is wrong after its last step.
pub struct Failure {
    script: Script,
    finding: Finding,
}

impl Search<'_> {
    /// Tells `observe` how each seed ends, as it does.
    pub fn run(&self, mut observe: impl FnMut(u64, Option<Failure>)) -> Result<()> {
        ensure!((1..=site::MAX_JOBS).contains(&self.jobs), "jobs must be 1 to {}", site::MAX_JOBS);
        let cluster = Cluster::start(self.kfx)?;
        let (seeds, failures) = (Mutex::new(self.seeds.clone()), AtomicUsize::new(0));
        let next_seed = || seeds.lock().ok()?.next();
        let try_seed = |seed, job| {
            let play = |script: &Script| trial::play(&cluster, job, script);
            let failure = play(&generator::script(seed))?;
            let is_shrunk = failures.fetch_add(1, Ordering::Relaxed) < self.shrink;
            Some(if is_shrunk { shrink::shrink(failure, play) } else { failure })
        };
        thread::scope(|scope| {
            let (sender, endings) = mpsc::channel();
            for job in 0..self.jobs {
                let sender = sender.clone();
                scope.spawn(move || {
                    while let Some(seed) = next_seed()
                        && sender.send((seed, try_seed(seed, job))).is_ok()
                    {}
                });
            }
            drop(sender);
            endings.iter().for_each(|(seed, failure)| observe(seed, failure));
        });
        Ok(())
    }
}

/// Plays each script once, and shrinks none.
pub fn replay(kfx: &Path, scripts: &[Script]) -> Result<Vec<Option<Failure>>> {
    let cluster = Cluster::start(kfx)?;
    Ok(scripts.iter().map(|script| trial::play(&cluster, 0, script)).collect())
}

/// The script with the finding as a comment, so that all of it can be replayed.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.script)?;
        self.finding.to_string().lines().try_for_each(|line| writeln!(f, "# {line}"))
    }
}
