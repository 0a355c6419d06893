//! Deletes and creates an object that cannot be updated.
//!
//! Nothing is deleted until the server has passed its replacement. What no check foresees, such as
//! a quota, is met by putting the old object back.

use backon::Retryable;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ManagedFieldsEntry;

use super::deleter;
use super::write::{Writer, Written};
use crate::cluster::api::{ApiError, BACKOFF, Collection, MANAGER, Metadata, Reason};
use crate::cluster::desired::body::SERVER_FIELDS;
use crate::cluster::desired::{Item, controllers};
use crate::cluster::live::current::{self, Current};
use crate::cluster::live::fields::FieldPath;
use crate::cluster::live::fingerprint::Fingerprint;
use crate::cluster::live::managers::{entries, field_set, is_own, own_entry, removal_patch};
use crate::cluster::live::{service, stored};
use crate::cluster::plan::cascade::{Candidates, Cascade, Decision, Keep};
use crate::cluster::plan::removal::Deletion;
use crate::cluster::report::Action;
use crate::cluster::well_known::holds_data;
use crate::resource::{Identity, Node};

/// The keys of a StatefulSet's or a claim's `spec` that can be changed.
const MUTABLE: [&str; 8] = [
    "minReadySeconds",
    "ordinals",
    "persistentVolumeClaimRetentionPolicy",
    "replicas",
    "revisionHistoryLimit",
    "template",
    "updateStrategy",
    "volumeAttributesClassName",
];

const QUOTA_RETRIES: usize = 6;

pub struct Replacement {
    pub body: Node,
    deletion: Deletion,
}

