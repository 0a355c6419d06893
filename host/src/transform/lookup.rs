//! Where a guest's `lookup` gets its answers.

use anyhow::Result;

use crate::resource::{Identity, Node};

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
}

pub struct NoCluster;

impl Lookup for NoCluster {
    fn get(&self, _: &str, _: &Identity) -> Result<Live> {
        Ok(Live::NoCluster)
    }
}
