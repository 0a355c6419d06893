//! What can be told from a live object.

pub mod adoption;
pub mod autoscaler;
pub mod conflicting_manager;
pub mod current;
pub mod fields;
pub mod fingerprint;
pub mod helm;
pub mod job;
pub mod managers;
pub mod merge;
pub mod metadata_cache;
pub mod owners;
pub mod readiness;
pub mod references;
pub mod service;
pub mod service_account;
pub mod stateful_set;
pub mod stored;
mod untracked;
pub mod versions;
