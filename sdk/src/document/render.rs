//! Writes new values: as block YAML among block YAML, and as JSON inside brackets and braces.

use super::scalar::{is_plain, is_printable};
use crate::Value;

/// How a string of several lines is written in block YAML.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Multiline {
    Literal,
    Quoted,
}

/// One entry of a block collection whose entries start at `column`. A list's item has no key.
pub(super) fn entry(key: Option<&str>, value: &Value, column: usize, style: Multiline) -> String {
    let lead = key.map_or("-".into(), |key| format!("{}:", string(key)));
    lead + &after_indicator(key.is_some(), value, column, style)
}

/// What follows the colon or the dash of such an entry.
pub(super) fn after_indicator(
    after_key: bool,
    value: &Value,
    column: usize,
    style: Multiline,
) -> String {
    // The items of a list line up with its key, as Kubernetes writes them.
    let inner = if after_key && value.is_array() { column } else { column + 2 };
    let gap = if after_key && has_entries(value) { newline(inner) } else { " ".into() };
    gap + &block(value, inner, style)
}

/// A value whose first line is already at `column`.
pub(super) fn block(value: &Value, column: usize, style: Multiline) -> String {
    let entries: Vec<_> = match value {
        Value::Object(map) if has_entries(value) => {
            map.iter().map(|(k, v)| (Some(&**k), v)).collect()
        }
        Value::Array(list) if has_entries(value) => list.iter().map(|item| (None, item)).collect(),
        Value::String(text) if style == Multiline::Literal && fits_literal(text) => {
            return literal(text, column);
        }
        Value::String(text) => return string(text),
        _ => return json(value, None),
    };
    let entries = entries.into_iter().map(|(key, value)| entry(key, value, column, style));
    Vec::from_iter(entries).join(&newline(column))
}

/// JSON on one line, or over several with `indent` before each but the first.
pub(super) fn json(value: &Value, indent: Option<&str>) -> String {
    let text = match indent {
        Some(indent) => format!("{value:#}").replace('\n', &format!("\n{indent}")),
        None => value.to_string(),
    };
    // JSON allows these bare, and YAML does not.
    let escape = |c: char| match c {
        c if c > '~' && !is_printable(c) => format!("\\u{:04x}", u32::from(c)),
        c => c.into(),
    };
    text.chars().map(escape).collect()
}

pub(super) fn string(text: &str) -> String {
    if is_plain(text) { text.into() } else { json(&text.into(), None) }
}

pub(super) fn newline(column: usize) -> String {
    format!("\n{:column$}", "")
}

pub(super) fn has_entries(value: &Value) -> bool {
    match value {
        Value::Object(map) => !map.is_empty(),
        Value::Array(list) => !list.is_empty(),
        _ => false,
    }
}

fn fits_literal(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\n'])
        && !text.ends_with("\n\n")
        && text.chars().all(|c| c == '\n' || is_printable(c))
}

fn literal(text: &str, column: usize) -> String {
    let header = if text.ends_with('\n') { "|" } else { "|-" };
    let indent = |line: &str| newline(if line.is_empty() { 0 } else { column.max(1) }) + line;
    text.lines().map(indent).fold(header.into(), |block, line| block + &line)
}
