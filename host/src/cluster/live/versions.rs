//! What stands in the way when an object, or its CRD, moves to another API version.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ManagedFieldsEntry, ObjectMeta};

use super::managers::entries;
use crate::cluster::api::{ApiError, Reason};
use crate::resource::Node;

/// `managedFields` with every entry in the version of `body`, if any has another.
///
/// The server converts the object to each entry's version. Without a conversion webhook that only
/// changes its `apiVersion`, and fails if the two versions' schemas differ.
pub fn in_version_of(body: &Node, live: &ObjectMeta) -> Option<Vec<ManagedFieldsEntry>> {
    let api_version = Some(body.get("apiVersion")?.text()?.to_owned());
    let moved = |entry: &ManagedFieldsEntry| ManagedFieldsEntry {
        api_version: api_version.clone(),
        ..entry.clone()
    };
    let differs = entries(live).any(|entry| entry.api_version != api_version);
    differs.then(|| entries(live).map(moved).collect())
}

/// Refuses a CRD that drops a version in which `live` has stored objects. The server does too, but
/// may complain of some other field.
pub fn check_stored_versions(name: &str, body: &Node, live: &Node) -> Result<(), ApiError> {
    let versions = body.find(&["spec", "versions"]).map_or(&[][..], Node::items);
    let names = versions.iter().filter_map(|version| version.get("name"));
    let kept = Vec::from_iter(names.chain(body.find(&["spec", "version"])).filter_map(Node::text));
    let stored = live.find(&["status", "storedVersions"]).map_or(&[][..], Node::items);
    let Some(dropped) = stored.iter().filter_map(Node::text).find(|old| !kept.contains(old)) else {
        return Ok(());
    };
    let is_storage = |version: &&Node| version.get("storage") == Some(&true.into());
    let storage = versions.iter().find(is_storage).and_then(|version| version.get("name")?.text());
    let Some(storage) = storage.or(kept.first().copied()) else { return Ok(()) };
    let fault = format!(
        "spec.versions drops the version {dropped}, in which the cluster stores its objects"
    );
    Err(ApiError::new(Reason::Invalid, fault).hint(format!(
        "keep {dropped} in the CRD for one run, with {storage} as its storage version; then run\n\
         kubectl get {name} --all-namespaces -o json | kubectl replace -f -\n\
         kubectl patch crd {name} --subresource=status --type=merge \
         -p '{{\"status\":{{\"storedVersions\":[\"{storage}\"]}}}}'\n\
         and then drop {dropped}"
    )))
}
