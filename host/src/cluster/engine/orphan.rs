//! Deletes an object without its dependents, because one of them must stay.
//!
//! The garbage collector spares all of an object's dependents or none. Of a StatefulSet's, only
//! the claims must stay, so kfx deletes the others itself.

use crate::cluster::api::{Api, ApiError, Collection, Filter, Metadata, Propagation, Resource};
use crate::cluster::live::stateful_set::is_stateful_set;
use crate::cluster::plan::removal::Deletion;
use crate::diagnostic::Diagnostic;
use crate::resource::{Identity, Scope};

/// `kept` says what must stay, as in "a volume claim".
pub async fn delete(api: &Api, deletion: &Deletion, kept: &str) -> Result<(), ApiError> {
    let Deletion { object_ref, from, live, .. } = deletion;
    let (object, uid) = (&object_ref.identity, live.uid.as_deref());
    let pods = match is_stateful_set(object) {
        true => pods_and_revisions(api, object, uid).await.ok(),
        false => None,
    };
    api.delete(from, &object.name, uid, Propagation::Orphan).await?;
    let warning = match pods {
        Some(pods) if delete_after(api, deletion, &pods).await.is_ok() => {
            Diagnostic::new(format!("{object} owns {kept}, which is left in place"))
                .hint("delete it yourself if it is no longer wanted")
        }
        _ => Diagnostic::new(format!("{object} owns {kept}, so all that it owns is left in place"))
            .hint("delete its pods yourself if they are no longer wanted"),
    };
    warning.warn(&api.warnings);
    Ok(())
}

async fn pods_and_revisions(
    api: &Api,
    set: &Identity,
    uid: Option<&str>,
) -> Result<Vec<(Collection, Metadata)>, ApiError> {
    let mut owned = Vec::new();
    for (group, plural) in [("", "pods"), ("apps", "controllerrevisions")] {
        let from = Resource::built_in(group, plural, Scope::Namespaced).holding(set);
        for found in api.list::<Metadata>(&from, Filter::All).await?.items {
            let mut owners = found.metadata.owner_references.iter().flatten();
            if owners.any(|owner| Some(owner.uid.as_str()) == uid) {
                owned.push((from.clone(), found));
            }
        }
    }
    Ok(owned)
}

/// Until the StatefulSet is gone, its controller might replace a pod.
async fn delete_after(
    api: &Api,
    set: &Deletion,
    dependents: &[(Collection, Metadata)],
) -> Result<(), ApiError> {
    if !dependents.is_empty() {
        api.until_gone(&set.from, &set.object_ref.identity.name, set.live.uid.as_deref(), |_| {})
            .await?;
    }
    for (from, Metadata { metadata }) in dependents {
        let name = metadata.name.as_deref().unwrap_or_default();
        api.delete(from, name, metadata.uid.as_deref(), Propagation::Background).await?;
    }
    Ok(())
}
