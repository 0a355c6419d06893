//! Follows a field back through an object's revisions.

use rustc_hash::FxHashSet;

use super::changes::changes;
use super::{Field, FieldSegment, Mask};
use crate::build::Build;
use crate::config::VariableUse;
use crate::diagnostic::Origin;
use crate::resource::align;
use crate::resource::history::Revision;
use crate::resource::{Cause, Node, Object, Scalar, Value};

pub struct History {
    revisions: Vec<Revision>,
    variable_uses: Vec<VariableUse>,
    is_secret: bool,
}

/// One thing that happened to a field.
pub struct Event<'a> {
    pub cause: &'a Cause,
    /// Where the new value was written, if this step brought it from somewhere.
    pub source: Option<Origin>,
    /// None if the field was removed.
    pub value: Option<&'a Node>,
}

/// A field, as it was in each revision up to some point.
pub struct Blame<'a> {
    revisions: &'a [Revision],
    values: Vec<Option<&'a Node>>,
}

impl History {
    pub fn of(object: &Object, build: &Build) -> Self {
        let mut mask = Mask::hiding(&build.decrypted);
        let masked = |Revision { cause, body }: &Revision| Revision {
            cause: cause.clone(),
            body: mask.apply(body),
        };
        let revisions = object.revisions().iter().map(masked).collect();
        Self {
            revisions,
            variable_uses: build.variable_uses.clone(),
            is_secret: object.is_secret(),
        }
    }

    /// The variables behind an event: its step uses them, and their values show in the field's.
    pub fn variables(&self, event: &Event<'_>) -> Vec<&VariableUse> {
        let texts = |node: &Node| {
            Vec::from_iter(node.descendants().filter_map(Node::as_scalar).map(Scalar::canonical))
        };
        let field = event.value.map(texts).unwrap_or_default();
        let shows = |variable: &VariableUse| {
            texts(&variable.value)
                .iter()
                .any(|value| field.iter().any(|text| has_word(text, value)))
        };
        let mut names = FxHashSet::default();
        let uses = self.variable_uses.iter().filter(|it| {
            it.is_in_entry_at(event.cause.origin)
                || event.source.is_some_and(|at| it.is_in_entry_at(at))
        });
        // A Secret's values are masked here, so any of the step's variables may be behind one.
        let is_masked = self.is_secret && field.iter().any(|text| text.starts_with("(secret "));
        uses.filter(|it| (is_masked || shows(it)) && names.insert(&it.name)).collect()
    }

    /// The whole object.
    pub fn blame(&self) -> Blame<'_> {
        Blame::root(&self.revisions)
    }

    /// All that happened to `field`, oldest first. Nothing, if there never was such a field.
    pub fn events(&self, field: &Field) -> Vec<Event<'_>> {
        let as_of = |count: usize| {
            let root = Blame::root(&self.revisions[..count]);
            Some((count, field.0.iter().try_fold(root, |blame, step| blame.child(step))?))
        };
        let Some((count, blame)) = (1..=self.revisions.len()).rev().find_map(as_of) else {
            return Vec::new();
        };
        let removal = self.revisions.get(count).map(|next| Event {
            cause: &next.cause,
            source: None,
            value: None,
        });
        blame.events().chain(removal).collect()
    }

    /// The fields that were removed and never came back, each with who removed it.
    pub fn removals(&self) -> Vec<(Field, &Cause)> {
        let mut removals = Vec::new();
        for [earlier, later] in self.revisions.array_windows() {
            let removed = changes(&earlier.body, &later.body)
                .into_iter()
                .filter(|change| change.after.is_none());
            removals.extend(removed.map(|change| (change.field, &later.cause)));
        }
        // An index that is in use again is another item's.
        removals.retain(|(field, _)| {
            matches!(field.0.last(), Some(FieldSegment::Index(_)))
                || self.events(field).last().is_none_or(|event| event.value.is_none())
        });
        removals
    }
}

fn has_word(text: &str, word: &str) -> bool {
    !word.is_empty()
        && text.match_indices(word).any(|(start, _)| {
            !text[..start].ends_with(char::is_alphanumeric)
                && !text[start + word.len()..].starts_with(char::is_alphanumeric)
        })
}

impl<'a> Blame<'a> {
    fn root(revisions: &'a [Revision]) -> Self {
        Self { revisions, values: revisions.iter().map(|revision| Some(&revision.body)).collect() }
    }

    pub fn value(&self) -> &'a Node {
        const NULL: &Node = &Node::NULL;
        self.values.last().copied().flatten().unwrap_or(NULL)
    }

    /// The entries of a map or the items of a list.
    pub fn children(&self) -> Vec<(FieldSegment, Self)> {
        match &self.value().value {
            Value::Map(map) => (map.iter().map(|(key, _)| FieldSegment::Key(key.clone())))
                .filter_map(|step| Some((step.clone(), self.child(&step)?)))
                .collect(),
            Value::List(_) => self
                .items()
                .into_iter()
                .enumerate()
                .map(|(i, item)| (FieldSegment::Index(i), item))
                .collect(),
            Value::Scalar(_) => Vec::new(),
        }
    }

    fn child(&self, step: &FieldSegment) -> Option<Self> {
        match step.follow(self.value())?.0 {
            FieldSegment::Key(key) => {
                let values = self.values.iter().map(|value| value.and_then(|map| map.get(&key)));
                Some(Self { revisions: self.revisions, values: values.collect() })
            }
            FieldSegment::Index(index) => self.items().into_iter().nth(index),
            FieldSegment::Item(..) => None,
        }
    }

    fn items(&self) -> Vec<Self> {
        let lists: Vec<&[Node]> =
            self.values.iter().map(|value| value.map_or(&[][..], Node::items)).collect();
        let alignments: Vec<_> = lists.array_windows().map(|[old, new]| align(old, new)).collect();
        let trace = |last: usize| {
            let mut values = vec![None; lists.len()];
            let mut place = Some(last);
            for revision in (0..lists.len()).rev() {
                values[revision] = place.map(|index| &lists[revision][index]);
                place = place.and_then(|index| alignments.get(revision.checked_sub(1)?)?[index]);
            }
            Self { revisions: self.revisions, values }
        };
        (0..self.value().items().len()).map(trace).collect()
    }

    /// Each revision that changed this field, oldest first.
    pub fn events(&self) -> impl DoubleEndedIterator<Item = Event<'a>> + use<'a> {
        let befores = std::iter::once(None).chain(self.values.iter().copied());
        let steps = self.revisions.iter().zip(befores).zip(self.values.iter().copied());
        let events = steps.filter(|((_, before), after)| before != after).map(
            |((revision, before), value)| {
                let is_news = |origin: &Origin| {
                    *origin != Origin::UNKNOWN && Some(*origin) != before.map(|node| node.origin)
                };
                Event {
                    cause: &revision.cause,
                    source: value.map(|node| node.origin).filter(is_news),
                    value,
                }
            },
        );
        events.collect::<Vec<_>>().into_iter()
    }
}
