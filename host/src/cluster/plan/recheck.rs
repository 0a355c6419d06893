//! Reads the objects that someone has written to without touching kfx's fields.
//!
//! Nearly always that was a controller, and a look at the object shows that nothing has drifted.
//! That takes less than a dry run, and needs no webhook to be up and no right to write.

use futures::{StreamExt, stream};

use super::{Plan, PlannedAction};
use crate::cluster::api::Api;
use crate::cluster::desired::{Item, controllers};
use crate::cluster::inventory::Inventory;
use crate::cluster::live::current::Current;
use crate::cluster::live::fingerprint::Fingerprint;
use crate::cluster::live::{service, stored};
use crate::cluster::well_known::is_crd;

const AT_ONCE: usize = 32;

/// The places of the objects that are to be verified, and turn out to need nothing.
pub async fn intact(api: &Api, plan: &Plan, inventory: &Inventory) -> Vec<usize> {
    let doubted = plan.own().filter(|(.., planned)| *planned == PlannedAction::Verify);
    let checks = doubted.map(async |(place, item, _)| {
        let fingerprint =
            inventory.entries_of(item.apply_scope).get(&item.identity)?.fingerprint.as_ref()?;
        let now = Fingerprint::of(item, plan.metadata_cache.metadata(&item.identity)?);
        (now.fields == fingerprint.fields && is_intact(api, item, fingerprint).await)
            .then_some(place)
    });
    stream::iter(Vec::from_iter(checks))
        .buffer_unordered(AT_ONCE)
        .filter_map(std::future::ready)
        .collect()
        .await
}

/// Whether the live object is still as kfx left it under `fingerprint`. In doubt it is not.
pub async fn is_intact(api: &Api, item: &Item, fingerprint: &Fingerprint) -> bool {
    let Some(from) = item.collection() else { return false };
    let found = api.get(&from, &item.identity.name).await.ok().flatten();
    let Some(Ok(current)) = found.map(Current::new) else { return false };
    if Fingerprint::of(item, &current.metadata).fields != fingerprint.fields
        || service::is_service(&item.identity)
            && service::check_headless(&item.body, &current.body).is_err()
    {
        return false;
    }
    let body = controllers::defer(item, &current.body, &current.metadata);
    // A CRD's dry run takes seconds. And what the first release installed is taken over as it is.
    match is_crd(&item.identity) || fingerprint.revision.is_none() {
        true => stored::has_values(&current.body, &body),
        false => stored::is_intact(&current, &body, &item.manifest),
    }
}
