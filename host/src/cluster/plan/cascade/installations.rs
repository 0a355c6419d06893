//! What the cluster's other installations have and use, by their inventories.

use futures::future::join_all;
use k8s_openapi::api::core::v1::ConfigMap;

use super::Candidates;
use crate::cluster::api::{Api, ApiError, Discovery, Reason};
use crate::cluster::installation::Installation;
use crate::cluster::inventory::{Inventory, Store};
use crate::cluster::live::references::{may_name, named_by};
use crate::cluster::well_known::{is_crd, is_namespace, namespace};
use crate::resource::{Identity, Node};

/// Each object that another installation has or needs, with that installation.
pub async fn in_use(
    api: &Api,
    own: &Installation,
    discovery: &Discovery,
    candidates: &Candidates<'_>,
) -> Result<Vec<(Identity, String)>, ApiError> {
    let mut used = Vec::new();
    for (other, inventory) in others(api, own).await? {
        let mut objects = vec![namespace(&other.namespace)];
        for (_, object, entry) in inventory.entries() {
            // Only CRDs and Namespaces are shared. Of anything else, the annotation tells the owner.
            if !candidates.contains_key(object) || is_crd(object) || is_namespace(object) {
                objects.push(object.clone());
            }
            objects.extend(entry.needs.iter().filter(|_| !entry.is_kept).cloned());
        }
        objects.extend(named(api, discovery, &inventory, candidates).await);
        used.extend(objects.into_iter().map(|object| (object, other.to_string())));
    }
    Ok(used)
}

/// An inventory has no edge to an object outside its config, so the live objects must tell.
async fn named(
    api: &Api,
    discovery: &Discovery,
    inventory: &Inventory,
    candidates: &Candidates<'_>,
) -> Vec<Identity> {
    let users = inventory.entries().map(|(_, user, _)| user).filter(|user| {
        !candidates.contains_key(user) && candidates.keys().any(|object| may_name(user, object))
    });
    let named = users.map(async |user| {
        let from = discovery.preferred(user)?.holding(user);
        Some(named_by(user, &api.get::<Node>(&from, &user.name).await.ok()??))
    });
    join_all(named).await.into_iter().flatten().flatten().collect()
}

/// As far as the user may see them.
async fn others(api: &Api, own: &Installation) -> Result<Vec<(Installation, Inventory)>, ApiError> {
    let open = |(other, parts): (Installation, Vec<ConfigMap>)| {
        let store = Store::open(&other, parts).map_err(|fault| {
            fault
                .hint(format!("kfx cannot tell what {other} uses, apart from its namespace"))
                .warn(&api.warnings);
        });
        (other, store.map(|store| store.inventory).unwrap_or_default())
    };
    let all = match Store::fetch_all(api, None).await {
        Err(fault) if fault.reason == Reason::Forbidden => {
            Store::fetch_all(api, Some(&own.namespace)).await
        }
        all => all,
    };
    match all {
        Err(fault) if fault.reason == Reason::Forbidden => Ok(Vec::new()),
        all => Ok(all?.into_iter().filter(|(other, _)| other != own).map(open).collect()),
    }
}
