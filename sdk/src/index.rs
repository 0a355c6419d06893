//! Finds an entry by its identity, however many others have the same name.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use crate::Ref;
use crate::entry::Entry;
use crate::host::Id;

/// Each entry under the hash of every identity that it has had. A hash needs no copy of the names.
pub(crate) struct Index(BTreeMap<(u64, Id), Rc<Entry>>);

impl Index {
    pub fn of(entries: &[Rc<Entry>]) -> Self {
        let mut index = Self(BTreeMap::new());
        entries.iter().for_each(|entry| index.insert(entry));
        index
    }

    pub fn insert(&mut self, entry: &Rc<Entry>) {
        self.0.insert((hash(&entry.latest().reference), entry.id), entry.clone());
    }

    pub fn find(&self, wanted: &Ref) -> Option<&Rc<Entry>> {
        let hash = hash(wanted);
        let mut candidates = self.0.range((hash, 0)..=(hash, Id::MAX)).map(|(_, entry)| entry);
        candidates.find(|entry| !entry.removed.get() && entry.latest().reference.is_same(wanted))
    }
}

fn hash(object: &Ref) -> u64 {
    let mut hasher = DefaultHasher::new();
    (object.group(), &object.kind, &object.namespace, &object.name).hash(&mut hasher);
    hasher.finish()
}
