//! Who owns which fields of a live object, by its `managedFields`.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{FieldsV1, ManagedFieldsEntry, ObjectMeta};
use serde_json::{Value, json};

use crate::cluster::api::MANAGER;

pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// The server's name for whoever wrote an object before it tracked managers.
const UNTRACKED: &str = "before-first-apply";

/// Whether kfx takes fields from this manager unasked: kubectl in any guise, kfctl, or itself.
pub fn gives_way(manager: &str) -> bool {
    manager.starts_with("kubectl") || ["kfctl", MANAGER, UNTRACKED].contains(&manager)
}

pub fn entries(live: &ObjectMeta) -> impl Iterator<Item = &ManagedFieldsEntry> {
    live.managed_fields.iter().flatten()
}

pub fn own_entry(live: &ObjectMeta) -> Option<&ManagedFieldsEntry> {
    entries(live).find(|entry| manager(entry) == MANAGER && is_apply(entry))
}

pub fn manager(entry: &ManagedFieldsEntry) -> &str {
    entry.manager.as_deref().unwrap_or_default()
}

fn is_apply(entry: &ManagedFieldsEntry) -> bool {
    entry.operation.as_deref() == Some("Apply")
}

/// Whether `entry` has anything at or under `path`, whose steps are spelt as in `fieldsV1`.
pub fn has(entry: &ManagedFieldsEntry, path: &[&str]) -> bool {
    let fields = entry.fields_v1.as_ref().map(|fields| &fields.0);
    fields.is_some_and(|root| path.iter().try_fold(root, Value::get).is_some())
}

/// `managedFields` with the fields of whoever installed the object moved to kfx, if there are any.
/// Left with that installer, a field would outlive its removal from the manifests.
///
/// Once the object is kfx's, what someone adds to it by hand is theirs to keep.
pub fn adopted(live: &ObjectMeta, is_ours: bool) -> Option<Vec<ManagedFieldsEntry>> {
    let last_applied = format!("f:{LAST_APPLIED}");
    let is_installer = |entry: &ManagedFieldsEntry| {
        let name = manager(entry);
        let has_installed = ["kubectl", "kubectl-create"].contains(&name) && !is_ours;
        let has_applied = has(entry, &["f:metadata", "f:annotations", &last_applied]);
        entry.subresource.is_none()
            && name != MANAGER
            && (has_installed
                || name == UNTRACKED
                || has_applied && (gives_way(name) || !is_apply(entry)))
    };
    let (installers, mut rest): (Vec<_>, Vec<_>) = entries(live).cloned().partition(is_installer);
    let own = own_entry(live);
    let mut merged = own.or(installers.first())?.clone();
    if installers.is_empty() {
        return None;
    }
    rest.retain(|entry| Some(entry) != own);

    let mut fields = json!({});
    for set in (own.into_iter().chain(&installers)).filter_map(|entry| entry.fields_v1.as_ref()) {
        unite(&mut fields, &set.0);
    }
    if let Some(fields) = fields.as_object_mut() {
        fields.remove("f:status");
        // A Secret's keys are stored under `data`, however they were sent.
        if let Some(keys) = fields.remove("f:stringData") {
            unite(fields.entry("f:data").or_insert(json!({})), &keys);
        }
    }
    merged.manager = Some(MANAGER.into());
    merged.operation = Some("Apply".into());
    merged.fields_v1 = Some(FieldsV1(fields));
    rest.push(merged);
    Some(rest)
}

pub fn unite(into: &mut Value, from: &Value) {
    for (step, below) in from.as_object().into_iter().flatten() {
        if let Some(steps) = into.as_object_mut() {
            unite(steps.entry(step).or_insert(json!({})), below);
        }
    }
}
