//! The list of objects, and the calls to kfx that concern no single one of them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::rc::Rc;
use std::time::SystemTime;

use serde::Serialize;

use crate::entry::{Entry, Scope};
use crate::host::{Host, Id};
use crate::{Level, Live, Object, Ref, Value, json};

/// The objects on their way to the cluster.
///
/// Iterating reads no object's body, and the list may be changed meanwhile: an iterator covers the
/// objects that were there when it was made.
#[derive(Clone)]
pub struct Items(Rc<Shared>);

struct Shared {
    host: Host,
    list: RefCell<Vec<Rc<Entry>>>,
    /// Each entry under every name that it has had.
    by_name: RefCell<BTreeMap<String, BTreeMap<Id, Rc<Entry>>>>,
}

impl Items {
    pub(crate) fn new(host: Host) -> Self {
        let items = Self(Rc::new(Shared { host, list: <_>::default(), by_name: <_>::default() }));
        let entries: Vec<Rc<Entry>> = serde_json::from_str(&items.host().entries())
            .expect("kfx lists entries as the WIT says");
        entries.iter().for_each(|entry| items.index(entry));
        items.0.list.replace(entries);
        items
    }

    /// Every object, in list order. Some may be read-only.
    pub fn iter(&self) -> impl Iterator<Item = Object> + use<> {
        let (items, entries) = (self.clone(), self.0.list.borrow().clone());
        let kept = entries.into_iter().filter(|entry| !entry.removed.get());
        kept.map(move |entry| Object { entry, items: items.clone() })
    }

    /// The objects that the step's `select` and `exclude` let this transformer change.
    pub fn writable(&self) -> impl Iterator<Item = Object> + use<> {
        self.iter().filter(Object::is_writable)
    }

    /// The objects of one kind, writable or not. The core group is `""`.
    pub fn of_kind(&self, group: &str, kind: &str) -> impl Iterator<Item = Object> {
        self.iter().filter(move |object| object.is(group, kind))
    }

    /// The object of this identity, at any version of its API.
    pub fn find(&self, wanted: &Ref) -> Option<Object> {
        let by_name = self.0.by_name.borrow();
        let mut namesakes = by_name.get(&wanted.name)?.values();
        let entry = namesakes.find(|e| !e.removed.get() && e.latest().reference.is_same(wanted))?;
        Some(Object { entry: entry.clone(), items: self.clone() })
    }

    /// Adds an object after `beside`, in its application, or else at the end of the list.
    ///
    /// Two objects of one identity fail the run. [`Items::put`] replaces the first instead.
    pub fn add(&self, manifest: Value, beside: Option<&Object>) -> Object {
        let id = self.host().add(&manifest.to_string(), beside.map(Object::id));
        let application = beside.and_then(Object::application).map(String::from);
        let entry = Rc::new(Entry::new(id, &manifest, self.scope_of(&manifest), application));
        self.index(&entry);
        let mut list = self.0.list.borrow_mut();
        let before = beside.and_then(|beside| list.iter().position(|e| e.id == beside.id()));
        let place = before.map_or(list.len(), |index| index + 1);
        list.insert(place, entry.clone());
        Object { entry, items: self.clone() }
    }

    /// Adds an object as [`Items::add`] does, or replaces the one of the same identity.
    pub fn put(&self, manifest: Value, beside: Option<&Object>) -> Object {
        let Some(existing) = self.find(&Ref::of(&manifest)) else {
            return self.add(manifest, beside);
        };
        *existing.edit() = manifest;
        existing
    }

    /// Puts `objects` into that order, in the places that they hold between them.
    pub fn reorder<'a>(&self, objects: impl IntoIterator<Item = &'a Object>) {
        let entries: Vec<_> = objects.into_iter().map(|object| object.entry.clone()).collect();
        let mut ids: Vec<_> = entries.iter().map(|entry| entry.id).collect();
        self.host().reorder(&ids);
        ids.sort_unstable();
        let mut list = self.0.list.borrow_mut();
        let places = list.iter_mut().filter(|entry| ids.binary_search(&entry.id).is_ok());
        places.zip(entries).for_each(|(place, entry)| *place = entry);
    }

    /// Reads a live object. Needs the `Lookup` capability, and `Secrets` too for a Secret.
    ///
    /// A cluster that refuses ends the run, so [`Live::Absent`] can be trusted.
    pub fn lookup(&self, object: &Ref) -> Live {
        self.host().lookup(&json!(object).to_string())
    }

    /// Hands `data` to the command that is running, which ignores topics that it does not know.
    pub fn report(&self, topic: &str, data: impl Serialize) {
        self.host().report(topic, &json!(data).to_string());
    }

    /// The time. `SystemTime::now` traps in the sandbox, and a test cannot set it.
    pub fn now(&self) -> SystemTime {
        self.host().now()
    }

    /// Tells the user something, with `--verbose` only.
    pub fn debug(&self, message: impl Display) {
        self.host().log(Level::Debug, &message.to_string(), None);
    }

    /// Tells the user something.
    pub fn info(&self, message: impl Display) {
        self.host().log(Level::Info, &message.to_string(), None);
    }

    /// Warns the user.
    pub fn warn(&self, message: impl Display) {
        self.host().log(Level::Warning, &message.to_string(), None);
    }

    /// Fails the run once the transformer returns, so that several faults can be listed.
    pub fn error(&self, message: impl Display) {
        self.host().log(Level::Error, &message.to_string(), None);
    }

    pub(crate) fn host(&self) -> &Host {
        &self.0.host
    }

    pub(crate) fn index(&self, entry: &Rc<Entry>) {
        let name = entry.latest().reference.name.clone();
        self.0.by_name.borrow_mut().entry(name).or_default().insert(entry.id, entry.clone());
    }

    /// Asking kfx would mean listing every entry again, for each object added.
    fn scope_of(&self, manifest: &Value) -> Scope {
        let added = Ref::of(manifest);
        if added.namespace.is_some() {
            return Scope::Namespaced;
        }
        let peer = self.of_kind(added.group(), &added.kind).next();
        peer.map_or(Scope::Cluster, |peer| peer.entry.scope)
    }
}

impl IntoIterator for &Items {
    type Item = Object;
    type IntoIter = std::vec::IntoIter<Object>;

    fn into_iter(self) -> Self::IntoIter {
        Vec::from_iter(self.iter()).into_iter()
    }
}
