//! Tells an installer's fields from controllers', in an object older than `managedFields`.
//!
//! The server gives all of such an object to one manager, so only the manifests can tell: the
//! config's, and the one that kubectl or kfctl last applied.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::{Value, json};

use super::fields::{follow, is_empty, steps};
use super::managers::LAST_APPLIED;
use super::owners::is_assigned;
use crate::cluster::desired::{Item, body};
use crate::cluster::installation::annotation;
use crate::resource::Node;

/// Beneath these, what no manifest has is assigned or else a default, which must go with the field
/// around it.
const DEFAULTED: [&str; 2] = ["f:spec", "f:webhooks"];

/// The installer's part of `set`, and the rest.
pub fn partition(set: &Value, item: &Item, live: &ObjectMeta) -> (Value, Value) {
    let last_applied = annotation(live, LAST_APPLIED).and_then(|json| {
        body::prepare(&Node::from_json(json).ok()?, &item.identity, Some("")).ok()
    });
    split(set, &Vec::from_iter(last_applied.iter().chain([&item.body])), false)
}

fn split(set: &Value, manifests: &[&Node], has_defaults: bool) -> (Value, Value) {
    let (mut installed, mut rest) = (json!({}), json!({}));
    for (planned, below) in steps(set) {
        let written = Vec::from_iter(manifests.iter().filter_map(|node| follow(node, planned)));
        let is_bookkeeping = planned == "." || planned.strip_prefix("f:") == Some(LAST_APPLIED);
        let is_default = has_defaults && !planned.strip_prefix("f:").is_some_and(is_assigned);
        if written.is_empty() && !is_bookkeeping && !is_default {
            rest[planned] = below.clone();
        } else if is_empty(below) {
            installed[planned] = below.clone();
        } else {
            let parts =
                split(below, &written, has_defaults || DEFAULTED.contains(&planned.as_str()));
            for (side, part) in [(&mut installed, parts.0), (&mut rest, parts.1)] {
                if !is_empty(&part) {
                    side[planned] = part;
                }
            }
        }
    }
    (installed, rest)
}
