//! Tells kfx what a script did, once the script has ended.

use kfx_sdk::{Context, Hint, Object, Result, Until, Value as Json, anyhow, json, pointer};

use crate::access::{needs_secrets, require_writable};
use crate::changes::{self, Change};
use crate::convert::to_json;
use crate::objects::Objects;
use crate::state::{Source, Violation};

pub enum Failure {
    /// The script changed a field that it may not change.
    Forbidden {
        object: usize,
        path: Vec<String>,
        reason: kfx_sdk::Error,
    },
    Invalid(kfx_sdk::Error),
}

pub fn commit(objects: Objects) -> Result<(), Failure> {
    let slots = objects.state.slots.borrow();
    let mut edits = Vec::new();
    // All are checked before any is written, so that the script can be run again on the same list.
    for (index, slot) in slots.iter().enumerate().filter(|(_, slot)| !slot.is_removed.get()) {
        let (Some(object), Some(old), Some(new)) =
            (slot.given(), slot.original.get(), objects.converted(index))
        else {
            continue;
        };
        for change in changes::between(old, new, objects.heap) {
            authorize(objects, object, &change).map_err(|reason| {
                let path = change.path.iter().map(ToString::to_string).collect();
                Failure::Forbidden { object: index, path, reason }
            })?;
            edits.push((object, change));
        }
    }
    write(objects, &edits).map_err(Failure::Invalid)
}

fn authorize(objects: Objects, object: &Object, change: &Change) -> Result<()> {
    let field = change.path.join(".");
    require_writable(object, &format!("change `{field}` of"))?;
    if objects.state.hides_data(object) && change.path.first() != Some(&"metadata") {
        return Err(needs_secrets(format_args!("change `{field}` of {object}")));
    }
    Ok(())
}

/// kfx checks this too, but not in a pod template, and cannot name the key that a script set.
fn require_string_labels(at: &str, json: &Json) -> Result<()> {
    for (inner, value) in pointer::scalars(json).into_iter().filter(|_| !json.is_array()) {
        let whole = format!("{at}{inner}");
        let keys = Vec::from_iter(whole.rsplit('/').take(3));
        if let [key, map @ ("labels" | "annotations"), "metadata"] = keys[..]
            && (value.is_number() || value.is_boolean())
        {
            let key = key.replace("~1", "/").replace("~0", "~");
            return Err(anyhow!("`{key}` in its {map} is not a string")
                .hint("put it in quotes, or use `str`"));
        }
    }
    Ok(())
}

fn write(objects: Objects, edits: &[(&Object, Change)]) -> Result<()> {
    for (object, change) in edits {
        match change.value {
            Some(value) => {
                let json = to_json(value, &change.path).with_context(|| object.to_string())?;
                require_string_labels(&change.pointer(), &json)
                    .with_context(|| object.to_string())?;
                object.set(&change.pointer(), json);
            }
            None => object.unset(&change.pointer()),
        }
    }
    let (state, slots) = (objects.state, objects.state.slots.borrow());
    let mut handles: Vec<Object> = Vec::new();
    for (index, slot) in slots.iter().enumerate() {
        handles.push(match slot.source {
            Source::Given(ref object) => object.clone(),
            Source::Added { beside, .. } => {
                let json = to_json(objects.dict(index), &[]).context("an added object")?;
                state.items.add(json, beside.map(|index| &handles[index]))
            }
        });
    }
    for dependency in &*state.dependencies.borrow() {
        let on = dependency.index.map_or(&dependency.on, |index| handles[index].reference());
        handles[dependency.object].depends_on(on, until(&dependency.until)?);
    }
    for Violation { object, pointer, text, line, is_denied } in &*state.violations.borrow() {
        let id = object.map(|index| handles[index].id());
        state.items.report(
            if *is_denied { "deny" } else { "warn" },
            json!({"object": id, "pointer": pointer, "text": text, "line": line}),
        );
    }
    for (handle, _) in handles.iter().zip(&*slots).filter(|(_, slot)| slot.is_removed.get()) {
        handle.remove();
    }
    Ok(())
}

pub fn until(text: &str) -> Result<Until<'_>> {
    match (text, text.split_once('=')) {
        ("exists", _) => Ok(Until::Exists),
        ("ready", _) => Ok(Until::Ready),
        (_, Some(("condition", kind))) => Ok(Until::Condition(kind)),
        (_, Some(("field", pointer))) => Ok(Until::Field(pointer)),
        _ => Err(anyhow!("`until` is `ready`, `exists`, `condition=TYPE` or `field=POINTER`")),
    }
}
