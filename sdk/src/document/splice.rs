//! Works out the smallest changes to a document's text that give it another value.
//!
//! Nothing here has to be right for every odd spelling that YAML allows: the caller reads the
//! result again, and discards it unless it is.

use std::collections::BTreeMap;
use std::ops::Range;

use granit_parser::{ScalarStyle, StructureStyle};

use super::Document;
use super::render::{self, Multiline};
use super::scalar::is_printable;
use super::tree::{Entry, Node, Shape};
use crate::{Map, Value};

/// Whether an alias whose value is no longer wanted is replaced.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Aliases {
    Keep,
    Expand,
}

pub(super) fn splice(
    document: &Document,
    wanted: &Value,
    aliases: Aliases,
    multiline: Multiline,
) -> Option<String> {
    let text = document.as_str();
    let mut splicer = Splicer { text, aliases, multiline, splices: Vec::new() };
    match &document.root {
        Some(root) if !root.span.is_empty() => splicer.root(root, &document.value, wanted),
        _ => {
            let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
            splicer.insert(text.len(), format!("{gap}{}\n", render::block(wanted, 0, multiline)));
        }
    }
    splicer.finish()
}

struct Splicer<'a> {
    text: &'a str,
    aliases: Aliases,
    multiline: Multiline,
    splices: Vec<(Range<usize>, String)>,
}

/// What becomes of a collection's entries.
struct Plan<'a> {
    /// For each entry, its old and new value, or none if it goes.
    fates: Vec<Option<(&'a Value, &'a Value)>>,
    added: Vec<(Option<&'a str>, &'a Value)>,
    /// How many of the entries come before those added.
    added_after: usize,
}

impl<'a> Plan<'a> {
    fn for_list(old: &'a [Value], new: &'a [Value]) -> Self {
        let pairs = old.iter().rev().zip(new.iter().rev());
        let same_tail = pairs.take_while(|(old, new)| old == new).count();
        let (old_head, new_head) = (old.len() - same_tail, new.len() - same_tail);
        let paired = old_head.min(new_head);
        let fate = |(index, item)| match index {
            _ if index < paired => Some((item, &new[index])),
            _ if index < old_head => None,
            _ => Some((item, item)),
        };
        Self {
            fates: old.iter().enumerate().map(fate).collect(),
            added: new[paired..new_head].iter().map(|item| (None, item)).collect(),
            added_after: paired,
        }
    }

    fn for_map(
        entries: &[Entry],
        old: &'a Map<String, Value>,
        new: &'a Map<String, Value>,
        aliases: Aliases,
    ) -> Self {
        // Of a repeated key, only the last counts.
        let written: BTreeMap<_, _> = entries.iter().map(|e| (&e.key, e.start)).collect();
        let fate = |entry: &Entry| match (old.get(&entry.key), new.get(&entry.key)) {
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
        Self {
            fates: entries.iter().map(fate).collect(),
            added: new.iter().filter(is_added).map(|(key, new)| (Some(&**key), new)).collect(),
            added_after: entries.len(),
        }
    }
}

impl Splicer<'_> {
    fn root(&mut self, root: &Node, old: &Value, new: &Value) {
        if !self.edit_in_place(root, old, new) {
            let is_json = self.text[root.span.clone()].starts_with(['{', '[']);
            let text = if is_json {
                render::json(new, Some(""))
            } else {
                render::block(new, self.column(root.span.start), self.multiline)
            };
            self.splices.push((root.span.clone(), text));
        }
    }

    /// Returns false, having done nothing, if the node must be written anew.
    fn edit_in_place(&mut self, node: &Node, old: &Value, new: &Value) -> bool {
        match (&node.shape, old, new) {
            _ if old == new => true,
            (Shape::Alias, ..) => self.aliases == Aliases::Keep,
            (Shape::Scalar(style), Value::String(old), Value::String(new)) => {
                self.edit_string(node, *style, old, new)
            }
            (Shape::List(style, entries), Value::Array(old), Value::Array(new)) => {
                self.edit_entries(*style, entries, &Plan::for_list(old, new))
            }
            (Shape::Map(style, entries), Value::Object(old), Value::Object(new)) => {
                self.edit_entries(*style, entries, &Plan::for_map(entries, old, new, self.aliases))
            }
            _ => false,
        }
    }

    fn edit_string(&mut self, node: &Node, style: ScalarStyle, old: &str, new: &str) -> bool {
        let text = match style {
            ScalarStyle::Literal { .. } => return self.edit_lines(node, old, new),
            ScalarStyle::Plain { .. } if !new.contains('\n') && !node.span.is_empty() => {
                render::string(new)
            }
            ScalarStyle::SingleQuoted { .. } if new.chars().all(is_printable) => {
                format!("'{}'", new.replace('\'', "''"))
            }
            ScalarStyle::DoubleQuoted { .. } => render::json(&new.into(), None),
            _ => return false,
        };
        self.splices.push((node.span.clone(), text));
        true
    }

