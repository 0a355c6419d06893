//! Turns the parser's events into nodes.
//!
//! An alias shares its anchor's node, so a small file can stand for a huge tree. What aliases add
//! is counted here, because every later stage would pay for it in full.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use granit_parser::{Event, Parser, ScalarStyle, Span, StrInput, StructureStyle, Tag};
use rustc_hash::FxHashMap;

use super::rules::{Keys, is_not_finite};
use super::{RepeatedKeys, Rules, common, faults};
use crate::diagnostic::{Diagnostic, Origin};
use crate::limits::{ALIAS_BYTES, BUILD_OBJECTS, MIB, NESTING};
use crate::resource::key::quotable;
use crate::resource::{List, Map, Node, Scalar, ScalarKind, Text, Value};
use crate::ui::Warnings;

type Result<T> = std::result::Result<T, Diagnostic>;

pub struct Document {
    pub node: Node,
    /// The bytes from the end of the document before to the end of this one.
    pub span: Range<usize>,
}

/// The documents of `text` that are not empty. If `origin` has a line, `text` starts there.
pub fn read(text: &str, origin: Origin, rules: Rules, warnings: &Warnings) -> Result<Vec<Node>> {
    faults::refuse_impostor(text, origin)?;
    if let Some(documents) = common::read(text, origin, rules) {
        return Ok(documents);
    }
    Ok(read_documents(text, origin, rules, warnings)?
        .into_iter()
        .map(|document| document.node)
        .collect())
}

/// The only document of `text`, which is null if there is none.
pub fn read_one(text: &str, origin: Origin, rules: Rules, warnings: &Warnings) -> Result<Node> {
    let mut documents = read(text, origin, rules, warnings)?.into_iter();
    match (documents.next(), documents.next()) {
        (_, Some(second)) => {
            Err(Diagnostic::new("a second document starts here, but only one is expected")
                .at(second.origin)
                .hint("remove the `---`, or move this to a file of its own"))
        }
        (only, None) => Ok(only.unwrap_or(Node::NULL.at(origin))),
    }
}

/// The only document of a file in one of kfx's own formats, whose rules refuse and never warn.
pub fn read_config(text: &str, origin: Origin) -> Result<Node> {
    read_one(text, origin, Rules::CONFIG, &Warnings::default())
}

pub fn read_documents(
    text: &str,
    origin: Origin,
    rules: Rules,
    warnings: &Warnings,
) -> Result<Vec<Document>> {
    faults::refuse_impostor(text, origin)?;
    let mut reader = Reader::new(text, origin, rules, warnings);
    let mut documents = Vec::new();
    let mut start = 0;
    loop {
        match reader.next()? {
            (Event::StreamEnd { .. }, _) => return Ok(documents),
            (Event::DocumentStart { .. }, _) => {
                let first = reader.next()?;
                let node = reader.node(first, 0)?;
                let end = reader.next()?.1.start.byte_offset().unwrap_or(text.len());
                if !node.is_null() {
                    documents.push(Document { node, span: start..end });
                }
                if documents.len() > BUILD_OBJECTS {
                    let fault = format!("this has more than {BUILD_OBJECTS} documents");
                    return Err(Diagnostic::new(fault).at(origin));
                }
                start = end;
            }
            _ => {}
        }
    }
}

struct Anchor {
    node: Node,
    bytes: u64,
}

struct Reader<'a> {
    text: &'a str,
    origin: Origin,
    rules: Rules,
    warnings: &'a Warnings,
    parser: Parser<'a, StrInput<'a>>,
    anchors: FxHashMap<usize, Anchor>,
    /// The size so far, as if aliases were written out, and their share of it.
    bytes: u64,
    alias_bytes: u64,
    in_flow: bool,
    /// Buffers for the entries of maps, kept so that each map is allocated once at its final size.
    spare: Vec<Vec<(Text, Node)>>,
}

