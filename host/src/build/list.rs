//! Rules for the whole list: one object for each identity, and picking applications.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnostic::Diagnostic;
use crate::resource::{Located, Object, Scopes, hook};

/// Keeps the first of equal objects. Two different ones with one identity are an error.
pub(super) fn distinct(objects: Vec<Object>) -> Result<Vec<Object>, Diagnostic> {
    let scopes = Scopes::of(&objects);
    let mut places = FxHashMap::default();
    let mut kept: Vec<Object> = Vec::with_capacity(objects.len());
    for object in objects {
        match places.entry(scopes.identity(&object)) {
            Entry::Vacant(place) => {
                place.insert(kept.len());
                kept.push(object);
            }
            Entry::Occupied(place) if kept[*place.get()].body() == object.body() => {}
            Entry::Occupied(place) => {
                let first = &kept[*place.get()];
                let hint = match hook::is_hook(first.body()) || hook::is_hook(object.body()) {
                    true => {
                        "unlike Helm, kfx needs a name of its own for each hook; turn one of them off in the chart's values"
                    }
                    false => "keep one of them, and change it with a patch",
                };
                let first = first.origin();
                return Err(Diagnostic::new(format!(
                    "{} differs from the one at {first}",
                    place.key()
                ))
                .at(object.origin())
                .hint(hint));
            }
        }
    }
    Ok(kept)
}

/// Keeps the objects of the applications `wanted`, or all if none is, and returns the rest.
pub(super) fn pick(
    objects: &mut Vec<Object>,
    wanted: &[Located<String>],
) -> Result<Vec<Object>, Diagnostic> {
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let mut seen = FxHashSet::default();
    let known: Vec<&str> = objects
        .iter()
        .filter_map(|o| o.application.as_deref())
        .filter(|name| seen.insert(*name))
        .collect();
    if let Some(name) = wanted.iter().find(|name| !seen.contains(name.as_str())) {
        let fault = Diagnostic::new(format!("there is no application `{name}`")).at(name.origin);
        return Err(fault.suggest(name, known));
    }
    let is_wanted =
        |object: &Object| wanted.iter().any(|name| object.application.as_deref() == Some(name));
    Ok(objects.extract_if(.., |object| !is_wanted(object)).collect())
}
