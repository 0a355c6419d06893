//! Works out the smallest changes to a document's text that give it another value.
//!
//! Nothing here has to be right for every odd spelling that YAML allows: the caller reads the
//! result again, and discards it unless it is.

use std::ops::Range;

use granit_parser::{ScalarStyle, StructureStyle};

use super::Document;
use super::plan::{Addition, Plan};
use super::render::{self, Multiline};
use super::scalar::is_printable;
use super::tree::{Entry, Node, Shape};
use crate::Value;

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

impl Splicer<'_> {
    fn root(&mut self, root: &Node, old: &Value, new: &Value) {
        if self.edit_in_place(root, old, new) {
            return;
        }
        let Range { mut start, end } = root.span;
        if let Shape::Scalar(ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. }) = root.shape
        {
            start = self.text[..start].rfind(['|', '>']).unwrap_or(start);
        }
        let text = if self.text[start..].starts_with(['{', '[']) {
            render::json(new, Some(""))
        } else {
            render::block(new, self.column(start), self.multiline)
        };
        self.splices.push((start..end, text));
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
        let Some(first_kept) = plan.changes.iter().position(Option::is_some) else {
            return false;
        };
        for (index, (entry, change)) in entries.iter().zip(&plan.changes).enumerate() {
            match change {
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
                            self.line_end(self.line_start(entry.start).saturating_sub(1))
                                ..self.line_end(entry.node.span.end)
                        }
                    };
                    self.splices.push((range, String::new()));
                }
            }
        }
        for addition in &plan.added {
            self.add(style, &entries[addition.after.unwrap_or(first_kept)], addition);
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
        let after_key = self.text[..entry.slot].ends_with(':');
        if style == StructureStyle::Flow {
            let gap = match (span.is_empty(), after_key) {
                (false, _) => "",
                (true, true) => " ",
                (true, false) => ": ",
            };
            let text = format!("{gap}{}", render::json(new, self.indent(entry)));
            return self.splices.push((span.clone(), text));
        }
        let text =
            render::after_indicator(after_key, new, self.column(entry.start), self.multiline);
        // Spacing and any anchor stay. A tag, or the header of a block, would change the meaning.
        let keeps_lead = matches!(shape, Shape::Scalar(_))
            && !span.is_empty()
            && !self.text[entry.slot..span.start].contains(['!', '|', '>']);
        if keeps_lead && !text.contains('\n') {
            return self.splices.push((span.clone(), text.trim_start().into()));
        }
        self.splices.push((entry.slot..span.end, text));
    }

    fn add(&mut self, style: StructureStyle, neighbour: &Entry, addition: &Addition) {
        let &Addition { after, key, value } = addition;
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
            None => self.insert(neighbour.start, text + &gap),
            Some(_) => self.insert(end, gap + &text),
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
