//! The dependencies that a transformer records, and the edges that they are at the end.

use std::collections::{BTreeMap, BTreeSet};

use super::identity::{identity, parse_reference, reference};
use super::json::is_pointer;
use super::list::List;
use crate::host::Id;
use crate::testing::Edge;
use crate::{Ref, Result, bail};

pub(super) struct Dependency {
    from: Id,
    to: Ref,
    until: String,
}

impl Dependency {
    /// Panics if kfx would refuse it.
    pub fn new(from: Id, to: &str, until: &str) -> Self {
        let is_valid = match until.split_once('=') {
            Some(("condition", kind)) => !kind.is_empty(),
            Some(("field", pointer)) => is_pointer(pointer),
            _ => matches!(until, "exists" | "ready"),
        };
        assert!(is_valid, "cannot wait until `{until}`");
        Self { from, to: parse_reference(to), until: until.into() }
    }
}

/// Each dependency once, between the objects' last names. Fails if they form a cycle.
pub(super) fn edges(list: &List) -> Result<Vec<Edge>> {
    let scopes = list.scopes();
    // A dependency follows a renamed object, unless another has taken its old name.
    let mut ids = BTreeMap::new();
    for (id, item) in list.present() {
        ids.extend(item.original.as_ref().map(|original| (scopes.identity(original), id)));
    }
    ids.extend(list.present().map(|(id, item)| (scopes.identity(&item.value), id)));
    let name_of = |id: Id| scopes.normalize(reference(&list.items[id as usize].value));

    let (mut edges, mut seen, mut links) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    for Dependency { from, to, until } in &list.dependencies {
        if list.items[*from as usize].is_removed {
            continue;
        }
        let to = scopes.normalize(to.clone());
        let listed = ids.get(&identity(to.clone())).copied();
        let to = listed.map(name_of).filter(|name| !name.is_same(&to)).unwrap_or(to);
        links.extend(listed.map(|to| (to, *from)));
        if seen.insert((*from, identity(to.clone()), until)) {
            edges.push(Edge { from: name_of(*from), to, until: until.clone() });
        }
    }
    if let Some(id) = first_blocked(list.items.len(), &links) {
        bail!("{} is in a dependency cycle, or waits for one", name_of(id));
    }
    Ok(edges)
}

/// An object that could never be applied. Each link is an object and one that waits for it.
fn first_blocked(objects: usize, links: &BTreeSet<(Id, Id)>) -> Option<Id> {
    let mut unmet = vec![0_usize; objects];
    links.iter().for_each(|&(_, dependent)| unmet[dependent as usize] += 1);
    let mut free = Vec::from_iter((0..objects as Id).filter(|&id| unmet[id as usize] == 0));
    while let Some(id) = free.pop() {
        for &(_, dependent) in links.range((id, 0)..=(id, Id::MAX)) {
            unmet[dependent as usize] -= 1;
            free.extend((unmet[dependent as usize] == 0).then_some(dependent));
        }
    }
    (0..objects as Id).find(|&id| unmet[id as usize] > 0)
}
