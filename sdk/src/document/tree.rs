//! Reads a document into its value and a tree of the places where that value is written.

use std::collections::BTreeMap;
use std::ops::Range;

use granit_parser::{Event, Parser, ScalarStyle, ScanError, Span, StructureStyle};

use super::scalar;
use crate::{Context, Map, Result, Value, ensure};

/// The bytes that anchors and aliases may copy in one document.
const COPY_LIMIT: usize = 16 << 20;

#[derive(Clone)]
pub(super) struct Node {
    /// Without any anchor or tag. An omitted value has an empty span.
    pub span: Range<usize>,
    pub shape: Shape,
}

#[derive(Clone)]
pub(super) enum Shape {
    Scalar(ScalarStyle),
    Alias,
    List(StructureStyle, Vec<Entry>),
    Map(StructureStyle, Vec<Entry>),
}

#[derive(Clone)]
pub(super) struct Entry {
    /// Empty in a list.
    pub key: String,
    /// Where the key, the dash or the item starts.
    pub start: usize,
    /// Just past the colon or the dash.
    pub slot: usize,
    pub node: Node,
}

pub(super) struct First {
    pub root: Option<Node>,
    pub value: Value,
    /// How much of the stream belongs to this document.
    pub length: usize,
}

pub(super) fn read_first(text: &str) -> Result<First> {
    let options = granit_parser::options! { emit_comments: false };
    let events = Parser::new_from_str_with_options(text, options);
    let mut reader = Reader { text, events, cursor: 0, anchors: BTreeMap::new(), copied: 0 };
    let mut first = First { root: None, value: Value::Null, length: text.len() };
    loop {
        match reader.next()? {
            (Event::StreamEnd { .. }, _) => return Ok(first),
            (Event::DocumentStart { .. }, span) if first.root.is_some() => {
                return Ok(First { length: span.start, ..first });
            }
            (Event::DocumentStart { explicit, .. }, span) => {
                reader.cursor = if explicit { span.end } else { 0 };
                let event = reader.next()?;
                let (root, value) = reader.node(event)?;
                (first.root, first.value) = (Some(root), value);
            }
            _ => {}
        }
    }
}

type Located<'a> = (Event<'a>, Range<usize>);

struct Reader<'a, Events> {
    text: &'a str,
    events: Events,
    /// The end of the last thing read. The parser reports no dash or colon, so they are sought
    /// from here.
    cursor: usize,
    anchors: BTreeMap<usize, (Value, usize)>,
    copied: usize,
}

