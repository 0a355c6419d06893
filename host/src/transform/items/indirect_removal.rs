//! Refuses the metadata by which a guest that may not remove an object could get rid of it anyway.

use super::{Items, Result, Slot};
use crate::config::Capability;
use crate::diagnostic::Diagnostic;
use crate::resource::{Node, Object, hook};

/// Annotations that decide whether an object is applied at all: to kfx, kustomize and kpt, and to
/// Helm, which applies a hook only at some events.
const DECISIVE: [&str; 2] = [Object::LOCAL_CONFIG, hook::HOOK];

/// Keeps the object when a later config drops it.
const KEEP: &str = "kfx/keep";

impl Items {
    pub(super) fn refuse_withdrawn_secrets(&self) -> Result<()> {
        for (given, slot) in
            self.given.iter().zip(&self.slots).filter(|(_, slot)| slot.is_data_hidden)
        {
            if let Some(field) = withdrawing_field(given, &slot.draft) {
                let deed = format!("change `{field}` on {given}");
                return Err(self.grants.refusal(Capability::Secrets, &deed));
            }
        }
        Ok(())
    }

    /// With a Namespace or a CRD, the garbage collector would delete all that is in it, whether
    /// the guest was given that or not.
    pub(super) fn refuse_owners_for_namespaces_and_crds(&self) -> Result<()> {
        for (id, slot) in self.present() {
            let (before, after) = (self.given.get(id as usize), &slot.draft);
            let is_namespace_or_crd = after.is("", "Namespace")
                || after.is("apiextensions.k8s.io", "CustomResourceDefinition");
            let had_them = before.is_some_and(|before| {
                owners(before) == owners(after) && before.identity() == after.identity()
            });
            let protects = |slot: &Slot| slot.is_data_hidden || !slot.is_writable;
            if is_namespace_or_crd
                && !owners(after).is_empty()
                && !had_them
                && self.slots.iter().any(protects)
            {
                return Err(Diagnostic::new(format!("it may not give {after} `ownerReferences`"))
                    .cause("what is in it would go with its owner")
                    .hint("only a step with `secrets` and no `select` or `exclude` may"));
            }
        }
        Ok(())
    }
}

fn withdrawing_field(before: &Object, after: &Object) -> Option<&'static str> {
    if let Some(key) = DECISIVE.iter().find(|k| annotation(before, k) != annotation(after, k)) {
        return Some(key);
    }
    if is_kept(before) && !is_kept(after) {
        return Some(KEEP);
    }
    // The garbage collector deletes an object whose owners do not exist.
    (!owners(after).is_empty() && owners(after) != owners(before)).then_some("ownerReferences")
}

fn annotation<'a>(object: &'a Object, key: &str) -> Option<&'a Node> {
    object.annotations()?.get(key)
}

fn is_kept(object: &Object) -> bool {
    annotation(object, KEEP).and_then(Node::text).is_some_and(|value| value != "false")
}

fn owners(object: &Object) -> &[Node] {
    object.body().find(&["metadata", "ownerReferences"]).map_or(&[], Node::items)
}
