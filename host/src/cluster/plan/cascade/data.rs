//! Finds the objects that hold data, among those that no inventory lists.

use std::collections::BTreeSet;

use futures::future::try_join_all;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::Candidates;
use crate::cluster::api::{Api, ApiError, Collection, Discovery, Filter, Metadata, Reason};
use crate::cluster::inventory::Inventory;
use crate::cluster::live::managers::{has, own_entry};
use crate::cluster::live::metadata_cache::MetadataCache;
use crate::cluster::well_known::{account_of_token, holds_data};
use crate::resource::{Identity, Scope};

/// The kinds that hold data, and the two in which `kfx/keep` is looked for.
const KINDS: [(&str, &str); 7] = [
    ("", "ConfigMap"),
    ("", "Namespace"),
    ("", "PersistentVolume"),
    ("", "PersistentVolumeClaim"),
    ("", "Secret"),
    ("apiextensions.k8s.io", "CustomResourceDefinition"),
    ("kubeflow.org", "Profile"),
];

/// The data that has an owner, wherever one of `candidates` could be that. A namespaced object can own
/// only what is in its namespace.
pub async fn near(
    api: &Api,
    discovery: &Discovery,
    candidates: &Candidates<'_>,
) -> Result<MetadataCache, ApiError> {
    let mut namespaces =
        BTreeSet::from_iter(candidates.keys().map(|object| object.namespace.as_deref()));
    let is_everywhere = namespaces.contains(&None);
    let mut lists = Vec::new();
    namespaces.remove(&None);
    for (group, kind) in KINDS {
        let Some(resource) = discovery.versions(group, kind).first() else { continue };
        let nearby = namespaces.iter().filter(|_| resource.scope == Scope::Namespaced);
        let nearby = Vec::from_iter(nearby.map(|&namespace| resource.within(namespace)));
        let everywhere = is_everywhere.then(|| resource.within(None));
        lists.push(list_widest(api, (group, kind), everywhere, nearby));
    }
    let found = try_join_all(lists).await?.into_iter().flatten();
    let is_owned_data = |(object, live): &(Identity, ObjectMeta)| {
        (live.owner_references.is_some() || account_of_token(object, live).is_some())
            && live.deletion_timestamp.is_none()
            && holds_data(object, Some(live))
    };
    Ok(found.filter(is_owned_data).collect())
}

/// A user who may not list a kind everywhere may still list it `nearby`.
async fn list_widest(
    api: &Api,
    kind: (&str, &str),
    everywhere: Option<Collection>,
    nearby: Vec<Collection>,
) -> Result<Vec<(Identity, ObjectMeta)>, ApiError> {
    let list = async |from: &Collection| match api.list::<Metadata>(from, Filter::All).await {
        Ok(listing) => Ok(Some(listing.items)),
        // The preflight insists on the right to list claims where controllers make them.
        Err(fault) if matches!(fault.reason, Reason::Forbidden | Reason::NotFound) => Ok(None),
        // A custom kind's conversion webhook may be gone. A Profile's Namespace shows its owner too.
        Err(_) if kind.0 == "kubeflow.org" => Ok(None),
        Err(fault) => Err(fault),
    };
    let mut found = None;
    if let Some(everywhere) = &everywhere {
        found = list(everywhere).await?;
    }
    let found = match found {
        Some(found) => found,
        None => {
            try_join_all(nearby.iter().map(list)).await?.into_iter().flatten().flatten().collect()
        }
    };
    let identify = |Metadata { metadata }| {
        let namespace = metadata.namespace.as_deref().map(Into::into);
        let name = metadata.name.as_deref()?.into();
        Some((Identity { group: kind.0.into(), kind: kind.1.into(), namespace, name }, metadata))
    };
    Ok(found.into_iter().filter_map(identify).collect())
}

/// Whether a transformer made this Secret's content, so that the cluster has the only copy.
pub fn is_generated_key(object: &Identity, live: &ObjectMeta, inventory: &Inventory) -> bool {
    let Some(entry) = inventory.get(object).filter(|_| object.is("", "Secret")) else {
        return false;
    };
    // The first release did not record that. Its only generator named a CA's Secret like this.
    let is_from_first_release =
        entry.fingerprint.as_ref().is_some_and(|fingerprint| fingerprint.revision.is_none());
    let has_key = own_entry(live).is_some_and(|own| has(own, &["f:data", "f:tls.key"]));
    entry.is_generated || is_from_first_release && has_key && object.name.ends_with("-ca")
}
