//! Keeps the volume claims that no inventory lists, because a controller made them.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use crate::cluster::api::{Api, Fault, Filter, Metadata, Propagation};
use crate::cluster::well_known::claims_near;
use crate::diagnostic::Diagnostic;
use crate::resource::Identity;

/// How to delete `object` so that the garbage collector takes no claim along.
pub async fn sparing_claims(
    api: &Api,
    object: &Identity,
    live: &ObjectMeta,
) -> Result<Propagation, Fault> {
    let Some(claims) = claims_near(object) else {
        return Ok(Propagation::Background);
    };
    let claims = api.list::<Metadata>(&claims, Filter::All).await?.items;
    let mut owners =
        claims.iter().flat_map(|claim| claim.metadata.owner_references.iter().flatten());
    if !owners.any(|owner| Some(&owner.uid) == live.uid.as_ref()) {
        return Ok(Propagation::Background);
    }
    Diagnostic::new(format!("{object} owns a volume claim, so all that it owns is left in place"))
        .hint("delete its pods yourself if they are no longer wanted")
        .warn();
    Ok(Propagation::Orphan)
}