impl<'a, Events: Iterator<Item = Result<(Event<'a>, Span), ScanError>>> Reader<'a, Events> {
    fn next(&mut self) -> Result<Located<'a>> {
        let (event, span) = self.events.next().context("the YAML ends early")??;
        Ok((event, span.byte_range().unwrap_or(self.cursor..self.cursor)))
    }

    fn node(&mut self, (event, span): Located<'a>) -> Result<(Node, Value)> {
        let (mut start, copied_before) = (span.start, self.copied);
        let (shape, value, anchor) = match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_text = tag.is_some_and(|tag| tag.to_string().ends_with("str"));
                let typed = matches!(style, ScalarStyle::Plain { .. }) && !is_text;
                if matches!(style, ScalarStyle::Plain { implicit: true, .. }) {
                    start = self.cursor;
                } else if value.ends_with("\n\n")
                    && self.text[..span.end].trim_end_matches(' ').ends_with('\n')
                {
                    // With `|+` the blank lines at the end are part of the value.
                    let lines = self.text[..span.end].trim_end_matches(' ');
                    self.cursor = lines.len() - if lines.ends_with("\r\n") { 2 } else { 1 };
                } else {
                    // A block scalar's span runs on over the blank lines after it.
                    self.cursor = self.text[..span.end].trim_ascii_end().len();
                }
                let value = if typed { scalar::resolve(&value) } else { value.into() };
                (Shape::Scalar(style), value, anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                self.cursor = span.end;
                let size = self.anchors.get(&anchor_id).context("an alias holds itself")?.1;
                self.copy(size)?;
                (Shape::Alias, self.anchors[&anchor_id].0.clone(), 0)
            }
            Event::SequenceStart { style, anchor_id, .. } => {
                let (entries, value) = self.list(style, span.end)?;
                (Shape::List(style, entries), value, anchor_id)
            }
            Event::MappingStart { style, anchor_id, .. } => {
                let (entries, value) = self.map(style, span.end)?;
                (Shape::Map(style, entries), value, anchor_id)
            }
            _ => anyhow::bail!("expected a YAML value"),
        };
        let span = start.min(self.cursor)..self.cursor;
        if anchor != 0 {
            let size = span.len() + 1 + self.copied - copied_before;
            self.copy(span.len())?;
            self.anchors.insert(anchor, (value.clone(), size));
        }
        Ok((Node { span, shape }, value))
    }

    fn copy(&mut self, size: usize) -> Result<()> {
        self.copied += size;
        ensure!(self.copied <= COPY_LIMIT, "the YAML's aliases expand to more than 16 MiB");
        Ok(())
    }

    /// The first event of a collection's next entry, or none at its end.
    fn next_entry(&mut self, style: StructureStyle) -> Result<Option<Located<'a>>> {
        match self.next()? {
            (Event::SequenceEnd { .. } | Event::MappingEnd { .. }, span) => {
                if style == StructureStyle::Flow {
                    self.cursor = self.cursor.max(span.end);
                }
                Ok(None)
            }
            event => Ok(Some(event)),
        }
    }

    fn list(&mut self, style: StructureStyle, inside: usize) -> Result<(Vec<Entry>, Value)> {
        if style == StructureStyle::Flow {
            self.cursor = inside;
        }
        let (mut entries, mut values) = (Vec::new(), Vec::new());
        while let Some(event) = self.next_entry(style)? {
            let dash = if style == StructureStyle::Block { self.pass('-') } else { None };
            let (start, slot) = (dash.unwrap_or(event.1.start), self.cursor);
            let (node, value) = self.node(event)?;
            entries.push(Entry { key: String::new(), start, slot, node });
            values.push(value);
        }
        Ok((entries, values.into()))
    }

    fn map(&mut self, style: StructureStyle, inside: usize) -> Result<(Vec<Entry>, Value)> {
        if style == StructureStyle::Flow {
            self.cursor = inside;
        }
        let (mut entries, mut map) = (Vec::new(), Map::new());
        while let Some(event) = self.next_entry(style)? {
            let (key_node, key) = self.node(event)?;
            let key = match key {
                Value::String(key) => key,
                _ => self.text[key_node.span.clone()].into(),
            };
            self.pass(':');
            let slot = self.cursor;
            let event = self.next()?;
            let (node, value) = self.node(event)?;
            if key == "<<" && matches!(key_node.shape, Shape::Scalar(ScalarStyle::Plain { .. })) {
                merge(&mut map, value);
            } else {
                map.insert(key.clone(), value);
            }
            entries.push(Entry { key, start: key_node.span.start, slot, node });
        }
        Ok((entries, map.into()))
    }

    /// Moves past `indicator`, if it is next but for comments, anchors and tags, and says where
    /// it was.
    fn pass(&mut self, indicator: char) -> Option<usize> {
        let mut rest = &self.text[self.cursor..];
        loop {
            rest = rest.trim_start_matches([' ', '\t', '\r', '\n', '\u{feff}']);
            rest = match rest.chars().next()? {
                '#' => &rest[rest.find('\n')?..],
                '&' | '!' => &rest[rest.find([' ', '\n'])?..],
                next if next == indicator => break,
                _ => return None,
            };
        }
        let at = self.text.len() - rest.len();
        self.cursor = at + 1;
        Some(at)
    }
}

fn merge(map: &mut Map<String, Value>, inherited: Value) {
    match inherited {
        Value::Array(list) => list.into_iter().for_each(|each| merge(map, each)),
        Value::Object(fields) => {
            for (key, value) in fields {
                map.entry(key).or_insert(value);
            }
        }
        _ => {}
    }
}
