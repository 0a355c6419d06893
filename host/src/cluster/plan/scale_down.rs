//! The claims that an update would delete: those of the pods that a StatefulSet with
//! `whenScaled: Delete` is to lose.

use futures::future::try_join_all;
use rustc_hash::FxHashMap;

use super::Plan;
use crate::cluster::ApplyOptions;
use crate::cluster::api::{Api, ApiError, Filter, Metadata, Reason, Resource};
use crate::cluster::desired::{Item, controllers};
use crate::cluster::live::autoscaler::is_autoscaler;
use crate::cluster::live::current::Current;
use crate::cluster::live::merge;
use crate::cluster::live::owners::Owners;
use crate::cluster::live::stateful_set::{
    RETENTION_POLICY, claim_templates, deletes_claims, is_stateful_set, ordinals,
};
use crate::resource::{Identity, Scope};

/// The claims, by the StatefulSet or the autoscaler whose write would delete them.
#[derive(Default)]
pub struct ScaleDowns(FxHashMap<Identity, Vec<Identity>>);

impl ScaleDowns {
    pub async fn find(api: &Api, plan: &Plan) -> Result<Self, ApiError> {
        let written = plan.own().filter(|(.., planned)| planned.may_write());
        let found = try_join_all(written.map(async |(_, item, _)| {
            let claims = match &item.identity {
                set if is_stateful_set(set) => lost_claims(api, set, Some(item), None).await,
                scaler if is_autoscaler(scaler) => lost_under_maximum(api, plan, item).await,
                _ => Ok(Vec::new()),
            };
            match claims {
                // The preflight names what the user may not do.
                Err(fault) if fault.reason == Reason::Forbidden => {
                    Ok((item.identity.clone(), Vec::new()))
                }
                claims => claims.map(|claims| (item.identity.clone(), claims)),
            }
        }));
        Ok(Self(found.await?.into_iter().filter(|(_, claims)| !claims.is_empty()).collect()))
    }

    pub fn claims(&self) -> impl Iterator<Item = &Identity> {
        self.0.values().flatten()
    }

    pub fn check(&self, object: &Identity, options: &ApplyOptions) -> Result<(), ApiError> {
        let Some(claims) = self.0.get(object).filter(|_| !options.delete_data) else {
            return Ok(());
        };
        let names = Vec::from_iter(claims.iter().map(|claim| claim.name.as_str())).join(", ");
        let cause = match is_autoscaler(object) {
            true => "spec.maxReplicas scales its StatefulSet down",
            false => "spec.replicas scales it down",
        };
        let fault = format!("{cause}, which deletes the claims {names}");
        Err(ApiError::new(Reason::Invalid, fault).hint(format!(
            "pass --delete-data to delete them, or set spec.{RETENTION_POLICY}.whenScaled to Retain"
        )))
    }
}

async fn lost_under_maximum(
    api: &Api,
    plan: &Plan,
    scaler: &Item,
) -> Result<Vec<Identity>, ApiError> {
    let target = controllers::scale_target(&scaler.identity, &scaler.body);
    let Some((kind, name)) = target.filter(|(kind, _)| kind == "StatefulSet") else {
        return Ok(Vec::new());
    };
    let set = Identity { group: "apps".into(), kind, name, ..scaler.identity.clone() };
    let wanted = plan.desired.position(&set).map(|place| &plan.desired.items[place]);
    let maximum = scaler.body.find(&["spec", "maxReplicas"]);
    let maximum = maximum.and_then(|count| count.as_scalar()?.canonical().parse().ok());
    lost_claims(api, &set, wanted, maximum).await
}

/// `wanted` is the config's StatefulSet, and `maximum` the most pods that its autoscaler allows.
async fn lost_claims(
    api: &Api,
    set: &Identity,
    wanted: Option<&Item>,
    maximum: Option<u64>,
) -> Result<Vec<Identity>, ApiError> {
    let from = Resource::built_in("apps", "statefulsets", Scope::Namespaced).holding(set);
    let current = api.get(&from, &set.name).await?.map(Current::new).transpose()?;
    let after = match (&current, wanted) {
        (Some(Current { body: live, metadata }), Some(item)) => {
            let body = controllers::defer(item, live, metadata);
            let owners = Owners::new(item, metadata, metadata);
            let mut after = merge::apply(live, &body, &owners);
            merge::unset_nulls(&mut after, &item.manifest, &body, &owners);
            after
        }
        (Some(current), None) => current.body.clone(),
        (None, Some(item)) => item.body.clone(),
        (None, None) => return Ok(Vec::new()),
    };
    if !deletes_claims(&after, "whenScaled") {
        return Ok(Vec::new());
    }

    let names = async |plural| {
        let from = Resource::built_in("", plural, Scope::Namespaced).holding(set);
        let found = api.list::<Metadata>(&from, Filter::All).await?.items.into_iter();
        let staying = found.filter(|found| found.metadata.deletion_timestamp.is_none());
        Ok::<Vec<_>, ApiError>(staying.filter_map(|found| found.metadata.name).collect())
    };
    // A new StatefulSet adopts the pods that an earlier one has left.
    let orphans = if current.is_none() { names("pods").await? } else { Vec::new() };
    let has_pod = |ordinal: u64| match &current {
        Some(current) => ordinals(&current.body).contains(&ordinal),
        None => orphans.contains(&format!("{}-{ordinal}", set.name)),
    };
    let staying = ordinals(&after);
    let stays = |ordinal: u64| {
        staying.contains(&ordinal) && maximum.is_none_or(|most| ordinal - staying.start < most)
    };
    let is_lost = |claim: &String| {
        let prefixes = claim_templates(&after).map(|template| format!("{template}-{}-", set.name));
        let mut numbers = prefixes.filter_map(|prefix| claim.strip_prefix(&prefix)?.parse().ok());
        numbers.any(|ordinal| has_pod(ordinal) && !stays(ordinal))
    };
    let claims = names("persistentvolumeclaims").await?.into_iter().filter(is_lost);
    let claim = |name: String| Identity {
        group: "".into(),
        kind: "PersistentVolumeClaim".into(),
        namespace: set.namespace.clone(),
        name: name.into(),
    };
    Ok(claims.map(claim).collect())
}
