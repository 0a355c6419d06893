//! The objects that another tool pipes through `kfx fn`, and the answer in the same form.
//!
//! The form is a YAML stream, as from Helm, or a KRM `ResourceList`. Whatever no transformer changed
//! goes back as the text that came, comments and all.

mod bookkeeping;
mod resource_list;
mod stream;

use std::ops::Range;

use crate::config;
use crate::context::History;
use crate::diagnostic::{Diagnostic, Origin};
use crate::resource::yaml::{self, Rules};
use crate::resource::{Cause, Map, Node, Object};
use crate::transform::Transformed;
use crate::ui::Warnings;

type Result<T> = std::result::Result<T, Diagnostic>;

pub struct Exchange<'a> {
    text: &'a str,
    form: Form,
    items: Vec<Item<'a>>,
}

enum Form {
    Stream,
    ResourceList { list: Node, indent: usize },
}

struct Item<'a> {
    given: Node,
    /// As the transformers see it.
    object: Object,
    /// The text that it came in, and the items which that text holds: several, if it is a `List`.
    source: Option<(&'a str, Range<usize>)>,
}

/// A stretch of the answer.
enum Part<'a> {
    Untouched(&'a str),
    /// With the text that it had, if any.
    Rewritten(Node, Option<&'a str>),
}

impl<'a> Exchange<'a> {
    pub fn read(text: &'a str, origin: Origin, warnings: &Warnings) -> Result<Self> {
        let documents = yaml::read_documents(text, origin, Rules::KUBECTL, warnings)?;
        let mut exchange = Self { text, form: Form::Stream, items: Vec::new() };
        if matches!(&documents[..], [only] if resource_list::is_one(&only.node)) {
            let list = yaml::read_one(text, origin, resource_list::RULES, warnings)?;
            let items = resource_list::items(&list)?;
            let (indent, sources) = resource_list::sources(text, items);
            for (item, source) in items.iter().zip(sources) {
                exchange.add(vec![item.clone()], source)?;
            }
            exchange.form = Form::ResourceList { list, indent };
        } else {
            for (document, source) in stream::sources(text, &documents) {
                exchange.add(stream::objects(document), Some(source))?;
            }
        }
        Ok(exchange)
    }

    fn add(&mut self, bodies: Vec<Node>, source: Option<&'a str>) -> Result<()> {
        let held = self.items.len()..self.items.len() + bodies.len();
        for given in bodies {
            let object = Object::new(
                bookkeeping::hide(&given),
                &Cause::new("manifest", given.origin),
                History::Discard,
            )?;
            self.items.push(Item {
                given,
                object,
                source: source.map(|text| (text, held.clone())),
            });
        }
        Ok(())
    }

    pub fn objects(&self) -> Vec<Object> {
        self.items.iter().map(|item| item.object.clone()).collect()
    }

    /// The `functionConfig`, if that is a Pipeline, without the metadata that is the caller's.
    pub fn pipeline(&self) -> Option<Node> {
        let Form::ResourceList { list, .. } = &self.form else {
            return None;
        };
        let mut pipeline = list.get("functionConfig").filter(|it| config::is_pipeline(it))?.clone();
        pipeline.as_map_mut()?.insert("metadata", Map::new());
        Some(pipeline)
    }

    pub fn write(&self, result: &Transformed) -> String {
        // Where each object was, if it has not changed.
        let kept = result.objects.iter().zip(&result.positions).map(|(object, position)| {
            position.filter(|&index| self.items[index].object.body() == object.body())
        });
        let kept: Vec<Option<usize>> = kept.collect();
        if kept.iter().copied().eq((0..self.items.len()).map(Some)) {
            return self.text.to_owned();
        }
        let parts = self.parts(result, &kept);
        match &self.form {
            Form::Stream => stream::write(parts),
            Form::ResourceList { list, indent } => resource_list::write(list, *indent, parts),
        }
    }

    fn parts(&self, result: &Transformed, kept: &[Option<usize>]) -> Vec<Part<'a>> {
        let mut parts = Vec::new();
        let mut next = 0;
        while let Some(object) = result.objects.get(next) {
            let item = result.positions[next].map(|index| &self.items[index]);
            match item.and_then(|item| item.source.clone()) {
                Some((text, held))
                    if held.clone().map(Some).eq(kept[next..].iter().copied().take(held.len())) =>
                {
                    parts.push(Part::Untouched(text));
                    next += held.len();
                }
                source => {
                    let body = bookkeeping::without_forgeries(object.body());
                    let body = item
                        .iter()
                        .fold(body, |body, item| bookkeeping::restore(body, &item.given));
                    parts.push(Part::Rewritten(body, source.map(|(text, _)| text)));
                    next += 1;
                }
            }
        }
        parts
    }
}

/// Appends `text` as whole lines.
fn push_lines(out: &mut String, text: &str) {
    out.push_str(text);
    if !text.is_empty() && !text.ends_with('\n') {
        out.push('\n');
    }
}

fn is_blank_or_comment(line: &str) -> bool {
    line.trim_start().chars().next().is_none_or(|first| first == '#')
}
