//! What the server fills in on a Job. A dry run cannot tell, as most of a Job is immutable.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::fields::FieldPath;
use super::managers::{field_set, own_entry};
use super::owners::{Owner, Owners};
use crate::cluster::api::{ApiError, Reason};
use crate::resource::{Identity, Map, Node};

pub fn is_job(object: &Identity) -> bool {
    object.is("batch", "Job")
}

/// `completions` defaults to 1 only if `parallelism` is unset too. The server would accept `body`
/// and keep the 1, so the Job would go on running a single pod.
pub fn check_completions(body: &Node, live: &Node) -> Result<(), ApiError> {
    let has = |job: &Node, key| job.find(&["spec", key]).is_some();
    if has(body, "parallelism") && !has(body, "completions") && has(live, "completions") {
        return Err(ApiError::new(Reason::Immutable, "spec.completions cannot be unset"));
    }
    Ok(())
}

/// Keeps in `body` the immutable fields that kfx owns, if the config has dropped them and the server
/// would default them to the same values. An apply without them would try to remove them, and fail.
pub fn keep_defaults(body: &mut Node, live: &Node, metadata: &ObjectMeta) {
    let Some(own) = own_entry(metadata).map(field_set) else { return };
    let [completions, parallelism] =
        ["completions", "parallelism"].map(|key| FieldPath::of_keys(&["spec", key]));
    let is_unset = completions.get(body).is_none() && parallelism.get(body).is_none();
    let one = completions.get(live).filter(|count| count.text() == Some("1"));
    if let Some(one) = one.filter(|_| is_unset && completions.is_in(own)) {
        completions.set(body, one.clone());
    }
    // The server's own labels are in these maps.
    for keys in [&["spec", "template", "metadata"][..], &["spec", "template", "metadata", "labels"]]
    {
        let map = FieldPath::of_keys(keys);
        if map.get(body).is_none() && map.is_in(own) {
            map.set(body, Map::new().into());
        }
    }
}

/// A Job with no labels is given its pods'. These are outdated once `body` has some.
pub fn outdated_labels(target: &Node, body: &Node, owners: &Owners) -> Vec<FieldPath> {
    let labels = |job: &'_ Node| job.find(&["metadata", "labels"]).cloned().unwrap_or_default();
    let (wanted, pods) = (labels(body), target.find(&["spec", "template"]).map(labels));
    let parent = FieldPath::of_keys(&["metadata", "labels"]);
    let (Some(pods), Some(_)) = (pods, wanted.entries().next()) else { return Vec::new() };
    let copies = pods.entries().filter(|(key, _)| wanted.get(key).is_none());
    let copies = copies.map(|(key, value)| (parent.child(&format!("f:{key}")), value));
    copies
        .filter(|(path, value)| path.get(target) == Some(value))
        .map(|(path, _)| path)
        .filter(|path| owners.owner(path) == Owner::Nobody)
        .collect()
}
