//! Runs transformers in the sandbox.

use anyhow::Result;

use crate::config::Step;
use crate::diagnostic::Diagnostic;
use crate::resource::{Identity, Node, Object};
use crate::source::Fetcher;

/// Answers a guest's `lookup`.
pub trait Lookup: Sync {
    fn get(&self, api_version: &str, identity: &Identity) -> Result<Live>;
}

pub enum Live {
    Found(Node),
    Absent,
    NoCluster,
}

pub struct NoCluster;

impl Lookup for NoCluster {
    fn get(&self, _: &str, _: &Identity) -> Result<Live> {
        Ok(Live::NoCluster)
    }
}

pub struct Transformed {
    pub objects: Vec<Object>,
    pub steps: Vec<StepOutcome>,
}

pub struct StepOutcome {
    pub name: String,
    pub added: Vec<Object>,
    /// Before and after.
    pub changed: Vec<(Object, Object)>,
    pub removed: Vec<Object>,
    pub reports: Vec<Report>,
}

pub struct Report {
    pub topic: String,
    pub data: Node,
}

pub struct Transformers;

impl Transformers {
    pub fn load(steps: &[Step], _: &Fetcher) -> Result<Self> {
        match steps.iter().find(|step| !step.is_built_in("ordering")) {
            Some(step) => Err(Diagnostic::new("there is no sandbox").at(step.module.origin).into()),
            None => Ok(Self),
        }
    }

    pub fn run(&self, objects: Vec<Object>, _: &dyn Lookup) -> Result<Transformed> {
        Ok(Transformed { objects, steps: Vec::new() })
    }
}
