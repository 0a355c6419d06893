//! `rollback`: applies an earlier revision, as a run applies a config, under all the same guards.
//!
//! An object that holds data cannot be recreated. If the server refuses to take one back, it is
//! left as it is and named, and the rest goes back without it.

use std::sync::Arc;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::Detail;
use super::recording::digests;
use crate::cluster::history::{Digests, History, Revision};
use crate::cluster::inventory::Inventory;
use crate::cluster::plan::Plan;
use crate::cluster::report::{Action, Outcome, Problem, Report};
use crate::cluster::saved_plan::SavedPlan;
use crate::cluster::snapshot::Access;
use crate::cluster::well_known::{holds_data, is_namespace};
use crate::cluster::{ApplyOptions, Cluster};
use crate::diagnostic::Diagnostic;
use crate::resource::Identity;
use crate::text::counted;

#[derive(Clone, Copy)]
pub enum RollbackTarget {
    Revision(u32),
    /// The last good revision before the current one.
    Previous,
    /// The same, but only while this revision, which has failed, is the current one.
    Before(u32),
}

/// What `rollback` is going to do. Nothing has been written yet.
pub struct Rollback {
    pub revision: Revision,
    pub plan: Plan,
    /// By the server's dry run.
    pub preview: Report,
    irreversible: Vec<Outcome>,
}

impl Cluster {
    pub(crate) async fn plan_rollback(
        &self,
        target: RollbackTarget,
        options: ApplyOptions,
    ) -> Result<Rollback> {
        self.cancellation.run(self.prepare_rollback(target, options)).await
    }

    async fn prepare_rollback(
        &self,
        target: RollbackTarget,
        options: ApplyOptions,
    ) -> Result<Rollback> {
        let snapshot = self.snapshot(Access::Write(options.timeout)).await?;
        snapshot.check_access()?;
        let history =
            snapshot.history.as_ref().map_err(|fault| fault.clone().during("read the history"))?;
        if snapshot.store.inventory.is_empty() {
            return Err(self.not_installed().into());
        }
        let inventory = &snapshot.store.inventory;
        let revision = self.choose(target, history, inventory).await?.clone();
        let mut saved = self.load(history, &revision).await?;
        if let Some(latest) =
            history.latest().filter(|it| it.is_outdated(inventory, &self.selection))
        {
            saved.leave_out_unrecorded(inventory, &self.load(history, latest).await?);
        }
        if !saved.left_out.is_empty() {
            let count = counted(saved.left_out.len(), "object");
            Diagnostic::new(format!(
                "revision {} has no record of {count}, which will stay as they are",
                revision.number
            ))
            .hint("they were applied by runs that kept no history")
            .warn(&self.api.warnings);
        }
        // The objects of the other scope stay in the list, for what depends on them.
        saved.retain(|it| self.selection.has_application(it.object_ref.application.as_deref()));

        let built = self.restore(&saved, Arc::clone(&snapshot)).await?;
        let mut plan = self.unchecked_plan(built, options.clone(), Some(revision.number)).await?;
        let mut preview = plan.dry_run(Detail::Diffs).await;
        let irreversible = irreversible(&plan, &preview);
        if !irreversible.is_empty() {
            saved.retain(|it| !irreversible.contains_key(&it.object_ref.identity));
            plan = self
                .unchecked_plan(
                    self.restore(&saved, snapshot).await?,
                    options,
                    Some(revision.number),
                )
                .await?;
            let outcomes = preview.objects.into_iter();
            let outcomes =
                outcomes.map(|it| irreversible.get(&it.object_ref.identity).cloned().unwrap_or(it));
            preview = Report {
                dry_run: true,
                hooks: preview.hooks,
                ..Report::new(&self.installation, outcomes.collect())
            };
        }
        self.warn_of_lost_data(&preview);
        let mut irreversible = Vec::from_iter(irreversible.into_values());
        irreversible.sort_by(|a, b| a.object_ref.identity.cmp(&b.object_ref.identity));
        Ok(Rollback { revision, plan: plan.checked().await?, preview, irreversible })
    }

    async fn load(&self, history: &History, revision: &Revision) -> Result<SavedPlan> {
        history.load(&self.api, &self.installation, revision.number).await
    }

