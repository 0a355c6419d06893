//! The order of the entries, kept so that neither adding one nor starting to iterate copies them all.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::rc::Rc;

use crate::entry::Entry;
use crate::host::Id;

pub(crate) struct List {
    /// Shared with the iterators, which cover the list as it was when they were made.
    entries: Rc<Vec<Rc<Entry>>>,
    /// The entries that are not among those yet, oldest first, by the id that each was added after.
    /// Those under `None` go to the end.
    added: BTreeMap<Option<Id>, Vec<Rc<Entry>>>,
}

impl List {
    pub fn new(entries: Vec<Rc<Entry>>) -> Self {
        Self { entries: Rc::new(entries), added: BTreeMap::new() }
    }

    /// In list order, with those of removed objects.
    pub fn entries(&mut self) -> Rc<Vec<Rc<Entry>>> {
        self.place_added();
        self.entries.clone()
    }

    pub fn add(&mut self, entry: Rc<Entry>, after: Option<Id>) {
        self.added.entry(after).or_default().push(entry);
    }

    /// Puts `moved` into that order, in the places that they hold between them.
    pub fn reorder(&mut self, moved: Vec<Rc<Entry>>) {
        self.place_added();
        let mut ids = BTreeSet::new();
        ids.extend(moved.iter().map(|entry| entry.id));
        let places = Rc::make_mut(&mut self.entries).iter_mut().filter(|e| ids.contains(&e.id));
        places.zip(moved).for_each(|(place, entry)| *place = entry);
    }

    fn place_added(&mut self) {
        if self.added.is_empty() {
            return;
        }
        let mut added = mem::take(&mut self.added);
        let at_end = added.remove(&None).unwrap_or_default();
        let mut entries = Vec::with_capacity(self.entries.len() + at_end.len());
        let mut pending = Vec::new();
        for entry in self.entries.iter().cloned().chain(at_end) {
            pending.push(entry);
            // Of the entries that were added after one, the newest is nearest to it.
            while let Some(entry) = pending.pop() {
                pending.extend(added.remove(&Some(entry.id)).unwrap_or_default());
                entries.push(entry);
            }
        }
        self.entries = Rc::new(entries);
    }
}
