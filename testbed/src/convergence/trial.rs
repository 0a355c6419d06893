//! Plays one script.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::Failure;
use super::checks::Finding;
use super::cluster::Cluster;
use super::config::Config;
use super::hand::Edits;
use super::object::Id;
use super::routes::Route;
use super::script::{Script, Step};
use super::site::Site;
use super::snapshot::{Scope, Snapshot};

pub struct Trial<'a> {
    pub site: Site<'a>,
    scope: Scope,
    pub config: Config,
    /// The last config that kubectl would have installed.
    pub valid: Config,
    /// Each object's entry when kfx last applied it.
    pub applied: Config,
    /// The applications under which the inventory may list each object.
    pub applications: BTreeMap<Id, BTreeSet<String>>,
    pub edits: Edits,
    /// The config of each revision that a whole run has succeeded with.
    pub revisions: BTreeMap<u64, Config>,
    /// The revision that the last saved plan has become.
    pub planned_revision: Option<u64>,
    /// After how many writes the next command is killed.
    pub kill: Option<usize>,
}

/// Stops at the first step after which something is wrong.
pub fn play(cluster: &Cluster, job: usize, script: &Script) -> Option<Failure> {
    let mut taken = Vec::new();
    let outcome = Trial::new(cluster, job, script).and_then(|mut trial| {
        let mut steps = script.0.iter().inspect(|&step| taken.push(step.clone()));
        let outcome = steps.try_for_each(|step| trial.take(step));
        outcome.and(trial.scope.clear(&trial.site))
    });
    Some(Failure { finding: Finding::from_error(outcome.err()?), script: Script(taken) })
}

impl<'a> Trial<'a> {
    fn new(cluster: &'a Cluster, job: usize, script: &Script) -> Result<Self> {
        let (site, scope) = (Site::new(cluster, job)?, Scope::of(script));
        scope.create_namespaces(&site)?;
        Ok(Self {
            site,
            scope,
            config: Config::new(),
            valid: Config::default(),
            applied: Config::default(),
            applications: BTreeMap::new(),
            edits: Edits::default(),
            revisions: BTreeMap::new(),
            planned_revision: None,
            kill: None,
        })
    }

    fn take(&mut self, step: &Step) -> Result<()> {
        match step {
            Step::Config(template, change) => self.config.change(template, change),
            Step::Cluster(template, interference) => {
                if let Some(entry) = self.config.get(template.handle) {
                    self.edits.make(&self.site, &entry.wanted(&self.site.names), interference)?;
                }
            }
            Step::Run(flags) => self.run(Route::Config, flags.clone())?,
            Step::Plan(flags) => self.run(Route::Plan, flags.clone())?,
            Step::Rollback(flags) => self.roll_back(flags.clone())?,
            Step::Kill(writes) => self.kill = Some(*writes),
            Step::Delete(flags) => self.delete(flags)?,
        }
        Ok(())
    }

    pub fn settled(&self) -> Result<Snapshot> {
        self.scope.settled(&self.site, &self.config)
    }
}
