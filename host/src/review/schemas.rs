//! Folds the schemas of a CRD, which are most of an upgrade's lines, into a line each.

use std::collections::{BTreeMap, BTreeSet};

use super::Change;
use crate::cluster::{Forms, is_crd};
use crate::resource::{Fields, Map, Node};
use crate::text::counted;

const SCHEMA: &str = "openAPIV3Schema";
const FOLDED: &str = "(folded)";
const NAMED: usize = 5;

pub fn fold(before: Option<&mut Node>, after: Option<&mut Node>) {
    let mut old = BTreeMap::new();
    for (version, schema) in before.into_iter().flat_map(schemas) {
        old.insert(version, std::mem::replace(schema, FOLDED.into()));
    }
    for (version, schema) in after.into_iter().flat_map(schemas) {
        *schema = match old.get(&version).filter(|old| *old != schema) {
            Some(old) => describe(old, schema).as_str().into(),
            None => FOLDED.into(),
        };
    }
}

/// The fields that a change takes out of a CRD's schemas.
pub fn removed_fields(change: &Change) -> Vec<String> {
    let Forms { before: Some(mut before), after: Some(mut after) } = change.forms.clone() else {
        return Vec::new();
    };
    let mut tally = Tally::default();
    if is_crd(change.identity()) {
        let old = BTreeMap::from_iter(schemas(&mut before));
        for (version, new) in schemas(&mut after) {
            old.get(&version).inspect(|old| tally.compare("", old, new));
        }
    }
    Vec::from_iter(BTreeSet::from_iter(tally.removed))
}

/// By the name of their version. A `v1beta1` CRD may have one for all versions.
fn schemas(crd: &mut Node) -> Vec<(String, &mut Node)> {
    let mut found = Vec::new();
    for (key, value) in
        crd.get_mut("spec").and_then(Node::as_map_mut).into_iter().flat_map(Map::iter_mut)
    {
        if key == "validation" {
            found.extend(value.get_mut(SCHEMA).map(|schema| (String::new(), schema)));
        } else if let Some(versions) = value.as_list_mut().filter(|_| key == "versions") {
            for version in versions.make_mut() {
                let name = version.field("name").str().to_owned();
                found.extend(version.find_mut(&["schema", SCHEMA]).map(|schema| (name, schema)));
            }
        }
    }
    found
}

#[derive(Default)]
struct Tally {
    added: usize,
    changed: usize,
    /// The server drops these from the objects that have them.
    removed: Vec<String>,
}

fn describe(old: &Node, new: &Node) -> String {
    let mut tally = Tally::default();
    tally.compare("", old, new);
    let Tally { added, changed, removed } = tally;
    let mut named = removed[..removed.len().min(NAMED)].join(", ");
    named += if removed.len() > NAMED { ", …" } else { "" };
    let parts = [
        (added > 0).then(|| format!("{} added", counted(added, "field"))),
        (changed > 0).then(|| format!("{} changed", counted(changed, "field"))),
        (!removed.is_empty())
            .then(|| format!("{} removed ({named})", counted(removed.len(), "field"))),
    ];
    match Vec::from_iter(parts.into_iter().flatten()).join(", ") {
        none if none.is_empty() => "(folded) only descriptions changed".to_owned(),
        parts => format!("(folded) {parts}"),
    }
}

impl Tally {
    fn compare(&mut self, path: &str, old: &Node, new: &Node) {
        const NESTED: [&str; 2] = ["additionalProperties", "items"];

        if old == new {
            return;
        }
        let mut keys = old.entries().chain(new.entries()).map(|(key, _)| key.as_str());
        let is_rule = |key| !["description", "properties"].contains(&key) && !NESTED.contains(&key);
        let differs = keys.any(|key| is_rule(key) && old.get(key) != new.get(key));
        self.changed += usize::from(differs || old.as_map().is_none() || new.as_map().is_none());
        NESTED.iter().for_each(|key| self.compare(path, old.field(key), new.field(key)));
        let keeps_unknown =
            new.field("x-kubernetes-preserve-unknown-fields").boolean() == Some(true);
        let (old, new) = (old.field("properties"), new.field("properties"));
        self.added += new.entries().filter(|(key, _)| old.get(key).is_none()).count();
        for (key, was) in old.entries() {
            let path = if path.is_empty() { key.to_string() } else { format!("{path}.{key}") };
            match new.get(key) {
                Some(is) => self.compare(&path, was, is),
                None if keeps_unknown => self.changed += 1,
                None => self.removed.push(path),
            }
        }
    }
}