    /// Changes single lines of a literal block, if that is all that differs.
    fn edit_lines(&mut self, node: &Node, old: &str, new: &str) -> bool {
        let (old, new) = (Vec::from_iter(old.split('\n')), Vec::from_iter(new.split('\n')));
        if old.len() != new.len() || self.multiline == Multiline::Quoted {
            return false;
        }
        let mut cursor = self.line_start(node.span.start);
        let mut splices = Vec::new();
        for (old, new) in old.into_iter().zip(new) {
            let Some(offset) = self.text[cursor..].find(old) else {
                return false;
            };
            cursor += offset + old.len();
            if old != new {
                if old.trim().is_empty() {
                    return false;
                }
                splices.push((cursor - old.len()..cursor, new.into()));
            }
        }
        self.splices.extend(splices);
        true
    }

    fn edit_entries(&mut self, style: StructureStyle, entries: &[Entry], plan: &Plan) -> bool {
        let Some(first_kept) = plan.fates.iter().position(Option::is_some) else {
            return false;
        };
        for (index, (entry, fate)) in entries.iter().zip(&plan.fates).enumerate() {
            match fate {
                Some((old, new)) if self.edit_in_place(&entry.node, old, new) => {}
                Some((_, new)) => self.replace(style, entry, new),
                None => {
                    let range = match style {
                        _ if index < first_kept => {
                            self.leading(&entries[0], entry, &entries[index + 1])
                        }
                        StructureStyle::Flow => {
                            entries[index - 1].node.span.end..entry.node.span.end
                        }
                        _ => {
                            self.line_end(self.line_start(entry.start) - 1)
                                ..self.line_end(entry.node.span.end)
                        }
                    };
                    self.splices.push((range, String::new()));
                }
            }
        }
        for &(key, value) in &plan.added {
            self.add(style, entries, plan.added_after, key, value);
        }
        true
    }

    /// The text of an entry that goes with none kept before it. A comment on `next` stays, unless
    /// `next` has to move up beside a dash or a bracket.
    fn leading(&self, first: &Entry, entry: &Entry, next: &Entry) -> Range<usize> {
        let end_of_line = self.line_end(entry.node.span.end);
        if self.indent(first).is_some() && self.indent(entry).is_some() && end_of_line < next.start
        {
            let past_break = if self.text[end_of_line..].starts_with('\r') { 2 } else { 1 };
            self.line_start(entry.start)..end_of_line + past_break
        } else {
            entry.start..next.start
        }
    }

    fn replace(&mut self, style: StructureStyle, entry: &Entry, new: &Value) {
        let Node { span, shape } = &entry.node;
        if style == StructureStyle::Flow {
            let gap = if span.is_empty() { " " } else { "" };
            let text = format!("{gap}{}", render::json(new, self.indent(entry)));
            return self.splices.push((span.clone(), text));
        }
        let after_key = self.text[..entry.slot].ends_with(':');
        let text =
            render::after_indicator(after_key, new, self.column(entry.start), self.multiline);
        let is_one_line = matches!(shape, Shape::Scalar(_)) && !text.contains('\n');
        if is_one_line && !span.is_empty() && self.text[entry.slot..span.start].contains('&') {
            // The anchor stays, since aliases need it.
            return self.splices.push((span.clone(), text.trim_start().into()));
        }
        self.splices.push((entry.slot..span.end, text));
    }

    fn add(
        &mut self,
        style: StructureStyle,
        entries: &[Entry],
        after: usize,
        key: Option<&str>,
        value: &Value,
    ) {
        let neighbour = &entries[after.saturating_sub(1)];
        let (text, gap, end) = if style == StructureStyle::Flow {
            let indent = self.indent(neighbour);
            let key = key.map(|key| render::json(&key.into(), None) + ": ").unwrap_or_default();
            let gap = indent.map_or(", ".into(), |indent| format!(",\n{indent}"));
            (key + &render::json(value, indent), gap, neighbour.node.span.end)
        } else {
            let column = self.column(neighbour.start);
            let text = render::entry(key, value, column, self.multiline);
            (text, render::newline(column), self.line_end(neighbour.node.span.end))
        };
        match after {
            0 => self.insert(neighbour.start, text + &gap),
            _ => self.insert(end, gap + &text),
        }
    }

    fn insert(&mut self, at: usize, text: String) {
        self.splices.push((at..at, text));
    }

    fn line_start(&self, at: usize) -> usize {
        let first = if self.text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
        self.text[..at].rfind('\n').map_or(first.min(at), |index| index + 1)
    }

    fn line_end(&self, at: usize) -> usize {
        let end = self.text[at..].find('\n').map_or(self.text.len(), |offset| at + offset);
        end - usize::from(self.text[..end].ends_with('\r'))
    }

    fn column(&self, at: usize) -> usize {
        at - self.line_start(at)
    }

    /// The white space before an entry that starts its line.
    fn indent(&self, entry: &Entry) -> Option<&str> {
        Some(&self.text[self.line_start(entry.start)..entry.start]).filter(|s| s.trim().is_empty())
    }

    fn finish(mut self) -> Option<String> {
        let line_break = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        self.splices.sort_by_key(|(range, _)| (range.start, range.end));
        let (mut result, mut cursor) = (String::new(), 0);
        for (range, text) in &self.splices {
            result += self.text.get(cursor..range.start)?;
            result += &text.replace('\n', line_break);
            cursor = range.end;
        }
        Some(result + self.text.get(cursor..)?)
    }
}
