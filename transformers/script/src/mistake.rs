//! Why a script failed, with the line and the calls that led there.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::panic;

use kfx_sdk::{Items, Value as Json, anyhow};
use starlark::ErrorKind;
use starlark::codemap::FileSpan;
use starlark::values::ValueError;

use crate::objects::{GRANT_SECRETS, Objects};

/// The rest of a deep stack only repeats itself.
const CALLS_SHOWN: usize = 10;

pub struct Mistake {
    /// As a transformer's error: what is wrong, and perhaps lines that start `hint: `.
    text: String,
    line: Option<usize>,
}

impl Mistake {
    pub fn new(error: &kfx_sdk::Error) -> Self {
        Self { text: format!("{error:#}"), line: None }
    }

    /// With a hint for a missing key, from the keys that the script was given.
    pub fn in_run(error: &starlark::Error, objects: Objects, settings: &Json) -> Self {
        let mistake = Self::from(error);
        let Some(key) = missing_key(error) else { return mistake };
        let (state, slots) = (objects.state, objects.state.slots.borrow());
        let mut seen = slots.iter().filter(|slot| slot.original.get().is_some());
        if matches!(key, "data" | "stringData")
            && seen.any(|slot| slot.given().is_some_and(|object| state.hides_data(object)))
        {
            return mistake.hint(format!("a script sees no data in a Secret; {GRANT_SECRETS}"));
        }
        let mut keys = BTreeSet::new();
        let given = slots.iter().filter_map(|slot| slot.original.get()).chain([settings]);
        given.for_each(|json| collect_keys(json, &mut keys));
        let meant = if keys.contains(key) { None } else { nearest(key, keys) };
        mistake.hint(meant.unwrap_or(format!("if it may be absent, use `.get({key:?})`")))
    }

    /// Takes the line and the call stack of `error`.
    pub fn at(mut self, error: &starlark::Error) -> Self {
        let mut frames = error.call_stack().frames.iter().rev().peekable();
        // The call of a built-in function is the error's own place.
        frames.next_if(|frame| frame.location.as_ref() == error.span());
        let calls = frames.filter_map(|frame| {
            let call = frame.location.as_ref()?;
            Some(format!("\nin `{}`, called at {}:{}", frame.name, call.filename(), line_of(call)))
        });
        let calls = Vec::from_iter(calls);
        self.text.extend(calls.iter().take(CALLS_SHOWN).map(String::as_str));
        if calls.len() > CALLS_SHOWN {
            self.text += &format!("\nand {} more calls", calls.len() - CALLS_SHOWN);
        }
        Self { line: error.span().map(line_of), ..self }
    }

    pub fn hint(self, hint: impl AsRef<str>) -> Self {
        Self { text: format!("{}\nhint: {}", self.text, hint.as_ref()), ..self }
    }

    /// Tells kfx the line, and gives the error with which the run must end.
    pub fn report(self, items: &Items) -> kfx_sdk::Error {
        self.line.into_iter().for_each(|line| items.report("line", line));
        anyhow!(self.text)
    }
}

impl From<&starlark::Error> for Mistake {
    fn from(error: &starlark::Error) -> Self {
        let text = match error.kind() {
            ErrorKind::StackOverflow(_) => "it recursed too deeply".to_owned(),
            ErrorKind::Native(error) => format!("{error:#}"),
            _ => error.without_diagnostic().to_string(),
        };
        Self { text, line: None }.at(error)
    }
}

/// Starlark asks for a value's memory unchecked, and a size of 2 GiB or more overflows.
pub fn explain_oversized_values(items: &Items) {
    thread_local!(static ITEMS: OnceCell<Items> = const { OnceCell::new() });

    ITEMS.with(|cell| _ = cell.set(items.clone()));
    let report_panic = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        ITEMS.with(|cell| match (panic.payload_as_str(), cell.get()) {
            (Some(reason), Some(items)) if reason.ends_with(" overflow") => {
                items.error("it made a value of 2 GiB or more, which its memory cannot hold");
            }
            _ => report_panic(panic),
        });
    }));
}

pub fn line_of(span: &FileSpan) -> usize {
    span.resolve_span().begin.line + 1
}

/// A hint at the one of `known` that was probably meant.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let distances = known.into_iter().map(|name| (strsim::osa_distance(typed, name), name));
    let (_, meant) = distances.min().filter(|(distance, _)| *distance <= 1 + typed.len() / 6)?;
    Some(format!("did you mean `{meant}`?"))
}

fn missing_key(error: &starlark::Error) -> Option<&str> {
    let (ErrorKind::Value(error) | ErrorKind::Other(error)) = error.kind() else { return None };
    let ValueError::KeyNotFound(key) = error.downcast_ref()? else { return None };
    key.strip_prefix('"')?.strip_suffix('"')
}

fn collect_keys<'a>(json: &'a Json, keys: &mut BTreeSet<&'a str>) {
    for (key, value) in json.as_object().into_iter().flatten() {
        keys.insert(key);
        collect_keys(value, keys);
    }
    json.as_array().into_iter().flatten().for_each(|item| collect_keys(item, keys));
}
