//! What the cluster's other installations have and use, by their inventories.

use std::collections::BTreeMap;

use futures::future::join_all;
use k8s_openapi::api::core::v1::ConfigMap;

use super::Candidates;
use crate::cluster::api::{Api, ApiError, Discovery, Filter, Reason};
use crate::cluster::installation::Installation;
use crate::cluster::installation::LABEL;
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
    let at_home = own.config_maps();
    let mut parts: BTreeMap<_, Vec<ConfigMap>> = BTreeMap::new();
    for from in [at_home.resource.within(None), at_home] {
        match api.list::<ConfigMap>(&from, Filter::HasLabel(LABEL)).await {
            Err(fault) if fault.reason == Reason::Forbidden => continue,
            listing => {
                for part in listing?.items {
                    let slug = part.metadata.labels.as_ref().and_then(|all| all.get(LABEL));
                    let key = (part.metadata.namespace.clone(), slug.cloned());
                    parts.entry(key).or_default().push(part);
                }
                break;
            }
        }
    }
    let open = |((namespace, _), parts): ((Option<String>, _), Vec<ConfigMap>)| {
        let other =
            Installation { name: Store::name_in(&parts)?.into(), namespace: namespace?.into() };
        if other.to_string() == own.to_string() {
            return None;
        }
        let store = Store::open(&other, parts).map_err(|fault| {
            fault
                .hint(format!("kfx cannot tell what {other} uses, apart from its namespace"))
                .warn(&api.warnings);
        });
        Some((other, store.map(|store| store.inventory).unwrap_or_default()))
    };
    Ok(parts.into_iter().filter_map(open).collect())
}
