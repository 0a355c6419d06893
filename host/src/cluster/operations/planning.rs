//! What the commands have in common before they write: finding the objects that they are about.

use std::collections::BTreeSet;

use anyhow::Result;
use futures::future::join_all;
use rustc_hash::FxHashMap;
use tokio::time::Instant;

use crate::cluster::desired::{Desired, Wanted};
use crate::cluster::engine::write::Writer;
use crate::cluster::inventory::InventoryEntries;
use crate::cluster::live::metadata_cache::MetadataCache;
use crate::cluster::plan::cascade::Cascade;
use crate::cluster::plan::namespaces::ImplicitNamespaces;
use crate::cluster::plan::removal::{PendingDeletions, Removals};
use crate::cluster::plan::scale_down::ScaleDowns;
use crate::cluster::plan::{Plan, PlannedAction, recheck};
use crate::cluster::session::{Session, Snapshot};
use crate::cluster::{Cluster, Options};
use crate::diagnostic::Diagnostic;
use crate::resource::Node;
use crate::transform::Lookup;

/// Makes the list. It is called again if another run gets in between.
pub type Assemble<'a> = &'a dyn Fn(&dyn Lookup) -> Result<Wanted>;
/// Refuses a loss that the user has not agreed to.
pub type Confirm<'a> = &'a dyn Fn(&PendingDeletions) -> Result<()>;

impl Cluster {
    pub(super) fn writer<'a>(
        &'a self,
        plan: &'a Plan,
        snapshot: &'a Snapshot,
        options: &'a Options,
    ) -> Writer<'a> {
        Writer { api: &self.api, installation: &self.installation, options, plan, snapshot }
    }

    pub(super) fn cascade<'a>(
        &'a self,
        metadata_cache: &'a MetadataCache,
        snapshot: &'a Snapshot,
        options: &Options,
    ) -> Cascade<'a> {
        let Self { api, installation, .. } = self;
        Cascade { api, installation, snapshot, metadata_cache, delete_data: options.delete_data }
    }

    pub(super) fn desired(&self, session: &Session<'_>, assemble: Assemble<'_>) -> Result<Desired> {
        let wanted = assemble(session)?;
        let discovery = &session.snapshot()?.discovery;
        let mut desired =
            Desired::new(wanted, &self.default_namespace, &self.installation, discovery)?;
        desired.mark_generated(&session.looked_up());
        self.api.conceal(desired.redactor());
        Ok(desired)
    }

    pub(super) async fn plan(
        &self,
        desired: Desired,
        snapshot: &Snapshot,
        options: &Options,
    ) -> Result<Plan> {
        let started = Instant::now();
        let mut implicit_namespaces = ImplicitNamespaces::new(self, &desired);
        let own = desired.items.iter().filter(|item| self.selection.has_scope(item.apply_scope));
        let needed = own.clone().flat_map(|item| &item.needs).map(|need| &need.on);
        let needed = needed.filter(|object| desired.position(object).is_some());
        let objects = own
            .map(|item| &item.identity)
            .chain(needed)
            .chain(implicit_namespaces.identities())
            .collect();
        let mut metadata_cache = snapshot.metadata_cache.clone();
        metadata_cache.extend(&self.api, &snapshot.discovery, objects).await;
        implicit_namespaces.subtract(&metadata_cache);

        let mut plan = Plan::new(desired, implicit_namespaces, metadata_cache, snapshot, self)?;
        for place in recheck::intact(&self.api, &plan, &snapshot.store.inventory).await {
            plan.actions[place] = PlannedAction::Unchanged;
        }
        plan.old_definitions = self.old_definitions(&plan).await;
        let scale_downs = ScaleDowns::find(&self.api, &plan).await;
        plan.scale_downs =
            scale_downs.map_err(|fault| fault.during("read the StatefulSets' claims"))?;
        plan.removals = self.removals(&plan, snapshot, options).await?;
        tracing::debug!("planned in {:.0?}", started.elapsed());
        Ok(plan)
    }

    pub(super) async fn removals(
        &self,
        plan: &Plan,
        snapshot: &Snapshot,
        options: &Options,
    ) -> Result<Removals, Diagnostic> {
        if !options.prune {
            return Ok(Removals::default());
        }
        let unwanted = plan.unwanted(&snapshot.store.inventory, &self.selection);
        Removals::new(
            &unwanted,
            Some(&plan.desired),
            &self.cascade(&plan.metadata_cache, snapshot, options),
        )
        .await
    }

    async fn old_definitions(&self, plan: &Plan) -> FxHashMap<usize, Node> {
        let updated = plan.own().filter(|(_, item, planned)| {
            *planned == PlannedAction::Update && plan.changes_definition_of(item)
        });
        let places = BTreeSet::from_iter(
            updated.filter_map(|(_, item, _)| plan.desired.definition_of(item)),
        );
        let found = join_all(places.into_iter().map(async |place| {
            let crd = &plan.desired.items[place];
            Some((place, self.api.get(&crd.collection()?, &crd.identity.name).await.ok()??))
        }));
        found.await.into_iter().flatten().collect()
    }

    /// The selected entries. Without the list, only they can tell a mistyped application.
    pub(super) fn recorded<'a>(
        &self,
        snapshot: &'a Snapshot,
    ) -> Result<InventoryEntries<'a>, Diagnostic> {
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
