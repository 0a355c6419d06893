//! The revisions of an installation: the objects that it had after each run that changed them.
//!
//! A revision is stored before its run writes anything, and marked once that run has succeeded. So
//! the latest revision is always the one that the cluster is at, or is on its way to.

mod store;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::installation::Selection;
use super::inventory::{Inventory, SCOPES};
use crate::resource::Scope;

const KEPT: usize = 10;

/// What the history says of a revision, without its objects. Its JSON form is stored and public.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Revision {
    #[serde(rename = "revision")]
    pub number: u32,
    /// When its run began, in RFC 3339.
    pub time: String,
    pub user: String,
    /// Of its run. False as well while its run goes on, and if that was killed.
    pub succeeded: bool,
    pub config: String,
    pub objects: usize,
    /// What its run applied. It has the other objects from the revision before it.
    #[serde(flatten)]
    pub selection: Selection,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollback_to: Option<u32>,
    pub digests: Digests,
    /// The parts that it has from runs that did not succeed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inherited_failures: Vec<Selection>,
    /// Of the inventory, as the last run that succeeded left it.
    #[serde(skip_serializing_if = "Digests::is_empty")]
    pub inventory: Digests,
}

impl Revision {
    /// Whether its run could write to `scope`. None stands for any scope.
    pub fn ran_in(&self, scope: Option<Scope>) -> bool {
        scope.is_none_or(|scope| self.selection.has_scope(scope))
    }

    /// Its parts that have yet to succeed, each of one scope.
    pub fn failures(&self) -> Vec<Selection> {
        let own = SCOPES.into_iter().filter(|&scope| !self.succeeded && self.ran_in(Some(scope)));
        let own = own.map(|scope| Selection { scope: Some(scope), ..self.selection.clone() });
        own.chain(self.inherited_failures.iter().cloned()).collect()
    }

    fn is_good_for(&self, selection: &Selection) -> bool {
        !self.failures().iter().any(|failed| selection.overlaps(failed))
    }

    /// Whether `delete`, or a run that kept no history, has changed what the revision's run left.
    pub fn is_outdated(&self, inventory: &Inventory, selection: &Selection) -> bool {
        let mut recorded = self.inventory.iter().filter(|(scope, _)| selection.has_scope(**scope));
        recorded.any(|(&scope, digest)| *digest != inventory.digest(Some(scope)))
    }
}

/// Of the objects of each scope that has any.
pub type Digests = BTreeMap<Scope, String>;

#[derive(Clone, Default)]
pub struct History {
    /// Oldest first.
    pub revisions: Vec<Revision>,
    /// The Secrets of each revision, in order. A killed run may have left some of no revision.
    secrets: BTreeMap<u32, Vec<String>>,
}

impl History {
    pub fn latest(&self) -> Option<&Revision> {
        self.revisions.last()
    }

    pub fn latest_in(&self, scope: Option<Scope>) -> Option<&Revision> {
        self.revisions.iter().rfind(|revision| revision.ran_in(scope))
    }

    pub fn get(&self, number: u32) -> Option<&Revision> {
        self.revisions.iter().find(|revision| revision.number == number)
    }

    /// The revisions in which all of `selection` has succeeded, the newest first.
    pub fn good_for<'a>(&'a self, selection: &'a Selection) -> impl Iterator<Item = &'a Revision> {
        self.revisions.iter().rev().filter(move |revision| {
            revision.is_good_for(selection)
                && revision.digests.keys().any(|&scope| selection.has_scope(scope))
        })
    }

    /// The newest ones. However many runs have failed since, the last good one is among them.
    pub fn worth_keeping(&self) -> Vec<u32> {
        let last_good =
            self.revisions.iter().rfind(|it| it.failures().is_empty()).map(|it| it.number);
        let others =
            self.revisions.iter().rev().map(|it| it.number).filter(|&it| Some(it) != last_good);
        last_good.into_iter().chain(others).take(KEPT).collect()
    }
}
