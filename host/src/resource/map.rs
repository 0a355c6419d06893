//! A shared map from strings to nodes, sorted by key.
//!
//! Nothing in Kubernetes depends on the order in which keys were written, and each node still has
//! its line.

use ecow::EcoVec;

use super::{Node, Text};

#[derive(Clone, Debug, Default)]
pub struct Map(EcoVec<(Text, Node)>);

impl Map {
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes all of `entries`. Of several with one key the last wins; `on_repeat` hears of it.
    pub(super) fn drain(
        entries: &mut Vec<(Text, Node)>,
        mut on_repeat: impl FnMut(&str, &Node),
    ) -> Self {
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries.dedup_by(|later, kept| {
            let is_repeat = later.0 == kept.0;
            if is_repeat {
                on_repeat(&later.0, &later.1);
                std::mem::swap(later, kept);
            }
            is_repeat
        });
        Self(entries.drain(..).collect())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// It is the same for clones, until one of them is changed.
    pub(super) fn address(&self) -> usize {
        self.0.as_ptr().addr()
    }

    fn position(&self, key: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|(candidate, _)| candidate.as_str().cmp(key))
    }

    fn find(&self, key: &str) -> Option<usize> {
        // Keys of another length differ at no cost, so a small map is quicker to scan.
        match self.len() {
            ..=12 => self.0.iter().position(|(candidate, _)| candidate.as_str() == key),
            _ => self.position(key).ok(),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.find(key).map(|index| &self.0[index].1)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        self.find(key).map(|index| &mut self.0.make_mut()[index].1)
    }

    /// The value of `key`, which is added as null if it is missing.
    pub fn entry(&mut self, key: &str) -> &mut Node {
        let index = self.position(key).unwrap_or_else(|index| {
            self.0.insert(index, (key.into(), Node::NULL));
            index
        });
        &mut self.0.make_mut()[index].1
    }

    pub fn insert(&mut self, key: &str, value: impl Into<Node>) {
        *self.entry(key) = value.into();
    }

    pub fn remove(&mut self, key: &str) -> Option<Node> {
        self.position(key).ok().map(|index| self.0.remove(index).1)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&str, &mut Node) -> bool) {
        self.0.retain(|(key, value)| keep(key, value));
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Text, &Node)> + Clone {
        self.0.iter().map(|(key, value)| (key, value))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&Text, &mut Node)> {
        self.0.make_mut().iter_mut().map(|(key, value)| (&*key, value))
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> + Clone {
        self.0.iter().map(|(key, _)| key.as_str())
    }

    pub fn values(&self) -> impl Iterator<Item = &Node> {
        self.0.iter().map(|(_, value)| value)
    }
}

impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0.as_slice(), other.0.as_slice()) || self.0 == other.0
    }
}

/// Of several entries with one key, the last wins.
impl<K: Into<Text>, V: Into<Node>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let entries = entries.into_iter().map(|(key, value)| (key.into(), value.into()));
        Self::drain(&mut entries.collect(), |_, _| {})
    }
}
