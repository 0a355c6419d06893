//! `delete`: removes what the inventory lists. It needs none of the config's sources.
//!
//! The inventory goes on listing what was kept, so that `--delete-data` can still find it.

use std::collections::BTreeSet;

use anyhow::Result;
use tokio::time::Instant;

use super::apply::Confirm;
use crate::cluster::engine::teardown::tear_down;
use crate::cluster::inventory::Entries;
use crate::cluster::lease::Ending;
use crate::cluster::plan::permissions::Needs;
use crate::cluster::plan::removal::{Deletion, Removals};
use crate::cluster::report::{Action, Outcome, Report};
use crate::cluster::session::{Purpose, Snapshot};
use crate::cluster::well_known::namespace;
use crate::cluster::{Cluster, Options, Wait};
use crate::diagnostic::Diagnostic;
use crate::resource::Scope;

struct Deleted {
    outcomes: Vec<Outcome>,
    is_all_gone: bool,
}

impl Cluster {
    pub fn delete(&self, options: &Options, confirm: Confirm<'_>) -> Result<Report> {
        loop {
            let session = self.session(Purpose::Write(options.timeout));
            let snapshot = session.snapshot()?;
            let inventory = &snapshot.store.inventory;
            if inventory.is_empty() && !snapshot.vacancy.exists() && snapshot.refusal.is_none() {
                return Ok(Report::new(&self.installation, Vec::new()));
            }
            let unwanted = self.recorded(snapshot)?;
            let mut removals = Removals::new(
                unwanted,
                None,
                &snapshot.survey,
                snapshot,
                &self.installation,
                options.delete_data,
            );
            let mut needs = Needs::bookkeeping(&self.installation);
            needs.add_removals(&removals, &snapshot.survey, &snapshot.discovery);
            self.block_on(needs.check(&self.api, async { Vec::new() }))?;
            snapshot.refusal.clone().map_or(Ok(()), Err)?;
            confirm(&removals.loss(inventory, &self.selection))?;

            // It would take the inventory and the Lease along, so it goes last.
            let home = namespace(&self.installation.namespace);
            let home: Vec<_> =
                removals.deletions.extract_if(.., |d| d.subject.identity == home).collect();
            let work = self.remove(&removals, &home, snapshot, options);
            let finish = |deleted: &Deleted| match deleted.is_all_gone
                && self.selection.scope != Some(Scope::Namespaced)
            {
                true => Ending::Delete,
                false => Ending::Release,
            };
            if let Some(mut deleted) = self.block_on(self.exclusively(snapshot, work, finish))? {
                if options.wait == Wait::All && deleted.is_all_gone {
                    let deadline = Instant::now() + options.timeout;
                    deleted.outcomes.retain(|outcome| {
                        home.iter().all(|home| home.subject.identity != outcome.subject.identity)
                    });
                    deleted.outcomes.extend(self.block_on(tear_down(
                        &self.api,
                        &home,
                        Wait::All,
                        deadline,
                    )));
                }
                return Ok(Report::new(&self.installation, deleted.outcomes));
            }
        }
    }

    async fn remove(
        &self,
        removals: &Removals,
        home: &[Deletion],
        snapshot: &Snapshot,
        options: &Options,
    ) -> Result<Deleted> {
        let deadline = Instant::now() + options.timeout;
        let mut outcomes = tear_down(&self.api, &removals.deletions, options.wait, deadline).await;
        outcomes.extend(removals.spared.iter().cloned());
        if !outcomes.iter().any(Outcome::is_failure) {
            for Deletion { subject, from, live, propagation, .. } in home {
                let deletion = self.api.delete(
                    from,
                    &subject.identity.name,
                    live.uid.as_deref(),
                    *propagation,
                );
                deletion
                    .await
                    .map_err(|fault| fault.during(format_args!("delete {}", subject.identity)))?;
                outcomes.push(Outcome::new(subject.clone(), Action::Deleted, None));
            }
        }
        let mut store = snapshot.store.clone();
        let mut inventory = store.inventory.clone();
        removals.record(&outcomes, &mut inventory, &self.selection);
        self.save(&mut store, &inventory).await?;
        Ok(Deleted { outcomes, is_all_gone: inventory.is_empty() })
    }

    /// The selected entries. Without the list, only they can tell a mistyped application.
    pub(super) fn recorded<'a>(&self, snapshot: &'a Snapshot) -> Result<Entries<'a>, Diagnostic> {
        let inventory = &snapshot.store.inventory;
        let known = inventory.entries().filter_map(|(.., entry)| entry.application.as_deref());
        let known: BTreeSet<_> = known.collect();
        match self.selection.applications.iter().find(|name| !known.contains(name.as_str())) {
            Some(name) if snapshot.refusal.is_none() => {
                Err(Diagnostic::new(format!("{} has no application `{name}`", self.installation))
                    .suggest(name, known))
            }
            _ => Ok(inventory.selected(&self.selection)),
        }
    }
}
