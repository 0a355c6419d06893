//! Compares `kfx check` with a real API server's strict dry run, on real objects that each have one
//! thing changed.
//!
//! The objects are Kubeflow's, and those of `samples.yaml` for the kinds and rules that Kubeflow
//! lacks. A mutant has a kind drawn at random, then one of its objects, a field and a mistake.

mod checker;
mod mutation;
mod server;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use anyhow::{Result, ensure};
use fastrand::Rng;
use serde_json::Value;

use self::checker::Checker;
use self::server::Server;
use crate::corpus;

/// A larger CRD costs the server seconds, and has no other rules.
const LARGEST_BYTES: usize = 20_000;

pub struct Comparison<'a> {
    pub kfx: &'a Path,
    pub seed: u64,
    pub mutants: usize,
}

#[derive(Default)]
pub struct Tally {
    /// By both.
    pub accepted: usize,
    pub caught: usize,
    /// Only the server refuses these.
    pub misses: Vec<Dispute>,
    /// Only kfx does.
    pub false_alarms: Vec<Dispute>,
}

pub struct Dispute {
    mutant: String,
    /// What the one that refuses it says.
    reason: String,
}

struct Mutant {
    object: Value,
    description: String,
}

impl Comparison<'_> {
    pub fn run(&self) -> Result<Tally> {
        let checker = Checker::new(self.kfx)?;
        let mut objects = checker.build(&corpus()?.join("kubeflow-v1.10/example"))?;
        objects.extend(checker.build_manifests(include_str!("samples.yaml"))?);
        objects.iter_mut().for_each(mutation::prepare);
        let server = Server::with_definitions(&objects)?;

        let mut by_kind: BTreeMap<String, Vec<&Value>> = BTreeMap::new();
        for object in objects.iter().filter(|object| object.to_string().len() < LARGEST_BYTES) {
            if server.refusal(&mutation::renamed(object, 0))?.is_none() {
                by_kind.entry(object["kind"].to_string()).or_default().push(object);
            }
        }
        ensure!(by_kind.len() > 40, "the server accepts only {} kinds", by_kind.len());
        let mutants = self.mutants(&Vec::from_iter(by_kind.into_values()));

        let mut tally = Tally::default();
        for (Mutant { object, description }, found) in
            mutants.iter().zip(checker.faults(&objects, &mutants)?)
        {
            let dispute = |reason| Dispute { mutant: description.clone(), reason };
            match (server.refusal(object)?, found.error) {
                (None, None) => tally.accepted += 1,
                (None, Some(error)) => tally.false_alarms.push(dispute(error)),
                (Some(refusal), None) if !found.is_mended => tally.misses.push(dispute(refusal)),
                (Some(_), _) => tally.caught += 1,
            }
        }
        Ok(tally)
    }

    fn mutants(&self, kinds: &[Vec<&Value>]) -> Vec<Mutant> {
        let mut random = Rng::with_seed(self.seed);
        let mutant = |number| {
            let kind = &kinds[random.usize(..kinds.len())];
            let original = kind[random.usize(..kind.len())];
            let mut object = mutation::renamed(original, number);
            let change = mutation::mutate(&mut object, &mut random);
            let description =
                format!("{} {}: {change}", original["kind"], original["metadata"]["name"]);
            Mutant { object, description }
        };
        (1..=self.mutants).map(mutant).collect()
    }
}

impl Tally {
    /// Of the mutants that the server refuses, in percent.
    pub fn share_caught(&self) -> f64 {
        100.0 * self.caught as f64 / (self.caught + self.misses.len()) as f64
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (label, disputes) in [("missed", &self.misses), ("FALSE ALARM", &self.false_alarms)] {
            disputes.iter().try_for_each(|it| {
                writeln!(f, "{label}: {:.200}\n  {:.400}", it.mutant, it.reason)
            })?;
        }
        let (refused, alarms) = (self.caught + self.misses.len(), self.false_alarms.len());
        writeln!(
            f,
            "The server refuses {refused}, and kfx catches {} ({:.1}%).",
            self.caught,
            self.share_caught()
        )?;
        write!(
            f,
            "The server accepts {}, and kfx refuses {alarms} of them.",
            self.accepted + alarms
        )
    }
}
