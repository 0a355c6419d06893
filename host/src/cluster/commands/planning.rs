//! What the commands have in common before they write: finding the objects that they are about.

use std::collections::BTreeSet;

use anyhow::Result;
use tokio::time::Instant;

use crate::cluster::desired::{Desired, Wanted};
use crate::cluster::engine::write::Writer;
use crate::cluster::inventory::Entries;
use crate::cluster::plan::Plan;
use crate::cluster::plan::namespaces::Homes;
use crate::cluster::plan::removal::Loss;
use crate::cluster::session::Snapshot;
use crate::cluster::{Cluster, Options};
use crate::diagnostic::Diagnostic;
use crate::transform::Lookup;

/// Makes the list. It is called again if another run gets in between.
pub type Assemble<'a> = &'a dyn Fn(&dyn Lookup) -> Result<Wanted>;
/// Refuses a loss that the user has not agreed to.
pub type Confirm<'a> = &'a dyn Fn(&Loss) -> Result<()>;

impl Cluster {
    pub(super) fn writer<'a>(&'a self, options: &'a Options) -> Writer<'a> {
        Writer { api: &self.api, installation: &self.installation, options }
    }

    pub(super) fn desired(&self, wanted: Wanted, snapshot: &Snapshot) -> Result<Desired> {
        Desired::new(wanted, &self.default_namespace, &self.installation, &snapshot.discovery)
    }

    pub(super) async fn plan(
        &self,
        wanted: Wanted,
        snapshot: &Snapshot,
        options: &Options,
    ) -> Result<Plan> {
        let started = Instant::now();
        let desired = self.desired(wanted, snapshot)?;
        self.api.conceal(desired.redactor());
        let mut homes = Homes::new(self, &desired);
        let own = desired.items.iter().filter(|item| self.selection.has_share(item.share));
        let needed = own.clone().flat_map(|item| &item.needs).map(|need| &need.on);
        let needed = needed.filter(|object| desired.position(object).is_some());
        let objects =
            own.map(|item| &item.identity).chain(needed).chain(homes.identities()).collect();
        let mut survey = snapshot.survey.clone();
        survey.extend(&self.api, &snapshot.discovery, objects).await;
        homes.subtract(&survey);
        let plan = Plan::new(desired, homes, survey, snapshot, self, options)?;
        tracing::debug!("planned in {:.0?}", started.elapsed());
        Ok(plan)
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