impl<'a> Reader<'a> {
    fn new(text: &'a str, origin: Origin, rules: Rules, warnings: &'a Warnings) -> Self {
        let options = granit_parser::options! {
            emit_comments: false,
            block_scalar_eof_without_line_feed: !rules.ends_last_line,
        };
        Self {
            text,
            origin,
            rules,
            warnings,
            parser: Parser::new_from_str_with_options(text, options),
            anchors: FxHashMap::default(),
            bytes: 0,
            alias_bytes: 0,
            in_flow: false,
            spare: Vec::new(),
        }
    }

    fn origin_of(&self, line: usize) -> Origin {
        self.origin.at_line(self.origin.line().unwrap_or(1) + line.saturating_sub(1))
    }

    fn next(&mut self) -> Result<(Event<'a>, Span)> {
        match self.parser.next_event() {
            Some(Ok(event)) => Ok(event),
            Some(Err(error)) => Err(faults::syntax(&error, self.text, |line| self.origin_of(line))),
            None => Err(Diagnostic::new("the YAML ends too soon").at(self.origin)),
        }
    }

    fn node(&mut self, (event, span): (Event<'a>, Span), depth: usize) -> Result<Node> {
        let origin = self.origin_of(span.start.line());
        let bytes_before = self.bytes;
        self.bytes += Node::OVERHEAD;
        let (value, anchor) = match event {
            Event::Scalar { value, style, tag, anchor_id, .. } => {
                self.bytes += value.len() as u64;
                let scalar =
                    self.scalar(&value, style, tag.as_deref()).map_err(|fault| fault.at(origin))?;
                (Value::Scalar(scalar), anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                return self.alias(anchor_id, depth).map_err(|f| f.at(origin));
            }
            _ if depth >= NESTING => return Err(Node::too_deep().at(origin)),
            Event::SequenceStart { style, anchor_id, .. } => {
                (Value::List(self.nested(style, |reader| reader.list(depth + 1))?), anchor_id)
            }
            Event::MappingStart { style, anchor_id, .. } => {
                (Value::Map(self.nested(style, |reader| reader.map(depth + 1))?), anchor_id)
            }
            _ => return Err(Diagnostic::new("expected a value").at(origin)),
        };
        let node = Node { value, origin };
        if anchor != 0 {
            self.anchors
                .insert(anchor, Anchor { node: node.clone(), bytes: self.bytes - bytes_before });
        }
        Ok(node)
    }

    fn nested<T>(&mut self, style: StructureStyle, read: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.in_flow, matches!(style, StructureStyle::Flow));
        let collection = read(self);
        self.in_flow = outer;
        collection
    }

    fn alias(&mut self, id: usize, depth: usize) -> Result<Node> {
        let anchor = self
            .anchors
            .get(&id)
            .ok_or_else(|| Diagnostic::new("this alias is inside its own anchor"))?;
        self.bytes += anchor.bytes;
        self.alias_bytes += anchor.bytes;
        if self.alias_bytes > ALIAS_BYTES {
            let limit = ALIAS_BYTES / MIB;
            return Err(Diagnostic::new(format!(
                "the aliases of this file expand to more than {limit} MiB"
            )));
        }
        if depth + anchor.node.depth() > NESTING {
            return Err(Node::too_deep());
        }
        Ok(anchor.node.clone())
    }

    fn list(&mut self, depth: usize) -> Result<List> {
        let mut list = List::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. }, _) => return Ok(list),
                item => list.push(self.node(item, depth)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Map> {
        let mut entries = self.spare.pop().unwrap_or_default();
        let mut merged = Vec::new();
        loop {
            let key = match self.next()? {
                (Event::MappingEnd { .. }, _) => break,
                key => (key.1, self.node(key, depth)?),
            };
            let (span, Node { value: key, origin }) = key;
            let Value::Scalar(key) = key else {
                return Err(faults::complex_key(self.text, origin, span.start.line()));
            };
            let origin = if self.is_lone_key(span) { origin.with_lone_key() } else { origin };
            let value = self.next()?;
            let value = self.node(value, depth)?.under_key(origin);
            if key.text == "<<" && !key.quoted {
                merged.push(value);
            } else {
                entries.push((self.key(key, origin)?, value));
            }
        }
        let mut repeated = None;
        let map = Map::drain(&mut entries, |key, value| {
            let key = quotable(key, value.origin);
            repeated.get_or_insert(
                Diagnostic::new(format!("the key `{key}` is repeated")).at(value.origin),
            );
        });
        self.spare.push(entries);
        match (repeated, self.rules.repeated_keys) {
            (Some(fault), RepeatedKeys::Refuse) => return Err(fault.hint("keep one of them")),
            (Some(fault), RepeatedKeys::Warn) => {
                fault.hint("the last one counts").warn(self.warnings)
            }
            (None, _) => {}
        }
        if merged.is_empty() { Ok(map) } else { merge(&map, &merged) }
    }

    /// Whether the key that was just read has no `:` after it, which only brackets allow.
    fn is_lone_key(&self, key: Span) -> bool {
        let rest = || self.text.get(key.end.byte_offset()?..);
        self.in_flow && rest().is_some_and(|rest| !rest.trim_start().starts_with(':'))
    }

    fn key(&self, key: Scalar, origin: Origin) -> Result<Text> {
        match self.rules.keys {
            _ if key.is_string() => Ok(key.text),
            Keys::AsWritten => Ok(key.text),
            Keys::Canonical => Ok(key.canonical()),
            Keys::Refused => {
                let key = quotable(&key.text, origin);
                Err(Diagnostic::new(format!("the key `{key}` is not a string"))
                    .at(origin)
                    .hint("put it in quotes"))
            }
        }
    }

    fn scalar(&self, text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Scalar> {
        let (quoted, text) = match style {
            ScalarStyle::Plain { implicit: true, .. } => (false, ""),
            ScalarStyle::Plain { .. } => (false, text),
            _ => (true, text),
        };
        let kind = match tag.map(Tag::core_suffix) {
            Some(Some("int" | "float" | "bool" | "null")) => Rules::KUBECTL.kind_of(text),
            Some(_) if tag.is_some_and(|tag| tag.suffix() == "binary") => return binary(text),
            Some(None) if self.rules == Rules::CONFIG => {
                return Err(Diagnostic::new("a value that starts with `!` is a YAML tag")
                    .hint("put it in quotes"));
            }
            Some(_) => ScalarKind::String,
            None if quoted => ScalarKind::String,
            None if is_not_finite(text) => {
                return Err(
                    Diagnostic::new(format!("`{text}` has no JSON form")).hint("put it in quotes")
                );
            }
            None if self.in_flow => self.rules.kind_in_brackets(text),
            None => self.rules.kind_of(text),
        };
        Ok(Scalar { text: text.into(), kind, quoted })
    }
}

/// `<<`: a map's own keys win, and then those of the earlier sources.
fn merge(own: &Map, merged: &[Node]) -> Result<Map> {
    let sources = merged
        .iter()
        .flat_map(|node| node.as_list().map_or(std::slice::from_ref(node), |list| list));
    let mut maps = vec![own];
    for source in sources {
        let fault = || Diagnostic::new("`<<` takes a map or a list of maps").at(source.origin);
        maps.push(source.as_map().ok_or_else(fault)?);
    }
    let entries = maps.into_iter().rev().flat_map(Map::iter);
    Ok(entries.map(|(key, value)| (key.clone(), value.clone())).collect())
}

fn binary(text: &str) -> Result<Scalar> {
    let bytes = BASE64_STANDARD.decode(text.split_whitespace().collect::<String>());
    let decoded = bytes.ok().and_then(|bytes| String::from_utf8(bytes).ok()).ok_or_else(|| {
        Diagnostic::new("this `!!binary` value is not text in base64")
            .hint("remove the tag: Kubernetes takes binary data as a base64 string")
    })?;
    Ok(Scalar { quoted: true, ..Scalar::string(decoded) })
}
