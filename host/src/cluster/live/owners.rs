//! The fields of one live object, sorted by whose they are: kfx's, a hand edit's, or another
//! manager's. A field that nobody owns was filled in by the server or by a webhook.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ManagedFieldsEntry, ObjectMeta};
use serde_json::{Value, json};

use super::adoption::Adoption;
use super::fields::{self, FieldPath, follow, steps, unite};
use super::managers::{entries, field_set, gives_way, is_own, manager};
use crate::cluster::desired::Item;
use crate::resource::Node;

/// What the server or a controller assigns once. Removed, it would not come back as it was.
const ASSIGNED: [&str; 6] =
    ["caBundle", "clusterIP", "clusterIPs", "healthCheckNodePort", "nodePort", "replicas"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    /// kubectl, in any of its guises.
    Hand,
    Nobody,
    /// A manager that does not give way.
    Other,
}

pub struct Owners {
    /// What kfx owns now or is about to, by applying or by adoption.
    pub own: Value,
    pub by_hand: Value,
    others: Value,
    pub all: Value,
    /// All that had an owner before the apply.
    all_before: Value,
    entries: Vec<ManagedFieldsEntry>,
}

impl Owners {
    /// `applied` is the object after a dry run of the apply, or `before` again if that failed.
    pub fn new(item: &Item, before: &ObjectMeta, applied: &ObjectMeta) -> Self {
        let adopted = Adoption::of(item, applied, before).map(Adoption::entries);
        let now = adopted.unwrap_or_else(|| entries(applied).cloned().collect());
        let [mut own, mut by_hand, mut others, mut all] = [(); 4].map(|()| json!({}));
        for entry in now.iter().chain(entries(before).filter(|entry| is_own(entry))) {
            let set = match entry {
                _ if is_own(entry) => &mut own,
                _ if gives_way(manager(entry)) => &mut by_hand,
                _ => &mut others,
            };
            unite(set, field_set(entry));
            unite(&mut all, field_set(entry));
        }
        let mut all_before = json!({});
        if entries(before).any(is_own) {
            entries(before).for_each(|entry| unite(&mut all_before, field_set(entry)));
        } else {
            all_before = all.clone();
        }
        Self { own, by_hand, others, all, all_before, entries: now }
    }

    /// Whose a field is that kfx does not want.
    pub fn owner(&self, path: &FieldPath) -> Owner {
        match path {
            _ if path.is_in(&self.others) => Owner::Other,
            _ if path.is_in(&self.by_hand) => Owner::Hand,
            _ => Owner::Nobody,
        }
    }

    pub fn managers_of(&self, path: &FieldPath) -> impl Iterator<Item = &str> {
        let owns = |entry: &&ManagedFieldsEntry| !is_own(entry) && path.is_in(field_set(entry));
        self.entries.iter().filter(owns).map(manager)
    }

    /// What stays when the config drops it. That kubectl once wrote the config's own value does
    /// not make a field a hand edit.
    pub fn held_by_others(&self) -> Value {
        let mut held = fields::difference(&self.by_hand, &self.own);
        unite(&mut held, &self.others);
        held
    }

    /// The outermost fields and list items that `object` has and `body` lacks.
    pub fn beyond(&self, object: &Node, body: &Node) -> Vec<FieldPath> {
        let mut found = Vec::new();
        find_beyond(object, body, &self.all, &FieldPath::default(), &mut found);
        found
    }

    /// The outermost fields that nobody owns, in `object` as it was before the apply.
    pub fn unowned(&self, object: &Node) -> Vec<FieldPath> {
        let mut found = Vec::new();
        find_unowned(object, &self.all_before, &FieldPath::default(), &mut found);
        found
    }
}

/// Whether the field is one of an object's settings, which kfx may remove to see what comes of it.
pub fn is_setting(path: &FieldPath) -> bool {
    let [first, last] = [path.keys().next(), path.keys().next_back()].map(Option::flatten);
    !matches!(first, Some("apiVersion" | "kind" | "metadata" | "status"))
        && !last.is_some_and(is_assigned)
}

pub fn is_assigned(key: &str) -> bool {
    ASSIGNED.contains(&key)
}

/// The steps from `node`. An item that nobody owns has none, as only `set` knows a list's keys.
fn steps_from(node: &Node, set: &Value) -> Vec<String> {
    match node.as_map() {
        Some(map) => map.keys().map(|key| format!("f:{key}")).collect(),
        None => steps(set).map(|(planned, _)| planned.clone()).collect(),
    }
}

fn find_beyond(node: &Node, body: &Node, set: &Value, path: &FieldPath, to: &mut Vec<FieldPath>) {
    for planned in steps_from(node, set) {
        match (follow(node, &planned), follow(body, &planned)) {
            (Some(node), Some(body)) => {
                find_beyond(node, body, &set[&planned], &path.child(&planned), to)
            }
            (Some(_), None) => to.push(path.child(&planned)),
            (None, _) => {}
        }
    }
}

fn find_unowned(node: &Node, set: &Value, path: &FieldPath, to: &mut Vec<FieldPath>) {
    for planned in steps_from(node, set) {
        match (follow(node, &planned), set.get(&planned)) {
            (Some(node), Some(set)) if !fields::is_empty(set) => {
                find_unowned(node, set, &path.child(&planned), to);
            }
            (Some(_), None) => to.push(path.child(&planned)),
            _ => {}
        }
    }
}