    async fn choose<'a>(
        &'a self,
        target: RollbackTarget,
        history: &'a History,
        inventory: &Inventory,
    ) -> Result<&'a Revision> {
        let found = match (target, history.latest_in(self.selection.scope)) {
            (RollbackTarget::Revision(number), _) => history.get(number),
            // Going back from a rollback that was cut short would undo it.
            (
                RollbackTarget::Previous,
                Some(unfinished @ Revision { succeeded: false, rollback_to: Some(_), .. }),
            ) if self.selection.overlaps(&unfinished.selection) => {
                let first = unfinished.rollback_to.and_then(|number| history.get(number));
                first.filter(|_| unfinished.selection.covers(&self.selection)).or(Some(unfinished))
            }
            (RollbackTarget::Before(failed), latest)
                if latest.is_none_or(|it| it.number != failed || it.succeeded) =>
            {
                return Err(Diagnostic::new(
                    "not rolling back, since the current revision is not one that this run made",
                )
                .into());
            }
            _ => self.previous(history, inventory).await?,
        };
        found.ok_or_else(|| {
            let lack = match target {
                RollbackTarget::Revision(number) => format!("revision {number}"),
                _ => "earlier revision that succeeded and that differs, so nothing was rolled back"
                    .to_owned(),
            };
            Diagnostic::new(format!("{} has no {lack}", self.installation))
                .hint("`kfx history` lists the revisions that it has")
                .into()
        })
    }

    /// The last good revision, unless the installation is at it. Then the last that differs from it.
    async fn previous<'a>(
        &'a self,
        history: &'a History,
        inventory: &Inventory,
    ) -> Result<Option<&'a Revision>> {
        let mut good = history.good_for(&self.selection);
        let Some(last) = good.next() else { return Ok(None) };
        if history.latest() != Some(last) || last.is_outdated(inventory, &self.selection) {
            return Ok(Some(last));
        }
        let current = self.selected_digests(history, last).await?;
        for earlier in good {
            if self.selected_digests(history, earlier).await? != current {
                return Ok(Some(earlier));
            }
        }
        Ok(None)
    }

    async fn selected_digests(&self, history: &History, revision: &Revision) -> Result<Digests> {
        let mut selected = revision.digests.clone();
        if !self.selection.applications.is_empty() {
            let mut saved = self.load(history, revision).await?;
            saved.retain(|it| self.selection.has_application(it.object_ref.application.as_deref()));
            selected = digests(&saved.objects);
        }
        selected.retain(|&scope, _| self.selection.has_scope(scope));
        Ok(selected)
    }

    fn warn_of_lost_data(&self, preview: &Report) {
        let created = preview.objects.iter().filter(|outcome| outcome.action == Action::Created);
        for object in created.map(|outcome| &outcome.object_ref.identity) {
            if holds_data(object, None) {
                let held = if is_namespace(object) {
                    "what others had put into it"
                } else {
                    "the data that it held"
                };
                Diagnostic::new(format!("{object} comes back without {held}"))
                    .warn(&self.api.warnings);
            }
        }
    }
}

impl Rollback {
    pub async fn apply(self) -> Result<Report> {
        let report = self.plan.reconcile().await?.report;
        let outcomes = report.objects.into_iter().chain(self.irreversible).collect();
        Ok(Report {
            revision: report.revision,
            hooks: report.hooks,
            ..Report::new(&report.installation, outcomes)
        })
    }
}

/// What holds data and is refused, and the resources that only such a CRD would serve.
fn irreversible(plan: &Plan, preview: &Report) -> FxHashMap<Identity, Outcome> {
    let cannot = |outcome: &Outcome, why: &str| {
        let problem = Problem::new(format!("cannot be rolled back, and stays as it is: {why}"));
        Outcome::new(outcome.object_ref.clone(), Action::Failed, Some(problem))
    };
    let mut found = FxHashMap::default();
    for outcome in &preview.objects {
        let (object, problem) = (&outcome.object_ref.identity, outcome.problem.as_ref());
        let live = plan.metadata_cache.metadata(object);
        if let Some(problem) =
            problem.filter(|it| it.is_final && live.is_some() && holds_data(object, live))
        {
            found.insert(object.clone(), cannot(outcome, &problem.message));
        }
    }
    for outcome in &preview.objects {
        let Some(place) = plan.desired.position(&outcome.object_ref.identity) else { continue };
        let item = &plan.desired.items[place];
        let Some(crd) = plan.desired.crd_of(item).map(|place| &plan.desired.items[place].identity)
        else {
            continue;
        };
        let is_served = plan
            .snapshot
            .discovery
            .at_version(&item.group, &item.version, &item.identity.kind)
            .is_some();
        if found.contains_key(crd) && !is_served {
            let why = format!("{crd} no longer serves {}", item.version);
            found.insert(item.identity.clone(), cannot(outcome, &why));
        }
    }
    found
}
