//! Warnings about a script that ran to its end, and probably did not do what its author meant.

use kfx_sdk::{Value as Json, json};

use crate::changes;
use crate::objects::Objects;
use crate::state::{Slot, Source, State};

pub fn warn(objects: Objects) {
    let state = objects.state;
    let warn = |text: String, line| state.items.report("warn", json!({"text": text, "line": line}));
    for (kind, line) in &*state.absent_kinds.borrow() {
        misspelt_kind(kind, state).into_iter().for_each(|text| warn(text, *line));
    }
    let slots = state.slots.borrow();
    let is_hidden_secret = |slot: &Slot| slot.given().is_some_and(|it| state.hides_data(it));
    let saw_secret = slots.iter().any(|it| it.original.get().is_some() && is_hidden_secret(it));
    for (template, index) in objects.templates() {
        let (Source::Added { line, .. }, Some(added)) =
            (&slots[index].source, slots[index].original.get())
        else {
            continue;
        };
        if !changes::between(added, template, objects.heap).is_empty() {
            let text =
                "a dict changed after `add` had copied it; change the one that `add` returns";
            warn(text.into(), *line);
        }
        if saw_secret && is_empty_secret(added) {
            let text =
                "this adds a Secret with no data; to copy one, the step needs `allow: [secrets]`";
            warn(text.into(), *line);
        }
    }
}

/// A policy on `deployments` would otherwise pass, having looked at nothing.
fn misspelt_kind(typed: &str, state: &State) -> Option<String> {
    if state.items.iter().any(|object| object.kind() == typed) {
        return None;
    }
    let lower = typed.to_lowercase();
    let is_near = |kind: &str| {
        let kind = kind.to_lowercase();
        let is_plural = lower == format!("{kind}es")
            || lower.strip_suffix("ies").is_some_and(|stem| kind == format!("{stem}y"));
        is_plural || strsim::osa_distance(&kind, &lower) <= usize::from(kind.len() > 3)
    };
    match state.items.iter().find(|object| is_near(object.kind())) {
        Some(meant) => Some(format!("no object has the kind `{typed}`; is it `{}`?", meant.kind())),
        None if lower == typed => {
            Some(format!("`{typed}` is no kind; write it as a manifest does"))
        }
        None => None,
    }
}

fn is_empty_secret(object: &Json) -> bool {
    object["kind"] == "Secret" && object["data"].is_null() && object["stringData"].is_null()
}
