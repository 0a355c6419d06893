//! Takes an object over from whoever installed it, fields and all.
//!
//! Left with that installer, a field would outlive its removal from the manifests. Once the object
//! is kfx's, what someone adds to it by hand is theirs to keep.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{FieldsV1, ManagedFieldsEntry, ObjectMeta};
use serde_json::{Value, json};

use super::fields::{difference, is_empty, unite};
use super::job::is_job;
use super::managers::{
    LAST_APPLIED, UNTRACKED, entries, field_set, gives_way, has, is_apply, manager, own_entry,
};
use super::{helm, untracked};
use crate::cluster::api::{MANAGER, PATCH_MANAGER};
use crate::cluster::desired::Item;
use crate::cluster::well_known::{KEEP, RESOURCE_POLICY, is_volume};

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
        if is_volume(&item.identity) || is_job(&item.identity) {
            return None;
        }
        let (own, is_new) = (own_entry(live), own_entry(before).is_none());
        let is_helms = |entry: &ManagedFieldsEntry| {
            entry.subresource.is_none()
                && helm::is_manager(manager(entry))
                && helm::is_same_release(item, live)
        };
        let (mut taken, mut others, mut installer) = (json!({}), Vec::new(), None);
        for entry in entries(live).filter(|&entry| Some(entry) != own) {
            let (installed, left) = match manager(entry) {
                UNTRACKED => untracked::partition(field_set(entry), item, live),
                // A run was killed between its patch and its apply.
                PATCH_MANAGER => (field_set(entry).clone(), json!({})),
                _ if is_new && (is_installer(entry) || is_helms(entry)) => all_but_keep(entry),
                _ => (json!({}), field_set(entry).clone()),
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
        unite(&mut self.taken, field_set(&self.own));
        self.others.push(ManagedFieldsEntry { fields_v1: Some(FieldsV1(self.taken)), ..self.own });
        self.others
    }
}

/// Whoever marked the object to be kept, the mark must not go because the config lacks it.
fn all_but_keep(entry: &ManagedFieldsEntry) -> (Value, Value) {
    let keep = json!({"f:metadata": {"f:annotations": {format!("f:{KEEP}"): {}, format!("f:{RESOURCE_POLICY}"): {}}}});
    let taken = difference(field_set(entry), &keep);
    let left = difference(field_set(entry), &taken);
    (taken, left)
}

fn is_installer(entry: &ManagedFieldsEntry) -> bool {
    let name = manager(entry);
    let has_applied = has(entry, &["f:metadata", "f:annotations", &format!("f:{LAST_APPLIED}")])
        && (gives_way(name) || !is_apply(entry));
    let sends_whole_objects = ["kubectl", "kubectl-create", "kubectl-replace"].contains(&name);
    entry.subresource.is_none() && (has_applied || sends_whole_objects)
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
