//! Narrows a search of the list, so that many patches on many objects take linear time.
//!
//! The index may list too much, never too little: every search checks what it finds. Each of its
//! parts is made when a search first needs it.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::sync::OnceLock;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Tracked;
use crate::resource::{Map, Pattern, Selector, Text};

/// Checking this many objects costs less than a look at another part of the index.
const FEW: usize = 8;

/// Something that an object has. A name, a namespace or a kind may also be an earlier one.
#[derive(Clone, Hash)]
pub enum Key<'a> {
    Name(&'a str),
    /// A name, and the namespace in which the object had it.
    NameIn(&'a str, &'a str),
    NameStart(String),
    Namespace(&'a str),
    Kind(&'a str),
    /// With any value, or with this one.
    Label(&'a str, Option<&'a str>),
    Annotation(&'a str, Option<&'a str>),
}

/// What the objects of a search are known to have: from each of these lists, at least one key.
#[derive(Default)]
pub struct Query<'a>(Vec<Vec<Key<'a>>>);

impl<'a> Query<'a> {
    /// The empty name stands for any, as does an empty field of the others.
    pub fn named(name: &'a str) -> Self {
        Self::default().with(name, Key::Name)
    }

    pub fn named_in(name: &'a str, namespace: &'a str) -> Self {
        Self(vec![vec![Key::NameIn(name, namespace)]])
    }

    pub fn with(mut self, field: &'a str, key: fn(&'a str) -> Key<'a>) -> Self {
        self.0.extend((!field.is_empty()).then(|| vec![key(field)]));
        self
    }

    /// The same for a field that must match `pattern`, if that is a plain name.
    pub fn with_exact(self, pattern: &'a Pattern, key: fn(&'a str) -> Key<'a>) -> Self {
        if let Pattern::Exact(field) = pattern { self.with(field, key) } else { self }
    }

    /// The name is `text`, or it matches `pattern`.
    pub fn name_matching(text: &'a str, pattern: &Pattern) -> Self {
        if let Pattern::Exact(_) = pattern {
            return Self::named(text);
        }
        let starts = pattern.starts();
        if starts.iter().any(String::is_empty) {
            return Self::default();
        }
        Self(vec![starts.into_iter().map(Key::NameStart).chain([Key::Name(text)]).collect()])
    }

    pub fn with_selectors(mut self, labels: &'a Selector, annotations: &'a Selector) -> Self {
        for (selector, key) in [(labels, Key::Label as PairKey<'a>), (annotations, Key::Annotation)]
        {
            self.0.extend(selector.required().map(|(name, values)| match values {
                Some(values) => values.iter().map(|value| key(name, Some(value))).collect(),
                None => vec![key(name, None)],
            }));
        }
        self
    }
}

type PairKey<'a> = fn(&'a str, Option<&'a str>) -> Key<'a>;

#[derive(Default)]
pub(super) struct Index {
    /// One for each [`Part`].
    tables: [OnceLock<Table>; Part::ALL.len()],
    sorted_names: OnceLock<BTreeSet<(Text, usize)>>,
}

impl Index {
    /// Call this for a new object, and for one that has changed.
    pub fn add(&mut self, position: usize, tracked: &Tracked) {
        for (part, table) in Part::ALL.into_iter().zip(&mut self.tables) {
            if let Some(table) = table.get_mut() {
                table.add(part, position, tracked);
            }
        }
        if let Some(names) = self.sorted_names.get_mut() {
            names.extend(names_of((position, tracked)));
        }
    }

    /// The positions that `query` leaves, in order. None if it rules nothing out.
    pub fn narrow(&self, query: &Query<'_>, slots: &[Option<Tracked>]) -> Option<Vec<usize>> {
        // The lists are read in turns, so that a long one costs no more than the shortest.
        let mut lists = Vec::new();
        for keys in &query.0 {
            let mut unread = keys.iter().flat_map(|key| self.positions(key, slots));
            let read = Vec::from_iter(unread.by_ref().take(FEW + 1));
            if read.len() <= FEW {
                return Some(in_order(read));
            }
            lists.push((read, unread));
        }
        lists.first()?;
        loop {
            for (read, unread) in &mut lists {
                match unread.next() {
                    Some(position) => read.push(position),
                    None => return Some(in_order(std::mem::take(read))),
                }
            }
        }
    }

    fn positions<'s>(
        &'s self,
        key: &'s Key<'_>,
        slots: &[Option<Tracked>],
    ) -> Box<dyn Iterator<Item = usize> + 's> {
        let part = match key {
            Key::Name(_) | Key::NameIn(..) => Part::Names,
            Key::Namespace(_) | Key::Kind(_) => Part::NamespacesAndKinds,
            Key::Label(..) => Part::Labels,
            Key::Annotation(..) => Part::Annotations,
            Key::NameStart(start) => {
                let names =
                    self.sorted_names.get_or_init(|| present(slots).flat_map(names_of).collect());
                let after = names.range((Text::from(start.as_str()), 0)..);
                let starting = after.take_while(move |(name, _)| name.starts_with(start.as_str()));
                return Box::new(starting.map(|(_, position)| *position));
            }
        };
        let table = self.tables[part as usize].get_or_init(|| {
            let mut table = Table::default();
            present(slots).for_each(|(position, tracked)| table.add(part, position, tracked));
            table
        });
        Box::new(table.0.get(&FxBuildHasher.hash_one(key)).into_iter().flatten().copied())
    }
}

#[derive(Clone, Copy)]
enum Part {
    Names,
    NamespacesAndKinds,
    Labels,
    Annotations,
}

impl Part {
    const ALL: [Self; 4] = [Self::Names, Self::NamespacesAndKinds, Self::Labels, Self::Annotations];
}

/// Positions in order, by the hash of a [`Key`].
#[derive(Default)]
struct Table(FxHashMap<u64, Vec<usize>>);

impl Table {
    fn add(&mut self, part: Part, position: usize, tracked: &Tracked) {
        let add = |key: Key<'_>| {
            let positions = self.0.entry(FxBuildHasher.hash_one(key)).or_default();
            if let Err(place) = positions.binary_search(&position) {
                positions.insert(place, position);
            }
        };
        let (ids, object) = (tracked.ids(), tracked.object());
        match part {
            Part::Names => ids
                .flat_map(|id| [Key::Name(&id.name), Key::NameIn(&id.name, &id.namespace)])
                .for_each(add),
            Part::NamespacesAndKinds => ids
                .flat_map(|id| [Key::Namespace(&id.namespace), Key::Kind(&id.gvk.kind)])
                .for_each(add),
            Part::Labels => pair_keys(object.labels(), Key::Label).for_each(add),
            Part::Annotations => pair_keys(object.annotations(), Key::Annotation).for_each(add),
        }
    }
}

fn pair_keys<'a>(pairs: Option<&'a Map>, key: PairKey<'a>) -> impl Iterator<Item = Key<'a>> {
    pairs.into_iter().flat_map(Map::iter).flat_map(move |(name, value)| {
        [key(name, None), key(name, Some(value.text().unwrap_or_default()))]
    })
}

fn names_of((position, tracked): (usize, &Tracked)) -> impl Iterator<Item = (Text, usize)> {
    tracked.ids().map(move |id| (id.name.clone(), position))
}

fn present(slots: &[Option<Tracked>]) -> impl Iterator<Item = (usize, &Tracked)> {
    slots.iter().enumerate().filter_map(|(position, slot)| Some((position, slot.as_ref()?)))
}

fn in_order(mut positions: Vec<usize>) -> Vec<usize> {
    positions.sort_unstable();
    positions.dedup();
    positions
}
