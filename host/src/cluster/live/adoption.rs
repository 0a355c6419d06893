//! Takes an object over from whoever installed it, fields and all.
//!
//! Left with that installer, a field would outlive its removal from the manifests. Once the object
//! is kfx's, what someone adds to it by hand is theirs to keep.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{FieldsV1, ManagedFieldsEntry, ObjectMeta};
use serde_json::{Value, json};

use super::ownership::{
    LAST_APPLIED, UNTRACKED, entries, gives_way, has, is_apply, manager, own_entry, unite,
};
use crate::cluster::api::MANAGER;
use crate::cluster::well_known::is_volume;
use crate::resource::{Identity, Node};

/// The entries of an object's `managedFields`, of which some are an installer's.
pub struct Adoption<'a> {
    live: &'a ObjectMeta,
    installers: Vec<&'a ManagedFieldsEntry>,
    others: Vec<&'a ManagedFieldsEntry>,
}

impl<'a> Adoption<'a> {
    /// `None` if there is nothing to take over.
    pub fn of(object: &Identity, live: &'a ObjectMeta, is_ours: bool) -> Option<Self> {
        let (installers, others): (Vec<_>, _) =
            entries(live).partition(|entry| is_installer(entry, is_ours));
        // A volume's binding would go with the other fields that the config lacks.
        (!installers.is_empty() && !is_volume(object)).then_some(Self { live, installers, others })
    }

    /// `managedFields`, with the installers' fields moved to kfx.
    pub fn entries(&self) -> Vec<ManagedFieldsEntry> {
        let own = own_entry(self.live);
        let merged = ManagedFieldsEntry {
            manager: Some(MANAGER.into()),
            operation: Some("Apply".into()),
            fields_v1: Some(FieldsV1(fields(own.iter().chain(&self.installers)))),
            ..own.unwrap_or(self.installers[0]).clone()
        };
        let others = self.others.iter().copied().filter(|&entry| Some(entry) != own);
        others.cloned().chain([merged]).collect()
    }

    /// `body` without the fields that only the installers own, which the next apply will remove.
    pub fn without_abandoned_fields(&self, body: &Node) -> Node {
        let mut body = body.clone();
        strip(&mut body, &fields(&self.installers), &fields(&self.others));
        body
    }
}

fn is_installer(entry: &ManagedFieldsEntry, is_ours: bool) -> bool {
    let name = manager(entry);
    let has_created = ["kubectl", "kubectl-create"].contains(&name) && !is_ours;
    let has_applied = has(entry, &["f:metadata", "f:annotations", &format!("f:{LAST_APPLIED}")])
        && (gives_way(name) || !is_apply(entry));
    entry.subresource.is_none()
        && name != MANAGER
        && (has_created || has_applied || name == UNTRACKED)
}

/// The union of the entries' fields, less the status.
fn fields<'a>(entries: impl IntoIterator<Item = &'a &'a ManagedFieldsEntry>) -> Value {
    let mut union = json!({});
    for FieldsV1(set) in entries.into_iter().filter_map(|entry| entry.fields_v1.as_ref()) {
        unite(&mut union, set);
    }
    if let Some(fields) = union.as_object_mut() {
        fields.remove("f:status");
        // A Secret's keys are stored under `data`, however they were sent.
        if let Some(keys) = fields.remove("f:stringData") {
            unite(fields.entry("f:data").or_insert(json!({})), &keys);
        }
    }
    union
}

/// Removes from `node` what the set `abandoned` has and the set `held` lacks.
fn strip(node: &mut Node, abandoned: &Value, held: &Value) {
    for (step, below) in abandoned.as_object().into_iter().flatten() {
        // Otherwise the set has only some of what lies beneath this step.
        let is_member = below.get(".").is_some() || *below == json!({});
        let goes = is_member && held.get(step).is_none();
        if let (Some(key), Some(map)) = (step.strip_prefix("f:"), node.as_map_mut()) {
            match map.get_mut(key) {
                Some(field) if !goes => strip(field, below, &held[step]),
                _ => drop(map.remove(key)),
            }
        } else if let (Some(place), Some(list)) = (place_of(step, node), node.as_list_mut()) {
            match goes {
                true => drop(list.remove(place)),
                false => strip(&mut list.make_mut()[place], below, &held[step]),
            }
        }
    }
}

/// The item of `list` that `step` names, by its keys (`k:`) or by its value (`v:`).
fn place_of(step: &str, list: &Node) -> Option<usize> {
    let (how, json) = step.split_once(':')?;
    let named: Node = serde_json::from_str(json).ok()?;
    list.items().iter().position(|item| match (how, named.as_map()) {
        ("k", Some(keys)) => keys.iter().all(|(key, value)| item.get(key) == Some(value)),
        _ => how == "v" && *item == named,
    })
}
