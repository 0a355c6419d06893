//! Finds the fields that the config lacks and that cannot stand beside its own, such as the `value`
//! that `kubectl set env` put in place of a `valueFrom`.
//!
//! The server's complaint need not name them, so dry runs tell: first without all such fields, and
//! then with each put back.

use super::probe::Probe;
use crate::cluster::api::ApiError;
use crate::cluster::live::fields::FieldPath;
use crate::cluster::live::owners::{Owners, is_setting};
use crate::resource::Node;

pub struct Resolution {
    /// What must go. The server refuses the object if any one of them stays.
    pub exclusive_fields: Vec<FieldPath>,
    /// What the server makes of the rest.
    pub after: Node,
}

/// `None` if the server refuses `target` for some other reason. `body` is what kfx sends.
pub async fn resolve(
    probe: Probe<'_>,
    target: &Node,
    body: &Node,
    owners: &Owners,
) -> Result<Option<Resolution>, ApiError> {
    let mut suspects = owners.beyond(target, body);
    suspects.retain(is_setting);
    suspects.sort_by_key(|path| owners.owner(path));
    // Hand edits alone are tried first, since a webhook's or a controller's field may be required.
    let mut tried = 0;
    for group in suspects.chunk_by(|a, b| owners.owner(a) == owners.owner(b)) {
        tried += group.len();
        if let Some(after) = probe.without(target, &suspects[..tried]).await? {
            let all = Resolution { exclusive_fields: suspects[..tried].to_vec(), after };
            return put_back(probe, target, all).await.map(Some);
        }
    }
    Ok(None)
}

/// It goes round again after a success, as a mount can only come back once its volume has.
async fn put_back(
    probe: Probe<'_>,
    target: &Node,
    mut least: Resolution,
) -> Result<Resolution, ApiError> {
    loop {
        let before = least.exclusive_fields.len();
        for place in (0..before).rev() {
            let mut exclusive_fields = least.exclusive_fields.clone();
            exclusive_fields.remove(place);
            if let Some(after) = probe.without(target, &exclusive_fields).await? {
                least = Resolution { exclusive_fields, after };
            }
        }
        if least.exclusive_fields.len() == before {
            return Ok(least);
        }
    }
}
