//! Takes an object over from whoever installed it, fields and all.
//!
//! Left with that installer, a field would outlive its removal from the manifests. Once the object
//! is kfx's, what someone adds to it by hand is theirs to keep.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{FieldsV1, ManagedFieldsEntry, ObjectMeta};
use serde_json::{Value, json};

use super::fields::{self, is_empty, unite};
use super::ownership::{
    LAST_APPLIED, UNTRACKED, entries, gives_way, has, is_apply, manager, own_entry,
};
use super::untracked;
use crate::cluster::api::MANAGER;
use crate::cluster::desired::Item;
use crate::cluster::well_known::is_volume;
use crate::resource::Node;

pub struct Adoption {
    /// kfx's entry in `managedFields`, as it is now.
    own: ManagedFieldsEntry,
    taken: Value,
    others: Vec<ManagedFieldsEntry>,
}

impl Adoption {
    /// `None` if there is nothing to take. `before` is the object as it was ahead of this run.
    pub fn of(item: &Item, live: &ObjectMeta, before: &ObjectMeta) -> Option<Self> {
        // A volume's binding and a Job's generated labels would go with the fields that the config lacks.
        if is_volume(&item.identity) || item.identity.is("batch", "Job") {
            return None;
        }
        let (own, is_new) = (own_entry(live), own_entry(before).is_none());
        let (mut taken, mut others, mut installer) = (json!({}), Vec::new(), None);
        for entry in entries(live).filter(|&entry| Some(entry) != own) {
            let (installed, left) = match manager(entry) {
                UNTRACKED => untracked::partition(set_of(entry), item, live),
                _ if is_new && is_installer(entry) => (set_of(entry).clone(), json!({})),
                _ => (json!({}), set_of(entry).clone()),
            };
            if !is_empty(&installed) {
                installer.get_or_insert(entry);
                unite(&mut taken, &installed);
            }
            if !is_empty(&left) {
                others
                    .push(ManagedFieldsEntry { fields_v1: Some(FieldsV1(left)), ..entry.clone() });
            }
        }
        let fresh = ManagedFieldsEntry {
            manager: Some(MANAGER.into()),
            operation: Some("Apply".into()),
            fields_v1: None,
            ..installer?.clone()
        };
        Some(Self { own: own.cloned().unwrap_or(fresh), taken: as_stored(taken), others })
    }

    /// `managedFields`, with the installers' fields moved to kfx.
    pub fn entries(mut self) -> Vec<ManagedFieldsEntry> {
        unite(&mut self.taken, set_of(&self.own));
        self.others.push(ManagedFieldsEntry { fields_v1: Some(FieldsV1(self.taken)), ..self.own });
        self.others
    }

    /// `body` without the fields that only the installers own, which the next apply will remove.
    pub fn without_abandoned_fields(&self, body: &Node) -> Node {
        let mut held = json!({});
        for entry in self.others.iter().chain([&self.own]) {
            unite(&mut held, set_of(entry));
        }
        let mut body = body.clone();
        fields::strip(&mut body, &self.taken, &held);
        body
    }
}

fn set_of(entry: &ManagedFieldsEntry) -> &Value {
    entry.fields_v1.as_ref().map_or(&Value::Null, |FieldsV1(set)| set)
}

fn is_installer(entry: &ManagedFieldsEntry) -> bool {
    let name = manager(entry);
    let has_applied = has(entry, &["f:metadata", "f:annotations", &format!("f:{LAST_APPLIED}")])
        && (gives_way(name) || !is_apply(entry));
    entry.subresource.is_none() && (has_applied || ["kubectl", "kubectl-create"].contains(&name))
}

/// Without the status, and with a Secret's keys under `data`, however they were sent.
fn as_stored(mut set: Value) -> Value {
    if let Some(fields) = set.as_object_mut() {
        fields.remove("f:status");
        if let Some(keys) = fields.remove("f:stringData") {
            unite(fields.entry("f:data").or_insert(json!({})), &keys);
        }
    }
    set
}
