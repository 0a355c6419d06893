//! Works out, by dry runs alone, how a live object becomes what a fresh install would make of it.
//!
//! Mostly an apply does that. Where an apply would leave something behind or be refused, a patch
//! goes first and makes the whole change in one write. `run` and `diff` both ask here, so they agree.

use super::probe::Probe;
use super::write::Writer;
use super::{defaults, exclusive_fields};
use crate::cluster::api::{ApiError, Collection, Reason};
use crate::cluster::desired::{Item, controllers};
use crate::cluster::live::current::Current;
use crate::cluster::live::fields::{self, FieldPath};
use crate::cluster::live::owners::{Owner, Owners};
use crate::cluster::live::{autoscaler, job, merge, service, service_account, stored, versions};
use crate::cluster::plan::PlannedAction;
use crate::cluster::well_known::is_crd;
use crate::resource::Node;

pub struct Update {
    /// What to apply.
    pub body: Node,
    /// What to patch the object to before that, if the apply is not enough.
    pub patch: Option<Node>,
    /// The object as it will be.
    pub after: Node,
    /// The fields that the patch removes because they clash with the config's.
    pub exclusive_fields: Vec<FieldPath>,
    /// A hand edit has taken one of kfx's fields, so it would stay when the config drops it.
    pub has_lost_fields: bool,
    /// No apply works until `managedFields` names the object's new version.
    pub needs_conversion: bool,
}

impl Update {
    /// For an object that no dry run can judge.
    pub fn unchecked(body: Node) -> Self {
        let (patch, after, exclusive_fields) = (None, body.clone(), Vec::new());
        Self {
            body,
            patch,
            after,
            exclusive_fields,
            has_lost_fields: false,
            needs_conversion: false,
        }
    }
}

impl Writer<'_> {
    pub async fn rehearse_update(
        self,
        item: &Item,
        planned: PlannedAction,
        to: &Collection,
        current: &Current,
    ) -> Result<Update, ApiError> {
        let Current { body: live, metadata } = current;
        let body = controllers::defer(item, live, metadata);
        check_transition(item, &body, live)?;
        // The server drops what the new type cannot have, and would refuse it on the next run.
        if service::changes_type(&item.identity, &body, live)
            && let Err(fault) = self.api.create(to, &service::yielding_to(&body, live), true).await
            && fault.reason == Reason::Validation
        {
            return Err(fault);
        }
        let applied = match self.apply(item, to, &body, true).await {
            Err(fault) if !may_be_leftovers(&fault) => return Err(fault),
            applied => applied,
        };
        let owners =
            Owners::new(item, metadata, applied.as_ref().map_or(metadata, |a| &a.metadata));
        let mut target = match &applied {
            Ok(applied) => merge::mend(&applied.body, &body, &owners),
            Err(_) => merge::apply(live, &body, &owners),
        };
        merge::unset_nulls(&mut target, &item.manifest, &body, &owners);
        correct_for_kind(item, &mut target, live, &body, &owners);

        let probe = Probe { api: self.api, collection: to, name: &item.identity.name, live };
        let crds = self.plan.crds_of(item);
        let mut outdated =
            defaults::outdated_by_schema(&crds, &item.version, &target, &body, &owners);
        let is_as_left = planned == PlannedAction::Verify
            && current.matches(&target)
            && stored::has_values(live, &body);
        if !is_as_left {
            outdated
                .extend(defaults::outdated(probe, &item.identity, &target, &body, &owners).await?);
        }
        let mut target = fields::without(&target, &outdated);
        // Only now, or the old policy would pass for a default.
        if service::is_service(&item.identity) {
            service::reset_family_policy(&mut target, &body, &owners);
        }

        let (after, exclusive_fields) = match &applied {
            Ok(applied) if applied.body == target => (target.clone(), Vec::new()),
            _ => self.rehearse_patch(probe, &target, &body, &owners).await?,
        };
        let is_apply_enough = applied.as_ref().is_ok_and(|applied| applied.matches(&after));
        Ok(Update {
            patch: (!is_apply_enough).then(|| fields::without(&target, &exclusive_fields)),
            has_lost_fields: has_lost_fields(item, &body, current),
            needs_conversion: applied.is_err_and(|fault| fault.reason == Reason::Conversion),
            body,
            after,
            exclusive_fields,
        })
    }

    /// What the server makes of `target`, and which fields had to go for that.
    async fn rehearse_patch(
        self,
        probe: Probe<'_>,
        target: &Node,
        body: &Node,
        owners: &Owners,
    ) -> Result<(Node, Vec<FieldPath>), ApiError> {
        let fault = match probe.patch_to(target).await {
            Ok(after) => return Ok((after, Vec::new())),
            Err(fault) if may_be_leftovers(&fault) => fault,
            Err(fault) => return Err(fault),
        };
        let resolution =
            exclusive_fields::resolve(probe, target, body, owners).await?.ok_or(fault)?;
        let foreign =
            resolution.exclusive_fields.iter().find(|path| owners.owner(path) == Owner::Other);
        match foreign.filter(|_| !self.options.force_conflicts) {
            None => Ok((resolution.after, resolution.exclusive_fields)),
            Some(path) => {
                let managers = Vec::from_iter(owners.managers_of(path).map(String::from));
                let names = managers.join("\" and \"");
                let fault = format!("conflict with \"{names}\": {path} clashes with the config");
                Err(ApiError::new(Reason::FieldManagerConflict(managers), fault)
                    .hint("make the config agree with it, or remove it with --force-conflicts"))
            }
        }
    }
}

/// Whether the refusal may be due to what the object has now, and not to what kfx sends.
fn may_be_leftovers(fault: &ApiError) -> bool {
    matches!(fault.reason, Reason::Validation | Reason::Denied | Reason::Conversion)
}

/// Where the server carries an old value over by a rule of that kind's own.
fn correct_for_kind(item: &Item, target: &mut Node, live: &Node, body: &Node, owners: &Owners) {
    match &item.identity {
        object if service::is_service(object) => {
            *target = service::without_stand_ins(target, live, body);
        }
        object if autoscaler::is_autoscaler(object) => {
            *target = fields::without(target, &autoscaler::outdated_annotations(body, owners));
        }
        object => service_account::align(object, target, body, owners),
    }
}

/// The changes that the server would ignore, or refuse without saying why.
fn check_transition(item: &Item, body: &Node, live: &Node) -> Result<(), ApiError> {
    match &item.identity {
        object if service::is_service(object) => service::check_headless(body, live),
        object if job::is_job(object) => job::check_completions(body, live),
        object if is_crd(object) => versions::check_stored_versions(&object.name, body, live),
        _ => Ok(()),
    }
}

fn has_lost_fields(item: &Item, body: &Node, current: &Current) -> bool {
    let owners = Owners::new(item, &current.metadata, &current.metadata);
    let mut edited = fields::leaves(&owners.by_hand).into_iter();
    edited.any(|path| path.get(body).is_some() && !path.is_in(&owners.own))
}
