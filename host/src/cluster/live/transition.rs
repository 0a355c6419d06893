//! Changes that the server refuses because of what the object was, not of what it is to be.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ManagedFieldsEntry, ObjectMeta};
use serde_json::json;

use super::fields::unite;
use super::ownership::{entries, own_entry};
use crate::cluster::api::{Fault, Reason};
use crate::resource::Node;

/// `managedFields` in which kfx owns the `rollingUpdate` of a workload that is leaving that
/// strategy, if it is. The server filled that field in and now forbids it, and an apply only
/// removes what its manager owns.
pub fn claim_leftovers(
    body: &Node,
    live: &Node,
    metadata: &ObjectMeta,
) -> Option<Vec<ManagedFieldsEntry>> {
    let strategy = ["strategy", "updateStrategy"].into_iter().find(|&key| {
        let wanted = |field| body.find(&["spec", key, field]);
        matches!(wanted("type").and_then(Node::text), Some("Recreate" | "OnDelete"))
            && wanted("rollingUpdate").is_none_or(Node::is_null)
            && live.find(&["spec", key, "rollingUpdate"]).is_some()
    })?;
    let own = own_entry(metadata)?;
    let mut claimed = own.clone();
    let leftover = json!({"f:spec": {format!("f:{strategy}"): {"f:rollingUpdate": {}}}});
    unite(&mut claimed.fields_v1.as_mut()?.0, &leftover);
    Some(entries(metadata).filter(|&entry| entry != own).cloned().chain([claimed]).collect())
}

/// `fault`, or its real cause if `body` is a CRD that drops a version in which `live` has stored
/// objects. The server may complain of some other field.
pub fn blame_stored_versions(fault: Fault, body: &Node, live: &Node) -> Fault {
    let versions = body.find(&["spec", "versions"]).map_or(&[][..], Node::items);
    let names = versions.iter().filter_map(|version| version.get("name"));
    let kept = Vec::from_iter(names.chain(body.find(&["spec", "version"])).filter_map(Node::text));
    let stored = live.find(&["status", "storedVersions"]).map_or(&[][..], Node::items);
    match stored.iter().filter_map(Node::text).find(|version| !kept.contains(version)) {
        Some(version) if fault.reason == Reason::Invalid => Fault::new(
            Reason::Immutable,
            format!("it drops the version {version}, in which the cluster stores its objects"),
        ),
        _ => fault,
    }
}
