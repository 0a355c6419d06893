//! `delete`: removes what the inventory lists. It can do without the config's sources.
//!
//! The inventory goes on listing what was kept, so that `--delete-data` can still find it. The
//! installation's own Namespace takes the inventory and the Lease along, so it goes last.

use anyhow::Result;
use rustc_hash::FxHashMap;
use tokio::time::Instant;

use super::planning::{Assemble, Confirm};
use crate::cluster::engine::deleter::{self, delete_all};
use crate::cluster::lease::LeaseAction;
use crate::cluster::plan::permissions::RequiredPermissions;
use crate::cluster::plan::removal::{Deletion, Removals};
use crate::cluster::report::{Action, ObjectRef, Outcome, Report};
use crate::cluster::session::{Purpose, Session, Snapshot};
use crate::cluster::well_known::namespace;
use crate::cluster::{Cluster, Options, Wait};
use crate::diagnostic::Diagnostic;
use crate::resource::{Identity, Scope};

struct Deleted {
    outcomes: Vec<Outcome>,
    is_all_gone: bool,
}

impl Cluster {
    /// `assemble` makes the whole config, and is asked only which application an object is in now.
    pub fn delete(
        &self,
        options: &Options,
        assemble: Assemble<'_>,
        confirm: Confirm<'_>,
    ) -> Result<Report> {
        loop {
            if let Some(outcomes) = self.try_delete(options, assemble, confirm)? {
                return Ok(Report::new(&self.installation, outcomes));
            }
        }
    }

    /// Returns `None` if another run got in between.
    fn try_delete(
        &self,
        options: &Options,
        assemble: Assemble<'_>,
        confirm: Confirm<'_>,
    ) -> Result<Option<Vec<Outcome>>> {
        let session = self.session(Purpose::Write(options.timeout));
        let snapshot = session.snapshot()?;
        let inventory = &snapshot.store.inventory;
        if inventory.is_empty() && !snapshot.free_lease.exists() && snapshot.refusal.is_none() {
            return Ok(Some(Vec::new()));
        }
        let mut unwanted = self.recorded(snapshot)?;
        let moved = self.in_other_applications(&session, assemble);
        unwanted.retain(|object, _| !moved.contains_key(object));
        let cascade = self.cascade(&snapshot.metadata_cache, snapshot, options);
        let mut removals = self.block_on(Removals::new(&unwanted, None, &cascade))?;
        let mut needs = RequiredPermissions::bookkeeping(&self.installation);
        needs.add_removals(&removals, &snapshot.metadata_cache, &snapshot.discovery, options);
        self.block_on(needs.check(&self.api, async { Vec::new() }))?;
        snapshot.check_access()?;
        confirm(&removals.pending(snapshot, &self.selection, Vec::new()))?;

        let own_namespace = namespace(&self.installation.namespace);
        let own_namespace =
            removals.deletions.extract_if(.., |d| d.object_ref.identity == own_namespace).next();
        let work = self.remove(&removals, own_namespace.as_ref(), &moved, snapshot, options);
        // The namespaced share's user may not delete the Lease.
        let ending = |deleted: &Deleted| match self.selection.scope {
            None | Some(Scope::Cluster) if deleted.is_all_gone => LeaseAction::Delete,
            _ => LeaseAction::Release,
        };
        let Some(Deleted { mut outcomes, is_all_gone }) =
            self.block_on(self.with_lease(snapshot, work, ending))?
        else {
            return Ok(None);
        };
        if let Some(own_namespace) =
            own_namespace.filter(|_| is_all_gone && options.wait == Wait::All)
        {
            outcomes
                .retain(|outcome| outcome.object_ref.identity != own_namespace.object_ref.identity);
            let deadline = Instant::now() + options.timeout;
            outcomes.extend(self.block_on(delete_all(
                &self.api,
                &[own_namespace],
                Wait::All,
                deadline,
            )));
        }
        Ok(Some(outcomes))
    }

    /// What the config has outside `--application`. The inventory may not have heard of a move yet.
    fn in_other_applications(
        &self,
        session: &Session<'_>,
        assemble: Assemble<'_>,
    ) -> FxHashMap<Identity, ObjectRef> {
        if self.selection.applications.is_empty() {
            return FxHashMap::default();
        }
        let items = self.desired(session, assemble).map(|desired| desired.items).unwrap_or_else(|_| {
            Diagnostic::new("the config does not build, so each object is taken to be in the application of its last run").warn();
            Vec::new()
        });
        let others = items.iter().filter(|item| {
            !self.selection.has(item.apply_scope, item.application.as_deref())
                && self.selection.has_scope(item.apply_scope)
        });
        others.map(|item| (item.identity.clone(), item.object_ref())).collect()
    }

    async fn remove(
        &self,
        removals: &Removals,
        own_namespace: Option<&Deletion>,
        moved: &FxHashMap<Identity, ObjectRef>,
        snapshot: &Snapshot,
        options: &Options,
    ) -> Result<Deleted> {
        let deadline = Instant::now() + options.timeout;
        let mut outcomes = delete_all(&self.api, &removals.deletions, options.wait, deadline).await;
        outcomes.extend(removals.kept.iter().cloned());
        if let Some(own_namespace) =
            own_namespace.filter(|_| !outcomes.iter().any(Outcome::is_failure))
        {
            let sent = deleter::send(&self.api, own_namespace).await;
            sent.map_err(|fault| {
                fault.during(format_args!("delete {}", own_namespace.object_ref.identity))
            })?;
            outcomes.push(Outcome::new(own_namespace.object_ref.clone(), Action::Deleted, None));
        }
        let mut store = snapshot.store.clone();
        let mut inventory = store.inventory.clone();
        removals.record(&outcomes, &mut inventory, &self.selection);
        moved.values().for_each(|object| inventory.reassign(object, &self.selection));
        store.save(&self.api, &inventory, self.selection.scope).await?;
        Ok(Deleted { outcomes, is_all_gone: inventory.is_empty() })
    }
}