impl Writer<'_> {
    /// Fails with `refusal`, the server's answer to the update, unless recreating helps and is allowed.
    pub async fn recreate(
        self,
        item: &Item,
        to: &Collection,
        current: &Current,
        refusal: ApiError,
    ) -> Result<Written, ApiError> {
        let Replacement { body, deletion } = self.replacement(item, to, current, refusal).await?;
        if service::is_service(&item.identity) {
            self.check_allocations(to, &body, &current.body).await?;
        }
        deleter::delete_now(self.api, &deletion).await?;
        let create = || self.create(item, to, &body, Action::Recreated);
        // A quota counts the old object until its controller has seen it go.
        let retried = create.retry(BACKOFF.with_max_times(QUOTA_RETRIES));
        match retried.when(|fault| fault.exceeded_quota().is_some()).await {
            Err(fault) if !fault.may_heal() => {
                Err(self.restore(&item.identity, to, &current.body, fault).await)
            }
            created => Ok(self.disown_replicas(item, to, created?).await),
        }
    }

    /// kfx has sent a count that is not the config's, and its next apply would reset that.
    async fn disown_replicas(self, item: &Item, to: &Collection, written: Written) -> Written {
        let is_own_count =
            |entry: &ManagedFieldsEntry| is_own(entry) && controllers::has_replicas(entry);
        let place = entries(&written.live).position(is_own_count);
        let is_borrowed = item.body.find(&["spec", "replicas"]).is_none() && !item.is_autoscaled;
        let Some(place) = place.filter(|_| is_borrowed) else { return written };
        let operations = removal_patch(place, MANAGER, "/fieldsV1/f:spec/f:replicas");
        match self.api.json_patch(to, &item.identity.name, &operations, false).await {
            Ok(Metadata { metadata }) => {
                Written { fingerprint: Fingerprint::of(item, &metadata), live: metadata, ..written }
            }
            Err(_) => written,
        }
    }

    /// All that [`Self::recreate`] checks by dry runs.
    pub async fn replacement(
        self,
        item: &Item,
        to: &Collection,
        current: &Current,
        refusal: ApiError,
    ) -> Result<Replacement, ApiError> {
        if !matches!(refusal.reason, Reason::Immutable | Reason::Validation) {
            return Err(refusal);
        }
        let body = controllers::for_replacement(item, &current.body, &current.metadata);
        let checked = match service::is_service(&item.identity) {
            true => service::yielding_to(&body, &current.body),
            false => body.clone(),
        };
        if let Err(fault) = self.check_creation(to, &checked, &current.body, true).await {
            let cannot_tell = fault.reason == Reason::NoDryRun
                || fault.reason == Reason::Forbidden && !self.options.recreate;
            match refusal.reason {
                _ if !cannot_tell => return Err(fault),
                Reason::Immutable => {}
                _ => return Err(refusal),
            }
        }

        let refusal = naming_fields(refusal, &body, current);
        let decision = self.decision_if_replaced(item, current).await?;
        if let Decision::Keep(reason) = decision {
            return Err(refusal.hint(format!(
                "{reason}, so kfx never recreates it: restore the old value, or move the data and delete it"
            )));
        }
        let wanted = item.body.find(&["metadata", "finalizers"]).map_or(&[][..], Node::items);
        let mut held = current.metadata.finalizers.iter().flatten();
        if let Some(name) = held.find(|name| wanted.iter().any(|own| own.text() == Some(name))) {
            return Err(refusal.hint(format!(
                "the config guards it with the finalizer {name}, so kfx does not recreate it: \
                 restore the old value, or delete it yourself"
            )));
        }
        if !self.options.recreate {
            return Err(refusal.hint("pass --recreate to delete it and create it anew"));
        }
        if self.plan.reviewed_recreations.as_ref().is_some_and(|all| !all.contains(&item.identity))
        {
            return Err(refusal.hint("the plan did not show that it is recreated; make a new plan"));
        }
        let (object_ref, live) = (item.object_ref(), current.metadata.clone());
        Ok(Replacement {
            body,
            deletion: Deletion { object_ref, needs: Vec::new(), from: to.clone(), live, decision },
        })
    }

    /// Recreating never costs data, even under `--delete-data`.
    async fn decision_if_replaced(
        self,
        item: &Item,
        current: &Current,
    ) -> Result<Decision, ApiError> {
        // The config may mark an object in the very run that would recreate it.
        if item.is_generated || holds_data(&item.identity, current::metadata(&item.body).as_ref()) {
            return Ok(Decision::Keep(Keep::Data));
        }
        let Self { api, installation, snapshot, plan, .. } = self;
        let cascade = Cascade {
            api,
            installation,
            snapshot,
            metadata_cache: &plan.metadata_cache,
            delete_data: false,
        };
        let candidates = Candidates::from_iter([(&item.identity, &current.metadata)]);
        Ok(cascade.decide(candidates, Vec::new()).await?.decision(&item.identity))
    }

    /// A dry run does not tell whether an address is free, or a node port in range. So this really
    /// creates `body` under the name of the Service `existing`: the server allocates, finds the
    /// name taken, and frees what it allocated.
    pub(super) async fn check_allocations(
        self,
        within: &Collection,
        body: &Node,
        existing: &Node,
    ) -> Result<(), ApiError> {
        let mut probe = service::yielding_to(body, existing);
        for key in ["name", "namespace"] {
            let path = ["metadata", key];
            if let Some((own, taken)) = probe.find_mut(&path).zip(existing.find(&path)) {
                *own = taken.clone();
            }
        }
        let is_dry_run_enough = service::allocations(&probe).is_empty();
        self.check_creation(within, &probe, existing, is_dry_run_enough).await
    }

    /// Whether the server would create `body`, were `old` gone. That the name is taken is the last
    /// thing that it finds out.
    async fn check_creation(
        self,
        to: &Collection,
        body: &Node,
        old: &Node,
        dry_run: bool,
    ) -> Result<(), ApiError> {
        let fault = match self.api.create(to, body, dry_run).await {
            Err(fault) if fault.reason != Reason::Stale => fault,
            _ => return Ok(()),
        };
        if fault.exceeded_quota().is_none() {
            return Err(fault);
        }
        // A quota that refuses a second `old` alike has room once the first is gone.
        let second = match to.resource.plural == "services" {
            true => service::yielding_to(&as_new(old), old),
            false => as_new(old),
        };
        match self.api.create(to, &second, true).await {
            Err(again) if again.exceeded_quota() == fault.exceeded_quota() => Ok(()),
            _ => Err(fault),
        }
    }

    /// Creates `old` again, and adds to `fault` how that went.
    pub(super) async fn restore(
        self,
        object: &Identity,
        to: &Collection,
        old: &Node,
        mut fault: ApiError,
    ) -> ApiError {
        fault.message += &match self.api.create(to, &as_new(old), false).await {
            Ok(()) => format!("; the old {object} was put back"),
            Err(again) => format!("; the old {object} is deleted, and cannot be put back: {again}"),
        };
        fault
    }
}

fn as_new(live: &Node) -> Node {
    let mut body = live.clone();
    if let Some(metadata) = body.get_mut("metadata").and_then(Node::as_map_mut) {
        metadata.retain(|key, _| !SERVER_FIELDS.contains(&key));
    }
    body
}

/// Names the immutable fields that differ, where the server has not.
fn naming_fields(mut refusal: ApiError, body: &Node, current: &Current) -> ApiError {
    let own = own_entry(&current.metadata).map(field_set);
    let live = current.body.get("spec").into_iter().flat_map(Node::entries);
    let wanted = body.get("spec").into_iter().flat_map(Node::entries);
    let mut keys = Vec::from_iter(live.chain(wanted).map(|(key, _)| key.as_str()));
    keys.sort_unstable();
    keys.dedup();
    keys.retain(|key| {
        let path = FieldPath::of_keys(&["spec", key]);
        let differs = match (path.get(&current.body), path.get(body)) {
            (live, Some(wanted)) => !stored::has_values(live.unwrap_or(&Node::NULL), wanted),
            (_, None) => own.is_some_and(|own| path.is_in(own)),
        };
        differs && !MUTABLE.contains(key)
    });
    if refusal.names_only_spec && !keys.is_empty() {
        refusal.message = format!("spec.{} cannot be changed", keys.join(", spec."));
    }
    refusal
}
