//! Writes nodes in kustomize's layout, byte for byte.
//!
//! No crate does: Go escapes emoji and orders keys in its own way.

use std::fmt::Write;

use super::style::{Style, compare_keys, is_printable, style_of};
use crate::resource::{Map, Node, Text, Value};

/// A line is folded at the first space after this many characters.
const WIDTH: usize = 80;
/// A longer key is written after `? `.
const SIMPLE_KEY_BYTES: usize = 128;
const SPACES: &str = "                                                                ";

type MapEntry<'a> = (&'a Text, &'a Node);

pub fn write(node: &Node) -> String {
    append(String::new(), node)
}

pub(super) fn append(out: String, node: &Node) -> String {
    let mut writer = Writer { out, column: 0 };
    writer.document(node);
    writer.out
}

struct Writer {
    out: String,
    column: usize,
}

impl Writer {
    fn document(&mut self, node: &Node) {
        self.inline(node, 0);
        self.start_line(0);
    }

    fn push(&mut self, text: &str) {
        self.out.push_str(text);
        self.column += if text.is_ascii() { text.len() } else { text.chars().count() };
    }

    fn start_line(&mut self, indent: usize) {
        if self.column > 0 {
            self.out.push('\n');
        }
        self.out.push_str(&SPACES[..indent.min(SPACES.len())]);
        self.out.extend(std::iter::repeat_n(' ', indent.saturating_sub(SPACES.len())));
        self.column = indent;
    }

    /// Writes `node` from here. Any further lines of it start at `indent`.
    fn inline(&mut self, node: &Node, indent: usize) {
        match &node.value {
            Value::Map(map) if map.is_empty() => self.push("{}"),
            Value::List(list) if list.is_empty() => self.push("[]"),
            Value::Map(map) => self.map(map, indent),
            Value::List(list) => {
                for (index, item) in list.iter().enumerate() {
                    if index > 0 {
                        self.start_line(indent);
                    }
                    self.push("- ");
                    self.inline(item, indent + 2);
                }
            }
            Value::Scalar(scalar) if scalar.is_string() => {
                self.string(&scalar.canonical(), indent.max(2));
            }
            Value::Scalar(scalar) => self.push(&scalar.canonical()),
        }
    }

    fn map(&mut self, map: &Map, indent: usize) {
        if map.keys().is_sorted_by(|a, b| compare_keys(a, b).is_le()) {
            return self.entries(map.iter(), indent);
        }
        self.entries(sorted(&Vec::from_iter(map.iter())).into_iter(), indent);
    }

    fn entries<'a>(&mut self, entries: impl Iterator<Item = MapEntry<'a>>, indent: usize) {
        for (index, (key, value)) in entries.enumerate() {
            if index > 0 {
                self.start_line(indent);
            }
            self.entry(key, value, indent);
        }
    }

    fn entry(&mut self, key: &str, value: &Node, indent: usize) {
        if key.len() > SIMPLE_KEY_BYTES || key.contains('\n') {
            self.push("? ");
            self.string(key, indent + 2);
            self.start_line(indent);
            self.push(": ");
            return self.inline(value, indent + 2);
        }
        // Unquoted, `<<` would be read back as a merge.
        self.flow(key, if key == "<<" { Style::DoubleQuoted } else { style_of(key) }, None);
        self.push(":");
        match &value.value {
            Value::List(list) if !list.is_empty() => {
                self.start_line(indent);
                return self.inline(value, indent);
            }
            Value::Map(map) if !map.is_empty() => self.start_line(indent + 2),
            _ => self.push(" "),
        }
        self.inline(value, indent + 2);
    }

    fn string(&mut self, text: &str, indent: usize) {
        match style_of(text) {
            Style::Literal => self.literal(text, indent),
            style => self.flow(text, style, Some(indent)),
        }
    }

    fn literal(&mut self, text: &str, indent: usize) {
        self.push(if text.starts_with([' ', '\n']) { "|2" } else { "|" });
        if !text.ends_with('\n') {
            self.push("-");
        } else if text == "\n" || text.ends_with("\n\n") {
            self.push("+");
        }
        self.start_line(0);
        for line in text.split_terminator('\n') {
            if !line.is_empty() {
                self.start_line(indent);
            }
            self.out.push_str(line);
            self.out.push('\n');
            self.column = 0;
        }
    }

    /// A scalar on one line or, given an indent to fold to, on several.
    fn flow(&mut self, text: &str, style: Style, fold_to: Option<usize>) {
        let (quote, escaped) = match style {
            Style::DoubleQuoted => ("\"", &escape(text)),
            Style::SingleQuoted => ("'", &text.replace('\'', "''")),
            _ => return self.folded(text, style, fold_to),
        };
        self.push(quote);
        self.folded(escaped, style, fold_to);
        self.push(quote);
    }

    fn folded(&mut self, text: &str, style: Style, fold_to: Option<usize>) {
        let Some(indent) = fold_to.filter(|_| self.column + text.len() > WIDTH) else {
            return self.push(text);
        };
        let bytes = text.as_bytes();
        let mut written = 0;
        for at in (1..bytes.len().saturating_sub(1))
            .filter(|&at| bytes[at] == b' ' && bytes[at - 1] != b' ')
        {
            self.push(&text[written..at]);
            written = at;
            let is_before_space = bytes[at + 1] == b' ';
            if self.column > WIDTH && (!is_before_space || style == Style::DoubleQuoted) {
                self.start_line(indent);
                self.push(if is_before_space { "\\" } else { "" });
                written += 1;
            }
        }
        self.push(&text[written..]);
    }
}

/// A merge sort, since the standard ones may panic on the order of [`compare_keys`].
fn sorted<'a>(entries: &[MapEntry<'a>]) -> Vec<MapEntry<'a>> {
    if entries.len() < 2 {
        return entries.to_vec();
    }
    let (first, second) = entries.split_at(entries.len() / 2);
    let mut second = sorted(second).into_iter().peekable();
    let mut merged = Vec::with_capacity(entries.len());
    for entry in sorted(first) {
        while let Some(earlier) = second.next_if(|other| compare_keys(other.0, entry.0).is_lt()) {
            merged.push(earlier);
        }
        merged.push(entry);
    }
    merged.extend(second);
    merged
}

fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        let short = match c {
            '\0' => '0',
            '\x07' => 'a',
            '\x08' => 'b',
            '\t' => 't',
            '\n' => 'n',
            '\x0b' => 'v',
            '\x0c' => 'f',
            '\r' => 'r',
            '\x1b' => 'e',
            '\u{85}' => 'N',
            '\u{2028}' => 'L',
            '\u{2029}' => 'P',
            '"' | '\\' => c,
            _ => {
                let _infallible = match u32::from(c) {
                    _ if is_printable(c) => escaped.write_char(c),
                    code @ ..=0xff => write!(escaped, "\\x{code:02X}"),
                    code @ ..=0xffff => write!(escaped, "\\u{code:04X}"),
                    code => write!(escaped, "\\U{code:08X}"),
                };
                continue;
            }
        };
        escaped.extend(['\\', short]);
    }
    escaped
}
