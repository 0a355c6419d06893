//! `delete`: removes what the inventory lists. It needs none of the config's sources.
//!
//! The inventory goes on listing what was kept, so that `--delete-data` can still find it. The
//! installation's own Namespace takes the inventory and the Lease along, so it goes last.

use anyhow::Result;
use tokio::time::Instant;

use super::planning::Confirm;
use crate::cluster::engine::teardown::{self, tear_down};
use crate::cluster::lease::Ending;
use crate::cluster::plan::permissions::Needs;
use crate::cluster::plan::removal::{Deletion, Removals};
use crate::cluster::report::{Action, Outcome, Report};
use crate::cluster::session::{Purpose, Snapshot};
use crate::cluster::well_known::namespace;
use crate::cluster::{Cluster, Options, Wait};
use crate::resource::Scope;

struct Deleted {
    outcomes: Vec<Outcome>,
    is_all_gone: bool,
}

impl Cluster {
    pub fn delete(&self, options: &Options, confirm: Confirm<'_>) -> Result<Report> {
        loop {
            if let Some(outcomes) = self.try_delete(options, confirm)? {
                return Ok(Report::new(&self.installation, outcomes));
            }
        }
    }

    /// Returns `None` if another run got in between.
    fn try_delete(&self, options: &Options, confirm: Confirm<'_>) -> Result<Option<Vec<Outcome>>> {
        let session = self.session(Purpose::Write(options.timeout));
        let snapshot = session.snapshot()?;
        let inventory = &snapshot.store.inventory;
        if inventory.is_empty() && !snapshot.vacancy.exists() && snapshot.refusal.is_none() {
            return Ok(Some(Vec::new()));
        }
        let unwanted = self.recorded(snapshot)?;
        let mut removals =
            Removals::new(unwanted, None, &snapshot.survey, snapshot, &self.installation, options);
        let mut needs = Needs::bookkeeping(&self.installation);
        needs.add_removals(&removals, &snapshot.survey, &snapshot.discovery);
        self.block_on(needs.check(&self.api, async { Vec::new() }))?;
        snapshot.check_access()?;
        confirm(&removals.loss(snapshot, &self.selection))?;

        let home = namespace(&self.installation.namespace);
        let home = removals.deletions.extract_if(.., |d| d.subject.identity == home).next();
        let work = self.remove(&removals, home.as_ref(), snapshot, options);
        // The namespaced share's user may not delete the Lease.
        let ending = |deleted: &Deleted| match self.selection.scope {
            None | Some(Scope::Cluster) if deleted.is_all_gone => Ending::Delete,
            _ => Ending::Release,
        };
        let Some(Deleted { mut outcomes, is_all_gone }) =
            self.block_on(self.exclusively(snapshot, work, ending))?
        else {
            return Ok(None);
        };
        if let Some(home) = home.filter(|_| is_all_gone && options.wait == Wait::All) {
            outcomes.retain(|outcome| outcome.subject.identity != home.subject.identity);
            let deadline = Instant::now() + options.timeout;
            outcomes.extend(self.block_on(tear_down(&self.api, &[home], Wait::All, deadline)));
        }
        Ok(Some(outcomes))
    }

    async fn remove(
        &self,
        removals: &Removals,
        home: Option<&Deletion>,
        snapshot: &Snapshot,
        options: &Options,
    ) -> Result<Deleted> {
        let deadline = Instant::now() + options.timeout;
        let mut outcomes = tear_down(&self.api, &removals.deletions, options.wait, deadline).await;
        outcomes.extend(removals.spared.iter().cloned());
        if let Some(home) = home.filter(|_| !outcomes.iter().any(Outcome::is_failure)) {
            let sent = teardown::send(&self.api, home).await;
            sent.map_err(|fault| fault.during(format_args!("delete {}", home.subject.identity)))?;
            outcomes.push(Outcome::new(home.subject.clone(), Action::Deleted, None));
        }
        let mut store = snapshot.store.clone();
        let mut inventory = store.inventory.clone();
        removals.record(&outcomes, &mut inventory, &self.selection);
        store.save(&self.api, &inventory, self.selection.scope).await?;
        Ok(Deleted { outcomes, is_all_gone: inventory.is_empty() })
    }
}
