//! Reads the YAML that manifests are usually written in, several times as fast as the full parser.
//!
//! It decides nothing of its own. At an anchor, a tag, a tab, a fault or anything else that it does
//! not know, it gives up with `None`, and the full parser reads the file. What it does read must be
//! what that parser would, down to each line number.

mod cursor;
mod scalars;
#[cfg(test)]
mod tests;

use self::cursor::{Column, Cursor};
use super::Rules;
use super::rules::is_not_finite;
use crate::diagnostic::Origin;
use crate::limits::{BUILD_OBJECTS, NESTING};
use crate::resource::{List, Map, Node, Scalar, ScalarKind, Text};

/// YAML allows a key of 1,024 characters.
const LONGEST_KEY: usize = 1000;

/// The documents of `text` that are not empty. If `origin` has a line, `text` starts there.
pub fn read(text: &str, origin: Origin, rules: Rules) -> Option<Vec<Node>> {
    let cursor = Cursor::new(text, origin.line().unwrap_or(1))?;
    let mut reader = Reader { cursor, origin, rules, spare: Vec::new() };
    let mut documents = Vec::new();
    while documents.len() < BUILD_OBJECTS {
        if reader.cursor.indent.is_some() {
            documents.push(reader.node(None, 0).filter(|node| node.as_scalar().is_none())?);
        }
        if reader.cursor.is_at_end() {
            return Some(documents);
        }
        reader.cursor.start_document()?;
    }
    None
}

/// Outside brackets, each method leaves the cursor on the first thing of a later line.
struct Reader<'a> {
    cursor: Cursor<'a>,
    origin: Origin,
    rules: Rules,
    /// Buffers for the entries of maps, kept so that each map is allocated once at its final size.
    spare: Vec<Vec<(Text, Node)>>,
}

impl Reader<'_> {
    fn here(&self) -> Origin {
        self.origin.at_line(self.cursor.line)
    }

    /// What starts a line or follows a `-`. `parent` is the column of the map or list that holds it.
    fn node(&mut self, parent: Column, depth: usize) -> Option<Node> {
        if depth >= NESTING / 2 {
            return None;
        }
        if self.cursor.is_at_dash() {
            return self.list(depth + 1);
        }
        let (start, origin) = (self.cursor, self.here());
        match self.key() {
            Some(first) => Some(Node::from(self.map(first, start.column(), depth + 1)?).at(origin)),
            None => {
                self.cursor = start;
                self.value(parent, depth)
            }
        }
    }

    fn list(&mut self, depth: usize) -> Option<Node> {
        let (column, origin) = (self.cursor.column(), self.here());
        let mut list = List::new();
        loop {
            self.cursor.advance(1);
            if self.cursor.skip_to_value()? && self.cursor.indent <= column {
                return None;
            }
            list.push(self.node(column, depth)?);
            if self.cursor.indent != column || !self.cursor.is_at_dash() {
                return Some(Node::from(list).at(origin));
            }
        }
    }

    fn map(&mut self, mut key: Text, column: Column, depth: usize) -> Option<Map> {
        let mut entries = self.spare.pop().unwrap_or_default();
        loop {
            let origin = self.here();
            let value = if !self.cursor.skip_to_value()? {
                self.value(column, depth)?
            } else if self.cursor.indent > column {
                self.node(column, depth)?
            } else if self.cursor.indent == column && self.cursor.is_at_dash() {
                self.list(depth + 1)?
            } else {
                Scalar::plain(ScalarKind::Null, "").into()
            };
            entries.push((key, value.under_key(origin)));
            if self.cursor.indent != column {
                return self.finish_map(entries).filter(|_| self.cursor.indent < column);
            }
            key = self.key()?;
        }
    }

    fn finish_map(&mut self, mut entries: Vec<(Text, Node)>) -> Option<Map> {
        let mut has_repeat = false;
        let map = Map::drain(&mut entries, |_, _| has_repeat = true);
        self.spare.push(entries);
        (!has_repeat).then_some(map)
    }

    /// Reads a key and its `:`.
    fn key(&mut self) -> Option<Text> {
        let start = self.cursor;
        let key = match self.cursor.peek() {
            b'"' | b'\'' => self.cursor.quoted(None)?.as_ref().into(),
            _ => self.cursor.plain_line().and_then(|text| self.plain_key(text))?,
        };
        self.colon_after(&start)?;
        matches!(self.cursor.peek(), b' ' | b'\n').then_some(key)
    }

    fn plain_key(&self, text: &str) -> Option<Text> {
        let is_string = self.rules.kind_of(text) == ScalarKind::String && !is_not_finite(text);
        (is_string && text != "<<").then(|| text.into())
    }

    fn colon_after(&mut self, key: &Cursor<'_>) -> Option<()> {
        let is_simple = self.cursor.line == key.line && self.cursor.at - key.at < LONGEST_KEY;
        (is_simple && self.cursor.peek() == b':').then(|| self.cursor.advance(1))
    }

    /// A scalar, or a map or list in brackets.
    fn value(&mut self, parent: Column, depth: usize) -> Option<Node> {
        let origin = self.here();
        let scalar = match self.cursor.peek() {
            b'|' | b'>' => {
                let (text, line) = self.cursor.block(parent?)?;
                return Some(quoted(&text).at(self.origin.at_line(line)));
            }
            b'"' | b'\'' | b'[' | b'{' => {
                let node = self.bracketed(parent, depth)?;
                return self.cursor.skip_to_value()?.then_some(node);
            }
            _ => plain(&self.cursor.plain(parent?)?, |text| self.rules.kind_of(text))?,
        };
        Some(scalar.at(origin))
    }

    /// What may stand inside brackets. It leaves the cursor just after itself.
    fn bracketed(&mut self, parent: Column, depth: usize) -> Option<Node> {
        let origin = self.here();
        let node = match self.cursor.peek() {
            b'"' | b'\'' => quoted(&self.cursor.quoted(parent)?),
            b'[' | b'{' if depth >= NESTING / 2 => return None,
            b'[' => {
                let mut list = List::new();
                while self.cursor.next_in_brackets(list.is_empty(), b']', parent)? {
                    list.push(self.bracketed(parent, depth + 1)?);
                }
                list.into()
            }
            b'{' => self.bracketed_map(parent, depth + 1)?.into(),
            _ => plain(self.cursor.plain_in_brackets()?, |text| self.rules.kind_in_brackets(text))?,
        };
        Some(node.at(origin))
    }

    fn bracketed_map(&mut self, parent: Column, depth: usize) -> Option<Map> {
        let mut entries = self.spare.pop().unwrap_or_default();
        while self.cursor.next_in_brackets(entries.is_empty(), b'}', parent)? {
            let (start, origin) = (self.cursor, self.here());
            let key = match self.cursor.peek() {
                b'"' | b'\'' => self.cursor.quoted(parent)?.as_ref().into(),
                _ => self.cursor.plain_in_brackets().and_then(|text| self.plain_key(text))?,
            };
            self.colon_after(&start)?;
            self.cursor.skip_spaces();
            entries.push((key, self.bracketed(parent, depth)?.at(origin)));
        }
        self.finish_map(entries)
    }
}

fn plain(text: &str, kind_of: impl Fn(&str) -> ScalarKind) -> Option<Node> {
    (!is_not_finite(text)).then(|| Scalar::plain(kind_of(text), text).into())
}

fn quoted(text: &str) -> Node {
    Scalar { quoted: true, ..Scalar::string(text) }.into()
}
