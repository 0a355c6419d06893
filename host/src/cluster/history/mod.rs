//! The revisions of an installation: the objects that it had after each run that changed them.
//!
//! A revision is stored before its run writes anything, and marked once that run has succeeded. So
//! the latest revision is always the one that the cluster is at, or is on its way to.

mod store;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::installation::Selection;
use super::inventory::SCOPES;
use crate::resource::Scope;

const KEPT: usize = 10;

/// What the history says of a revision, without its objects. Its JSON form is stored and public.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Revision {
    #[serde(rename = "revision")]
    pub number: u32,
    /// When its run began, in RFC 3339.
    pub time: String,
    pub user: String,
    /// False as well while its run goes on, and if that was killed.
    pub succeeded: bool,
    pub config: String,
    pub objects: usize,
    /// What its run applied. It has the other objects from the revision before it.
    #[serde(flatten)]
    pub selection: Selection,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollback_to: Option<u32>,
    pub digests: Digests,
}

impl Revision {
    /// Whether its run could write to `scope`. None stands for any scope.
    pub fn ran_in(&self, scope: Option<Scope>) -> bool {
        scope.is_none_or(|scope| self.selection.has_scope(scope))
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

    /// The last revision that succeeded and that has other objects in `scope` than the latest one.
    pub fn last_good_before_latest(&self, scope: Option<Scope>) -> Option<&Revision> {
        let (latest, earlier) = self.revisions.split_last()?;
        let scopes = || SCOPES.into_iter().filter(move |&it| scope.is_none_or(|scope| scope == it));
        earlier.iter().rfind(|revision| {
            let digest = |scope| revision.digests.get(&scope);
            revision.succeeded
                && revision.ran_in(scope)
                && scopes().any(|scope| digest(scope).is_some())
                && scopes().any(|scope| digest(scope) != latest.digests.get(&scope))
        })
    }

    /// The newest ones. However many runs have failed since, the last good one is among them.
    pub fn worth_keeping(&self) -> Vec<u32> {
        let last_good = self.revisions.iter().rfind(|it| it.succeeded).map(|it| it.number);
        let others =
            self.revisions.iter().rev().map(|it| it.number).filter(|&it| Some(it) != last_good);
        last_good.into_iter().chain(others).take(KEPT).collect()
    }
}
