//! Refuses the indirect ways to delete or replace an object that a transformer may not remove.
//!
//! Such an object is protected: it is read-only, or it is a Secret whose data is hidden.

use std::collections::BTreeMap;

use super::identity::{Scopes, identity, reference};
use super::json::items_of;
use super::list::{Item, List};
use super::secret::is_secret;
use crate::entry::text;
use crate::{Ref, Result, Value, bail, ensure, scope};

/// Annotations that decide whether an object is applied at all.
const DECISIVE_ANNOTATIONS: [&str; 2] = ["config.kubernetes.io/local-config", "helm.sh/hook"];

/// Keeps the object when a later config drops it.
const KEEP: &str = "kfx/keep";

pub(super) fn check(list: &List) -> Result<()> {
    for item in list.items.iter().filter(|item| item.hides_data) {
        if let Some(field) = item.original.as_ref().and_then(|o| deleting_field(o, &item.value)) {
            bail!("changing `{field}` on {item} needs `Secrets`");
        }
    }
    if list.items.iter().any(is_protected) {
        list.present().try_for_each(|(_, item)| refuse_new_owners(item))?;
    }
    refuse_replacements(list)
}

fn is_protected(item: &Item) -> bool {
    item.hides_data || !item.is_writable
}

/// The field whose change could keep the object off the cluster, or have it deleted.
fn deleting_field(before: &Value, after: &Value) -> Option<&'static str> {
    fn annotation<'a>(object: &'a Value, key: &str) -> Option<&'a Value> {
        object["metadata"]["annotations"].get(key)
    }
    let is_kept = |object| {
        annotation(object, KEEP).is_some_and(|value| {
            !matches!(value, Value::Null | Value::Array(_) | Value::Object(_))
                && text(value) != "false"
        })
    };
    let has_changed = |key: &&str| annotation(before, key) != annotation(after, key);
    let has_new_owners = !owners(after).is_empty() && owners(after) != owners(before);
    (DECISIVE_ANNOTATIONS.into_iter().find(has_changed))
        .or((is_kept(before) && !is_kept(after)).then_some(KEEP))
        .or(has_new_owners.then_some("ownerReferences"))
}

/// With a Namespace or a CRD, the garbage collector would delete all that is in it.
fn refuse_new_owners(item: &Item) -> Result<()> {
    let object = reference(&item.value);
    let holds_others = [("", "Namespace"), scope::CRD].contains(&(object.group(), &object.kind));
    let had_them = item.original.as_ref().is_some_and(|original| {
        owners(original) == owners(&item.value) && reference(original).is_same(&object)
    });
    ensure!(
        !holds_others || owners(&item.value).is_empty() || had_them,
        "giving {item} `ownerReferences` needs `Secrets`, and no read-only object in the list"
    );
    Ok(())
}

fn owners(object: &Value) -> &[Value] {
    items_of(&object["metadata"]["ownerReferences"])
}

/// Refuses an added or renamed object that the cluster could take for a protected one.
fn refuse_replacements(list: &List) -> Result<()> {
    // A Secret that was renamed is protected under both names.
    let mut protected = BTreeMap::<_, Vec<_>>::new();
    for (id, item) in (0..).zip(&list.items).filter(|(_, item)| is_protected(item)) {
        for version in item.original.iter().chain([&item.value]) {
            protected.entry(served_name(version)).or_default().push((id, item, version));
        }
    }
    let originals = list.items.iter().filter_map(|item| item.original.as_ref());
    let scopes = Scopes::of(originals.chain(list.present().map(|(_, item)| &item.value)));

    for (id, item) in list.present().filter(|(_, item)| item.has_new_identity()) {
        let Some(namesakes) = protected.get(&served_name(&item.value)) else { continue };
        let is_cluster_scoped = scopes.is_cluster_scoped(&served_as(namesakes[0].2));
        // An object that names no namespace may end up in any.
        let may_be_one = |one: &Value, other: &Value| {
            let namespaces = reference(one).namespace.zip(reference(other).namespace);
            served_name(one) == served_name(other)
                && (is_cluster_scoped || namespaces.is_none_or(|(one, other)| one == other))
        };
        for &(other_id, other, version) in namesakes {
            // Two objects that could be taken for one when they came may stay so under a new name.
            let originals = item.original.as_ref().zip(other.original.as_ref());
            let were_renamed_together = originals.is_some_and(|(own, others)| {
                identity(reference(others)) != identity(reference(version))
                    && may_be_one(own, others)
            });
            ensure!(
                other_id == id || !may_be_one(&item.value, version) || were_renamed_together,
                "{item} could replace {}, which {}",
                reference(version),
                if other.is_writable { "needs `Secrets`" } else { "is not writable" }
            );
        }
    }
    Ok(())
}

/// The group, the kind and the name. kubectl also finds a kind that is written in lower case.
fn served_name(object: &Value) -> (String, String, String) {
    let (group, kind, _, name) = identity(served_as(object));
    (group, kind.to_ascii_lowercase(), name)
}

/// `extensions` held a second view of objects that live in other groups.
fn served_as(object: &Value) -> Ref {
    let mut name = reference(object);
    let api_version = match (name.group(), &*name.kind) {
        _ if is_secret(object) => "v1",
        ("extensions", "DaemonSet" | "Deployment" | "ReplicaSet") => "apps/v1",
        ("extensions", "Ingress" | "NetworkPolicy") => "networking.k8s.io/v1",
        ("extensions", "PodSecurityPolicy") => "policy/v1",
        _ => return name,
    };
    name.api_version = api_version.into();
    name
}
