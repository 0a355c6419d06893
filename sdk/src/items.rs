//! The list of objects, and the calls to kfx that concern no single one of them.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::fmt::Display;
use std::rc::Rc;
use std::time::SystemTime;

use serde::Serialize;

use crate::entry::{Entry, Scope};
use crate::host::Host;
use crate::index::Index;
use crate::list::List;
use crate::roll::Workloads;
use crate::{Level, Live, Object, Ref, Value, json, scope};

/// The objects on their way to the cluster.
///
/// Iterating reads no object's body, and the list may be changed meanwhile: an iterator covers the
/// objects that were there when it was made.
#[derive(Clone)]
pub struct Items(Rc<Shared>);

/// The indexes are made when they are first needed, and then kept up to date.
struct Shared {
    host: Host,
    list: RefCell<List>,
    by_name: OnceCell<RefCell<Index>>,
    workloads: OnceCell<RefCell<Workloads>>,
    /// The `KIND.GROUP` that each cluster-scoped CRD defines.
    cluster_scoped_kinds: OnceCell<RefCell<BTreeSet<String>>>,
}

impl Items {
    pub(crate) fn new(host: Host) -> Self {
        let entries =
            serde_json::from_str(&host.entries()).expect("kfx lists entries as the WIT says");
        let (by_name, workloads, cluster_scoped_kinds) = Default::default();
        let list = List::new(entries).into();
        Self(Rc::new(Shared { host, list, by_name, workloads, cluster_scoped_kinds }))
    }

    /// Every object, in list order. Some may be read-only.
    pub fn iter(&self) -> impl Iterator<Item = Object> + use<> {
        let (items, entries) = (self.clone(), self.0.list.borrow_mut().entries());
        (0..entries.len()).filter_map(move |place| items.object(&entries[place]))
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
        // An entry has no namespace if its kind has none.
        if wanted.namespace.is_some()
            && scope::is_built_in_cluster_scoped(wanted.group(), &wanted.kind)
        {
            return self.find(&wanted.clone().within(None));
        }
        let index = || Index::of(&self.0.list.borrow_mut().entries()).into();
        self.object(self.0.by_name.get_or_init(index).borrow().find(wanted)?)
    }

    /// Adds an object after `beside`, in its application, or else at the end of the list.
    ///
    /// Two objects of one identity fail the run. [`Items::put`] replaces the first instead.
    pub fn add(&self, manifest: Value, beside: Option<&Object>) -> Object {
        let id = self.host().add(&manifest.to_string(), beside.map(Object::id));
        let application = beside.and_then(Object::application).map(String::from);
        let scope = self.scope_of(&Ref::of(&manifest));
        let entry = Rc::new(Entry::new(id, &manifest, scope, application));
        self.index(&entry);
        self.0.list.borrow_mut().add(entry.clone(), beside.map(Object::id));
        let object = Object { entry, items: self.clone() };
        self.note_change(&object);
        object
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
        self.host().reorder(&Vec::from_iter(entries.iter().map(|entry| entry.id)));
        self.0.list.borrow_mut().reorder(entries);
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

    /// A handle on the entry's object, unless that has been removed.
    pub(crate) fn object(&self, entry: &Rc<Entry>) -> Option<Object> {
        (!entry.removed.get()).then(|| Object { entry: entry.clone(), items: self.clone() })
    }

    pub(crate) fn workloads(&self) -> &RefCell<Workloads> {
        self.0.workloads.get_or_init(|| Workloads::of(self).into())
    }

    /// Lets [`Items::find`] find the entry by its latest name.
    pub(crate) fn index(&self, entry: &Rc<Entry>) {
        if let Some(index) = self.0.by_name.get() {
            index.borrow_mut().insert(entry);
        }
    }

    /// Tells the indexes that depend on bodies that `object` was added or changed.
    pub(crate) fn note_change(&self, object: &Object) {
        if let Some(workloads) = self.0.workloads.get() {
            workloads.borrow_mut().mark_unread(object);
        }
        if let Some(kinds) = self.0.cluster_scoped_kinds.get() {
            kinds.borrow_mut().extend(cluster_scoped_kind(object));
        }
    }

    /// The scope of an added or retyped object. Asking kfx would mean listing every entry again.
    /// A custom resource that names a namespace is believed, so that no CRD is fetched for it.
    pub(crate) fn scope_of(&self, object: &Ref) -> Scope {
        let (group, kind) = (object.group(), &object.kind);
        let is_cluster_scoped = if scope::is_custom_group(group) && object.namespace.is_none() {
            let kinds = self.0.cluster_scoped_kinds.get_or_init(|| {
                let mut kinds = BTreeSet::new();
                kinds.extend(self.iter().filter_map(|object| cluster_scoped_kind(&object)));
                kinds.into()
            });
            kinds.borrow().contains(&format!("{kind}.{group}"))
        } else {
            scope::is_built_in_cluster_scoped(group, kind)
        };
        if is_cluster_scoped { Scope::Cluster } else { Scope::Namespaced }
    }
}

/// The `KIND.GROUP` that `object` defines, if it is the CRD of a cluster-scoped kind.
fn cluster_scoped_kind(object: &Object) -> Option<String> {
    if (object.group(), object.kind()) != scope::CRD || object.get("/spec/scope")? != "Cluster" {
        return None;
    }
    Some(format!("{}.{}", object.get_str("/spec/names/kind")?, object.get_str("/spec/group")?))
}

impl IntoIterator for &Items {
    type Item = Object;
    type IntoIter = std::vec::IntoIter<Object>;

    fn into_iter(self) -> Self::IntoIter {
        Vec::from_iter(self.iter()).into_iter()
    }
}
