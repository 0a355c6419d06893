//! A stand-in for kfx, behind [`crate::testing`]. Where kfx would end the run, it panics.

use std::cell::{RefCell, RefMut};
use std::time::SystemTime;

use super::{Id, Level, Live};
use crate::entry::strings;
use crate::testing::{Edge, Log, Outcome};
use crate::{Capability, Ref, Value, json, pointer};

/// The cluster-scoped kinds of Kubernetes itself. A CRD in the list speaks for its own kind.
const CLUSTER_KINDS: &str = "APIService CSIDriver CSINode CertificateSigningRequest ClusterRole \
    ClusterRoleBinding CustomResourceDefinition FlowSchema IngressClass \
    MutatingWebhookConfiguration Namespace Node PersistentVolume PodSecurityPolicy PriorityClass \
    PriorityLevelConfiguration RuntimeClass StorageClass ValidatingAdmissionPolicy \
    ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration VolumeAttachment";

pub(crate) struct Host {
    pub capabilities: &'static [Capability],
    pub cluster: Option<Vec<Value>>,
    pub now: SystemTime,
    pub list: RefCell<Vec<Slot>>,
    pub outcome: RefCell<Outcome>,
}

pub(crate) struct Slot {
    pub id: Id,
    /// None once it has been removed.
    pub value: Option<Value>,
    pub application: Option<String>,
    pub access: Access,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    ReadOnly,
    Writable,
    Added,
}

impl Host {
    pub fn entries(&self) -> String {
        let list = self.list.borrow();
        let values = || list.iter().filter_map(|slot| slot.value.as_ref());
        let crds = values().filter(|value| value["spec"]["scope"] == "Cluster");
        let custom = crds.filter_map(|crd| crd["spec"]["names"]["kind"].as_str());
        let cluster_kinds: Vec<_> = CLUSTER_KINDS.split(' ').chain(custom).collect();
        let entries = list.iter().filter_map(|slot| {
            let value = slot.value.as_ref()?;
            let object = Ref::of(value);
            let namespaced = !cluster_kinds.contains(&object.kind.as_str());
            Some(json!({
                "id": slot.id,
                "apiVersion": object.api_version,
                "kind": object.kind,
                "name": object.name,
                "namespace": object.namespace.filter(|_| namespaced),
                "labels": strings(&value["metadata"]["labels"]),
                "annotations": strings(&value["metadata"]["annotations"]),
                "scope": if namespaced { "namespaced" } else { "cluster" },
                "application": slot.application,
                "writable": slot.access != Access::ReadOnly,
            }))
        });
        Value::from_iter(entries).to_string()
    }

    pub fn get(&self, id: Id, at: &str) -> Option<String> {
        let (value, access) = self.read(id);
        self.outcome.borrow_mut().fetched.insert(Ref::of(&value).to_string());
        if self.hides_data(&value, access) {
            let mut value = value.clone();
            pointer::unset(&mut value, "/data");
            pointer::unset(&mut value, "/stringData");
            return value.pointer(at).map(Value::to_string);
        }
        value.pointer(at).map(Value::to_string)
    }

    pub fn set(&self, id: Id, at: &str, value: &str) {
        pointer::set(&mut self.write(id, at), at, parse(value)).expect("a place for the value");
    }

    pub fn unset(&self, id: Id, at: &str) {
        pointer::unset(&mut self.write(id, at), at);
    }

    pub fn add(&self, object: &str, beside: Option<Id>) -> Id {
        let mut list = self.list.borrow_mut();
        let id = list.len() as Id;
        let before = list.iter().position(|slot| Some(slot.id) == beside);
        let application = before.and_then(|index| list[index].application.clone());
        let place = before.map_or(list.len(), |index| index + 1);
        let value = Some(parse(object));
        list.insert(place, Slot { id, value, application, access: Access::Added });
        id
    }

    pub fn remove(&self, id: Id) {
        drop(self.write(id, ""));
        self.slot(id).value = None;
    }

    pub fn reorder(&self, ids: &[Id]) {
        ids.iter().for_each(|&id| drop(self.writable(id)));
        let mut list = self.list.borrow_mut();
        let places: Vec<_> = (0..list.len()).filter(|&i| ids.contains(&list[i].id)).collect();
        assert_eq!(places.len(), ids.len(), "an object is given twice");
        for (place, id) in places.into_iter().zip(ids) {
            let current = list.iter().position(|slot| slot.id == *id);
            list.swap(place, current.expect("checked above"));
        }
    }

    pub fn depends_on(&self, id: Id, object: &str, until: &str) {
        let from = Ref::of(&self.writable(id).0);
        let to = serde_json::from_str(object).expect("the SDK sends a Ref");
        self.outcome.borrow_mut().edges.push(Edge { from, to, until: until.into() });
    }

    pub fn log(&self, level: Level, message: &str, object: Option<Id>) {
        let object = object.map(|id| Ref::of(&self.read(id).0));
        self.outcome.borrow_mut().logs.push(Log { level, message: message.into(), object });
    }

    pub fn report(&self, topic: &str, data: &str) {
        self.outcome.borrow_mut().reports.push((topic.into(), parse(data)));
    }

    pub fn lookup(&self, object: &str) -> Live {
        let wanted: Ref = serde_json::from_str(object).expect("the SDK sends a Ref");
        assert!(self.capabilities.contains(&Capability::Lookup), "lookup needs `Lookup`");
        let allowed = wanted.kind != "Secret" || self.capabilities.contains(&Capability::Secrets);
        assert!(allowed, "lookup of {wanted} needs `Secrets`");
        let Some(cluster) = &self.cluster else {
            return Live::NoCluster;
        };
        let found = cluster.iter().find(|live| Ref::of(live).is_same(&wanted));
        found.cloned().map_or(Live::Absent, Live::Found)
    }

    pub fn now(&self) -> SystemTime {
        self.now
    }

    fn slot(&self, id: Id) -> RefMut<'_, Slot> {
        RefMut::map(self.list.borrow_mut(), |list| {
            list.iter_mut().find(|slot| slot.id == id).expect("ids come from this host")
        })
    }

    fn read(&self, id: Id) -> (RefMut<'_, Value>, Access) {
        let slot = self.slot(id);
        let access = slot.access;
        (RefMut::map(slot, |slot| slot.value.as_mut().expect("the object was removed")), access)
    }

    fn writable(&self, id: Id) -> (RefMut<'_, Value>, Access) {
        let (value, access) = self.read(id);
        assert!(access != Access::ReadOnly, "{} is not writable", Ref::of(&value));
        (value, access)
    }

    fn write(&self, id: Id, at: &str) -> RefMut<'_, Value> {
        let (value, access) = self.writable(id);
        let object = Ref::of(&value);
        let allowed = at.starts_with("/metadata") || !self.hides_data(&value, access);
        assert!(allowed, "changing more than the metadata of {object} needs `Secrets`");
        self.outcome.borrow_mut().writes.push(format!("{object} {at}"));
        value
    }

    fn hides_data(&self, value: &Value, access: Access) -> bool {
        value["apiVersion"] == "v1"
            && value["kind"] == "Secret"
            && access != Access::Added
            && !self.capabilities.contains(&Capability::Secrets)
    }
}

fn parse(json: &str) -> Value {
    json.parse().expect("the SDK sends JSON")
}

pub(super) fn fill_random(bytes: &mut [u8]) {
    getrandom::fill(bytes).expect("the system has entropy");
}
