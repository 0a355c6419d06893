//! Finds the values that the server filled in for settings that are about to change.
//!
//! Nobody owns such a value, so no apply removes it: `serviceAccount` would outlive
//! `serviceAccountName`, and `rollingUpdate` would block the strategy `Recreate`. kfx has no table
//! of them. It takes a value out in a dry run, and sees whether the server puts it back. One that
//! does not come back was set when the object was created, as by a webhook, and stays.

use futures::future::try_join_all;

use super::probe::Probe;
use crate::cluster::api::ApiError;
use crate::cluster::live::fields::FieldPath;
use crate::cluster::live::job;
use crate::cluster::live::owners::{Owner, Owners, is_setting};
use crate::cluster::well_known::{is_crd, is_namespace, is_volume};
use crate::resource::{Identity, Node, is_custom_group};

/// The fields of `target` that the server should fill in afresh. `body` is what kfx sends.
pub async fn outdated(
    probe: Probe<'_>,
    object: &Identity,
    target: &Node,
    body: &Node,
    owners: &Owners,
) -> Result<Vec<FieldPath>, ApiError> {
    if job::is_job(object) {
        return Ok(job::outdated_labels(target, body, owners));
    }
    // A hand edit owns the defaults that it brought about.
    let mut suspects = owners.beyond(target, body);
    suspects.retain(|path| is_setting(path) && owners.owner(path) != Owner::Other);
    if suspects.is_empty() || !has_changing_defaults(object) {
        return Ok(Vec::new());
    }
    let new = probe.without(target, &suspects).await?;
    suspects.retain(|path| new.as_ref().is_none_or(|new| path.get(new) != path.get(target)));
    if suspects.is_empty() {
        return Ok(suspects);
    }

    let old = old_defaults(probe, &suspects, owners).await?;
    let is_outdated = |(path, old): &(FieldPath, Option<Node>)| {
        let Some(old) = old else { return false };
        let was_default = Some(old) == path.get(probe.live);
        // An operator's webhook may default to its newest database, which is no reason to upgrade.
        let has_other_default = !is_custom_group(&object.group)
            && owners.owner(path) == Owner::Nobody
            && Some(old) == new.as_ref().and_then(|new| path.get(new));
        was_default || has_other_default
    };
    Ok(suspects.into_iter().zip(old).filter(is_outdated).map(|(path, _)| path).collect())
}

/// For each of `suspects`, what the server fills in under the object's present settings.
async fn old_defaults(
    probe: Probe<'_>,
    suspects: &[FieldPath],
    owners: &Owners,
) -> Result<Vec<Option<Node>>, ApiError> {
    // All at once, or two fields that mirror each other would each pass for the other's default.
    let unowned = owners.unowned(probe.live);
    let all = suspects.iter().chain(unowned.iter().filter(|path| is_setting(path)));
    if let Some(refilled) = probe.without(probe.live, all).await? {
        return Ok(suspects.iter().map(|path| path.get(&refilled).cloned()).collect());
    }
    try_join_all(suspects.iter().map(async |path| {
        if owners.owner(path) != Owner::Nobody {
            return Ok(None);
        }
        let refilled = probe.without(probe.live, [path]).await?;
        Ok(refilled.and_then(|refilled| path.get(&refilled).cloned()))
    }))
    .await
}

/// In these kinds, what the server filled in is fixed for the object's life.
fn has_changing_defaults(object: &Identity) -> bool {
    !(object.is("", "Pod") || is_volume(object) || is_namespace(object) || is_crd(object))
}

/// The fields of a custom resource that hold a default of its CRD which is no longer the default.
/// `crds` are the config's CRD, and then the one that it replaces.
pub fn outdated_by_schema(
    crds: &[&Node],
    version: &str,
    target: &Node,
    body: &Node,
    owners: &Owners,
) -> Vec<FieldPath> {
    let Some(wanted) = crds.first() else { return Vec::new() };
    let is_in_use = |served: &&Node| served.get("name").and_then(Node::text) == Some(version);
    let in_use = versions(wanted).iter().find(is_in_use);
    let mut suspects = owners.beyond(target, body);
    suspects.retain(|path| {
        let mut all = crds.iter().flat_map(|crd| versions(crd));
        owners.owner(path) == Owner::Nobody
            && all.any(|version| default_at(version, path).is_some())
            && in_use.and_then(|version| default_at(version, path)) != path.get(target)
    });
    suspects
}

fn versions(crd: &Node) -> &[Node] {
    crd.find(&["spec", "versions"]).map_or(&[], Node::items)
}

fn default_at<'a>(version: &'a Node, path: &FieldPath) -> Option<&'a Node> {
    let root = version.find(&["schema", "openAPIV3Schema"])?;
    let field = path.keys().try_fold(root, |schema, key| match key {
        Some(key) => schema.find(&["properties", key]).or(schema.get("additionalProperties")),
        None => schema.get("items"),
    });
    field?.get("default")
}
