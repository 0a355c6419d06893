//! A stand-in for kfx, behind [`crate::testing`]. It panics at a call that kfx would refuse.
//!
//! The rules are written twice, since kfx has another model of an object. A contract suite in kfx's
//! own tests makes the same calls on both hosts, and fails if they disagree.
//!
//! Left out are the limits on bytes, memory and time, and the hiding of Secrets' values in
//! messages. The stand-in also knows nothing of a cluster but its objects: not its default
//! namespace, and not which kinds and versions it serves.

mod dependencies;
mod finish;
mod identity;
mod json;
mod list;
mod lookup;
mod protection;
mod secret;
mod unwrap;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::time::SystemTime;

use self::dependencies::Dependency;
use self::identity::reference;
use self::list::List;
use super::{Id, Level};
use crate::entry::strings;
use crate::testing::{Log, Outcome};
use crate::{Capability, Result, Value, pointer};

pub(crate) struct Host {
    capabilities: &'static [Capability],
    cluster: Option<Vec<Value>>,
    now: SystemTime,
    lookups: Cell<usize>,
    list: RefCell<List>,
    outcome: RefCell<Outcome>,
}

/// An object as a test gives it to the transformer.
#[derive(Clone)]
pub(crate) struct Input {
    pub value: Value,
    pub application: Option<String>,
    pub is_writable: bool,
}

impl Host {
    pub fn new(
        inputs: Vec<Input>,
        capabilities: &'static [Capability],
        cluster: Option<Vec<Value>>,
        now: SystemTime,
    ) -> Self {
        let list = List::new(inputs, capabilities.contains(&Capability::Secrets));
        let (lookups, outcome) = Default::default();
        Self { capabilities, cluster, now, lookups, list: list.into(), outcome }
    }

    pub fn entries(&self) -> String {
        let list = self.list.borrow();
        let scopes = list.scopes();
        let entries = list.present().map(|(id, item)| {
            let object = scopes.normalize(reference(&item.value));
            let metadata = &item.visible()["metadata"];
            crate::json!({
                "id": id,
                "apiVersion": object.api_version,
                "kind": object.kind,
                "name": object.name,
                "namespace": object.namespace,
                "labels": strings(&metadata["labels"]),
                "annotations": strings(&metadata["annotations"]),
                "scope": if scopes.is_cluster_scoped(&object) { "cluster" } else { "namespaced" },
                "application": item.application,
                "writable": item.is_writable,
            })
        });
        Value::from_iter(entries).to_string()
    }

    pub fn get(&self, id: Id, at: &str) -> Option<String> {
        json::check_pointer(at);
        let list = self.list.borrow();
        let item = list.get(id);
        self.outcome.borrow_mut().fetched.insert(item.to_string());
        pointer::get(&item.visible(), at).map(Value::to_string)
    }

    pub fn set(&self, id: Id, at: &str, value: &str) {
        let value = json::parse(value);
        or_panic(json::check_depth(at, &value));
        self.change(id, at, |body| pointer::set(body, at, value).expect("a place for the value"));
    }

    pub fn unset(&self, id: Id, at: &str) {
        assert!(!at.is_empty(), "`unset` cannot take the whole object; `remove` does");
        self.change(id, at, |body| drop(pointer::unset(body, at)));
    }

    pub fn add(&self, object: &str, beside: Option<Id>) -> Id {
        or_panic(self.list.borrow_mut().add(json::parse(object), beside))
    }

    pub fn remove(&self, id: Id) {
        let mut list = self.list.borrow_mut();
        let item = list.writable(id);
        assert!(!item.hides_data, "changing more than the metadata of {item} needs `Secrets`");
        self.outcome.borrow_mut().writes.push(format!("{item} "));
        item.is_removed = true;
    }

    pub fn reorder(&self, ids: &[Id]) {
        let mut list = self.list.borrow_mut();
        ids.iter().for_each(|&id| _ = list.writable(id));
        let moved = BTreeSet::from_iter(ids);
        assert_eq!(moved.len(), ids.len(), "an object is given twice");
        let places = list.order.iter_mut().filter(|id| moved.contains(&**id));
        places.zip(ids).for_each(|(place, id)| *place = *id);
    }

    pub fn depends_on(&self, id: Id, object: &str, until: &str) {
        let mut list = self.list.borrow_mut();
        list.writable(id);
        list.dependencies.push(Dependency::new(id, object, until));
    }

    pub fn log(&self, level: Level, message: &str, object: Option<Id>) {
        let object = object.map(|id| reference(&self.list.borrow().items[id as usize].value));
        self.outcome.borrow_mut().logs.push(Log { level, message: message.into(), object });
    }

    pub fn report(&self, topic: &str, data: &str) {
        self.outcome.borrow_mut().reports.push((topic.into(), json::parse(data)));
    }

    pub fn now(&self) -> SystemTime {
        self.now
    }

    fn change(&self, id: Id, at: &str, change: impl FnOnce(&mut Value)) {
        json::check_pointer(at);
        let mut list = self.list.borrow_mut();
        let item = list.writable(id);
        self.outcome.borrow_mut().writes.push(format!("{item} {at}"));
        if !item.hides_data {
            return change(&mut item.value);
        }
        let mut edited = secret::public_part(&item.value);
        change(&mut edited);
        match secret::with_metadata_of(&item.value, &edited) {
            Some(value) if at.split('/').nth(1).is_none_or(secret::is_public) => item.value = value,
            _ => panic!("changing more than the metadata of {item} needs `Secrets`"),
        }
    }
}

fn or_panic<T>(result: Result<T>) -> T {
    result.unwrap_or_else(|refusal| panic!("{refusal}"))
}

pub(super) fn fill_random(bytes: &mut [u8]) {
    getrandom::fill(bytes).expect("the system has entropy");
}
