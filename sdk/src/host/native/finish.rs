//! Checks what a transformer left behind, and makes it the outcome.
//!
//! A transformer answers only for what it did. An object that was invalid when it came may stay so.

use std::collections::BTreeMap;

use super::identity::{is_path_segment, path_segments, reference};
use super::list::List;
use super::{Host, Input, dependencies, protection, unwrap};
use crate::testing::Outcome;
use crate::{Result, Value, bail, ensure};

impl Host {
    /// The messages, reports and accesses so far.
    pub fn take_outcome(&self) -> Outcome {
        self.outcome.take()
    }

    /// Gives `outcome` its objects and edges, and returns the list as a next step would get it.
    pub fn finish(&self, outcome: &mut Outcome) -> Result<Vec<Input>> {
        let mut list = self.list.take();
        unwrap::unwrap_lists(&mut list)?;
        refuse_invalid_objects(&list)?;
        refuse_duplicates(&list)?;
        protection::check(&list)?;
        outcome.edges = dependencies::edges(&list)?;
        outcome.objects = list.present().map(|(_, item)| item.value.clone()).collect();
        let inputs = list.present().map(|(_, item)| Input {
            value: item.value.clone(),
            application: item.application.clone(),
            is_writable: item.is_writable,
        });
        Ok(inputs.collect())
    }
}

fn refuse_duplicates(list: &List) -> Result<()> {
    let scopes = list.scopes();
    let mut by_identity = BTreeMap::new();
    for (_, item) in list.present() {
        let Some(other) = by_identity.insert(scopes.identity(&item.value), item) else { continue };
        // A new CRD can make one identity of two that were given in different namespaces.
        let originals = item.original.as_ref().zip(other.original.as_ref());
        let were_one = originals.is_some_and(|(one, other)| {
            scopes.identity(one) == scopes.identity(other)
                && !reference(one).is_same(&reference(other))
        });
        ensure!(were_one, "{} is in the list twice", scopes.normalize(reference(&item.value)));
    }
    Ok(())
}

fn refuse_invalid_objects(list: &List) -> Result<()> {
    for (_, item) in list.present() {
        if let Some(flaw) = flaw(&item.value)
            && item.original.as_ref().and_then(self::flaw).is_none()
        {
            let name = reference(item.original.as_ref().unwrap_or(&item.value));
            bail!("it left {name} invalid: {flaw}");
        }
    }
    Ok(())
}

/// Why no API server would take `object`, whatever its kind.
fn flaw(object: &Value) -> Option<String> {
    let metadata = &object["metadata"];
    let required = [
        ("apiVersion", &object["apiVersion"]),
        ("kind", &object["kind"]),
        ("metadata.name", &metadata["name"]),
    ];
    if let Some((key, _)) = required.iter().find(|(_, v)| v.as_str().is_none_or(str::is_empty)) {
        return Some(format!("`{key}` is missing, or is not a string"));
    }
    let is_text = |value: &Value| value.is_string() || value.is_null();
    if !is_text(&metadata["namespace"]) {
        return Some("`metadata.namespace` is not a string".into());
    }
    if let Some(part) = path_segments(&reference(object)).find(|part| !is_path_segment(part)) {
        return Some(format!("`{part}` cannot be part of an object's name"));
    }
    let holds_text =
        |map: &Value| map.is_null() || map.as_object().is_some_and(|map| map.values().all(is_text));
    let key = ["labels", "annotations"].into_iter().find(|key| !holds_text(&metadata[key]))?;
    Some(format!("`metadata.{key}` is not a map of strings"))
}
