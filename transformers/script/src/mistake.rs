//! Why a script failed, with the line and the calls that led there.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::panic;

use kfx_sdk::{Items, Value as Json, anyhow};
use starlark::ErrorKind;
use starlark::codemap::FileSpan;
use starlark::values::ValueError;

use crate::access::GRANT_SECRETS;
use crate::objects::Objects;

/// The rest of a deep stack only repeats itself.
const CALLS_SHOWN: usize = 10;

const ENSURE: &str = "a field that is null in YAML is None; `ensure(parent, key, {})` fills it in";

/// What Python's users try first.
const NOT_IN_STARLARK: [(&str, &str); 5] = [
    ("del", "use `.pop(key)`"),
    ("import", "a script is one file, and has `json`, `yaml` and `base64` already"),
    ("is", "use `==` or `!=`"),
    ("isinstance", r#"compare `type(x)` with "string", "int", "list" or "dict""#),
    ("while", "use `for` with `range`, and `break`"),
];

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
        if source_of(error).starts_with("settings[") {
            collect_keys(settings, &mut keys);
            return mistake
                .hint(nearest(key, keys).unwrap_or("add it under the step's `with`".into()));
        }
        let given = slots.iter().filter_map(|slot| slot.original.get());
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
        let text = match (error.kind(), value_error(error)) {
            (ErrorKind::StackOverflow(_), _) => "it recursed too deeply".to_owned(),
            (ErrorKind::Native(error), _) => format!("{error:#}"),
            (_, Some(ValueError::CannotMutateImmutableValue)) => {
                format!(
                    "it changes something that is no dict or list, such as None\nhint: {ENSURE}"
                )
            }
            (
                _,
                Some(ValueError::NoAttr(kind, name) | ValueError::NoAttrDidYouMean(kind, name, _)),
            ) if kind == "NoneType" => {
                format!("None has no `{name}`\nhint: {ENSURE}")
            }
            (_, Some(ValueError::NoAttr(kind, name))) if kind == "dict" => {
                format!("a dict has no attribute `{name}`\nhint: for a key, write `[{name:?}]`")
            }
            (_, Some(ValueError::NoAttrDidYouMean(kind, name, meant))) if kind == "dict" => {
                format!(
                    "a dict has no attribute `{name}`\nhint: did you mean `{meant}`? For a key, write `[{name:?}]`"
                )
            }
            _ => error.without_diagnostic().to_string(),
        };
        let mistake = Self { text, line: None }.at(error);
        match NOT_IN_STARLARK.iter().find(|(word, _)| *word == source_of(error)) {
            Some((_, advice)) => mistake.hint(advice),
            None => mistake,
        }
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
                items.error(format!("it made a value that its memory cannot hold ({reason})"));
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

fn source_of(error: &starlark::Error) -> &str {
    error.span().map_or("", FileSpan::source_span)
}

fn value_error(error: &starlark::Error) -> Option<&ValueError> {
    let (ErrorKind::Value(error) | ErrorKind::Other(error)) = error.kind() else { return None };
    error.downcast_ref()
}

fn missing_key(error: &starlark::Error) -> Option<&str> {
    let ValueError::KeyNotFound(key) = value_error(error)? else { return None };
    key.strip_prefix('"')?.strip_suffix('"')
}

fn collect_keys<'a>(json: &'a Json, keys: &mut BTreeSet<&'a str>) {
    for (key, value) in json.as_object().into_iter().flatten() {
        keys.insert(key);
        collect_keys(value, keys);
    }
    json.as_array().into_iter().flatten().for_each(|item| collect_keys(item, keys));
}
