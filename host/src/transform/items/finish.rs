//! Checks what a guest left behind, and makes it the new list.
//!
//! A guest answers only for what it did. An object that was invalid, or had a namesake, when it
//! came may stay so.

use rustc_hash::FxHashMap;

use super::reference::is_segment;
use super::{Items, Result};
use crate::diagnostic::Diagnostic;
use crate::resource::{Identity, Node, Object, Scalar, Scopes};
use crate::transform::lookup::Destination;
use crate::transform::{Change, GuestReport, StepOutcome, Transformed};

impl Items {
    pub fn finish(
        mut self,
        reports: Vec<GuestReport>,
        destination: Destination<'_>,
    ) -> Result<Transformed> {
        self.unwrap_lists()?;
        self.refuse_withdrawn_secrets()?;
        self.refuse_owners_for_namespaces_and_crds()?;
        let scopes = Scopes::of(self.present().map(|(_, slot)| &slot.draft));
        let mut outcome = StepOutcome {
            name: self.cause.what.clone(),
            origin: self.cause.origin,
            reports,
            ..StepOutcome::default()
        };
        let present: Vec<usize> = self.present().map(|(id, _)| id as usize).collect();
        let mut objects = Vec::with_capacity(present.len());
        for &index in &present {
            objects.push(self.commit(index, &scopes, &mut outcome)?);
        }
        let is_renamed = |change: &Change| change.before.identity() != change.after.identity();
        if !outcome.added.is_empty() || outcome.changed.iter().any(is_renamed) {
            self.refuse_replacements(destination)?;
            self.refuse_namesakes(&scopes)?;
            follow_renames(&mut objects, &outcome.changed, &scopes);
        }
        let given = self.given.iter().zip(&self.slots);
        outcome.removed =
            given.filter(|(_, slot)| slot.is_removed).map(|(o, _)| o.clone()).collect();
        let position = |index| Some(index).filter(|&index| index < self.given.len());
        let positions = present.into_iter().map(position).collect();
        Ok(Transformed { objects, positions, steps: vec![outcome] })
    }

    /// The object that a draft becomes.
    fn commit(
        &mut self,
        index: usize,
        scopes: &Scopes,
        outcome: &mut StepOutcome,
    ) -> Result<Object> {
        let (given, draft) = (self.given.get(index), &mut self.slots[index].draft);
        let mut needs = std::mem::take(&mut draft.needs);
        let old_needs = given.map_or(0, |given| given.needs.len());
        if needs.len() > old_needs {
            for need in &mut needs[old_needs..] {
                need.on = scopes.normalize(need.on.clone());
                outcome.edges.push((scopes.identity(draft), need.on.clone()));
            }
            needs.sort();
            needs.dedup();
        }
        let mut object = given.unwrap_or(draft).clone();
        object.needs = needs;
        if given.is_some_and(|given| given.body() == draft.body()) {
            return Ok(object);
        }
        if let Some(flaw) = flaw(draft).filter(|_| given.and_then(flaw).is_none()) {
            return Err(Diagnostic::new(format!("it left {object} invalid: {flaw}")));
        }
        object.edit(&self.cause, |body| *body = draft.body().clone());
        match given {
            Some(given) => {
                outcome.changed.push(Change { before: given.clone(), after: object.clone() })
            }
            None => outcome.added.push(object.clone()),
        }
        Ok(object)
    }

    fn refuse_namesakes(&self, scopes: &Scopes) -> Result<()> {
        let mut came_as = FxHashMap::default();
        for (id, slot) in self.present() {
            let now = scopes.identity(&slot.draft);
            let before = self.given.get(id as usize).map(|given| scopes.identity(given));
            let other = came_as.insert(now.clone(), before.clone());
            if other.is_some_and(|other| other.is_none() || other != before) {
                return Err(Diagnostic::new(format!("it left two objects named {now}")).hint(
                    "a transformer should change the object that is there, or remove it first",
                ));
            }
        }
        Ok(())
    }
}

/// Points the dependencies that earlier steps recorded at the new names of their objects.
fn follow_renames(objects: &mut [Object], changes: &[Change], scopes: &Scopes) {
    let names = |change: &Change| (scopes.identity(&change.before), scopes.identity(&change.after));
    let mut renamed: FxHashMap<Identity, Identity> = changes.iter().map(names).collect();
    for object in &*objects {
        renamed.remove(&scopes.identity(object));
    }
    for need in objects.iter_mut().flat_map(|object| &mut object.needs) {
        if let Some(name) = renamed.get(&need.on) {
            need.on = name.clone();
        }
    }
}

/// Why no API server would take `object`, whatever its kind.
fn flaw(object: &Object) -> Option<String> {
    let is_string = |node: &Node| node.as_scalar().is_some_and(Scalar::is_string);
    let field = |path: &[&str]| object.body().find(path).filter(|node| !node.is_null());
    for path in [&["apiVersion"][..], &["kind"], &["metadata", "name"]] {
        if !field(path).is_some_and(|node| is_string(node) && node.text() != Some("")) {
            return Some(format!("`{}` is missing, or is not a string", path.join(".")));
        }
    }
    if !field(&["metadata", "namespace"]).is_none_or(is_string) {
        return Some("`metadata.namespace` is not a string".to_owned());
    }
    let names = [object.name()].into_iter().chain(object.namespace());
    if let Some(name) = names.chain(object.api_version().splitn(2, '/')).find(|n| !is_segment(n)) {
        return Some(format!("`{name}` cannot be part of an object's name"));
    }
    let holds_strings = |node: &Node| {
        node.as_map().is_some_and(|map| map.values().all(|v| is_string(v) || v.is_null()))
    };
    let mut maps = ["labels", "annotations"].into_iter();
    let key = maps.find(|key| !field(&["metadata", key]).is_none_or(holds_strings))?;
    Some(format!("`metadata.{key}` is not a map of strings"))
}
