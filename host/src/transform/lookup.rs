//! What can be learnt of the cluster: the answers to a guest's `lookup`, and where objects will go.

use std::sync::Arc;

use anyhow::Result;

use crate::render::helm::{self, Capabilities};
use crate::resource::{Identity, Node, Object, Scope};

pub enum Live {
    Found(Node),
    Absent,
    /// There is nobody to ask, so the object may or may not exist.
    NoCluster,
}

pub trait Lookup: Sync {
    /// Blocks. A refusal or a broken connection is an error and never `Absent`, or a guest would
    /// replace what it could not see.
    fn get(&self, api_version: &str, identity: &Identity) -> Result<Live>;

    /// Where an object that names no namespace goes.
    fn default_namespace(&self) -> Option<&str> {
        None
    }

    /// What charts are rendered for.
    fn for_charts(&self) -> Arc<dyn helm::Destination> {
        Arc::new(Capabilities::default())
    }

    /// Blocks. None unless the cluster says that it serves the kind.
    fn scope(&self, _group: &str, _kind: &str) -> Option<Scope> {
        None
    }
}

/// Where the objects are going, as far as that is known.
#[derive(Clone, Copy)]
pub struct Destination<'a> {
    pub cluster: &'a dyn Lookup,
    pub default_namespace: Option<&'a str>,
}

/// Stands for a cluster that has these objects, and no others.
pub struct Installed<'a> {
    pub objects: &'a [Object],
    pub for_charts: Arc<dyn helm::Destination>,
}

impl Lookup for Installed<'_> {
    fn get(&self, _: &str, identity: &Identity) -> Result<Live> {
        let found = self.objects.iter().find(|object| object.identity() == *identity);
        Ok(found.map_or(Live::Absent, |object| Live::Found(object.body().clone())))
    }

    fn for_charts(&self) -> Arc<dyn helm::Destination> {
        Arc::clone(&self.for_charts)
    }
}

pub struct NoCluster;

impl Lookup for NoCluster {
    fn get(&self, _: &str, _: &Identity) -> Result<Live> {
        Ok(Live::NoCluster)
    }
}
