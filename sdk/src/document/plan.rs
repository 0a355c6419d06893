//! Decides which of a collection's entries stay, so that each comment stays with its entry.

use std::collections::BTreeMap;

use super::splice::Aliases;
use super::tree::Entry;
use crate::{Map, Value};

/// How far ahead a list's item is sought. Beyond that, items are rewritten where they stand.
const LOOKAHEAD: usize = 32;

#[derive(Default)]
pub(super) struct Plan<'a> {
    /// For each entry, its old and new value, or none if it goes.
    pub changes: Vec<Option<(&'a Value, &'a Value)>>,
    pub added: Vec<Addition<'a>>,
}

pub(super) struct Addition<'a> {
    /// The entry that it follows, unless it comes first.
    pub after: Option<usize>,
    pub key: Option<&'a str>,
    pub value: &'a Value,
}

impl<'a> Plan<'a> {
    pub fn for_list(mut old: &'a [Value], mut new: &'a [Value]) -> Self {
        let is_ahead =
            |item, list: &[Value]| list.iter().take(LOOKAHEAD).any(|next| is_same(next, item));
        let mut plan = Self::default();
        let mut after = None;
        while let [value, new_rest @ ..] = new {
            let (goes, comes) = match old {
                [] => (false, true),
                [item, ..] if is_same(item, value) => (false, false),
                [item, old_rest @ ..] => (is_ahead(value, old_rest), is_ahead(item, new_rest)),
            };
            if goes && !(comes && new.len() > old.len()) {
                plan.changes.push(None);
                old = &old[1..];
            } else if comes {
                plan.added.push(Addition { after, key: None, value });
                new = new_rest;
            } else {
                after = Some(plan.changes.len());
                plan.changes.push(Some((&old[0], value)));
                (old, new) = (&old[1..], new_rest);
            }
        }
        plan.changes.extend(old.iter().map(|_| None));
        plan
    }

    pub fn for_map(
        entries: &[Entry],
        old: &'a Map<String, Value>,
        new: &'a Map<String, Value>,
        aliases: Aliases,
    ) -> Self {
        // Of a repeated key, only the last counts.
        let written: BTreeMap<_, _> = entries.iter().map(|e| (&e.key, e.start)).collect();
        let change = |entry: &Entry| match (old.get(&entry.key), new.get(&entry.key)) {
            (Some(_), None) => None,
            (Some(old), Some(new)) if written[&entry.key] == entry.start => Some((old, new)),
            _ => Some((&Value::Null, &Value::Null)),
        };
        let is_added = |(key, new): &(&String, &Value)| match old.get(*key) {
            None => true,
            Some(inherited) => {
                aliases == Aliases::Expand && !written.contains_key(key) && inherited != *new
            }
        };
        let after = entries.len().checked_sub(1);
        let add = |(key, value): (&'a String, _)| Addition { after, key: Some(key), value };
        Self {
            changes: entries.iter().map(change).collect(),
            added: new.iter().filter(is_added).map(add).collect(),
        }
    }
}

/// An item that has changed is still known by its `id` or `name`. Taken for another, it would be
/// written anew, and `1.10` would come back as `1.1`.
fn is_same(one: &Value, other: &Value) -> bool {
    match ["id", "name"].into_iter().find(|key| !one[key].is_null() || !other[key].is_null()) {
        Some(key) => one[key] == other[key],
        None => one == other,
    }
}
