//! Makes a cluster match a list of objects, and remembers what it put there.
//!
//! A command takes a [`session`]'s snapshot, makes a [`plan`] without writing anything, and then
//! carries it out under a [`lease`]. It knows nothing of order but the edges on the objects.

mod api;
mod connection;
mod desired;
mod engine;
mod installation;
mod interrupt;
mod inventory;
mod lease;
mod live;
mod operations;
mod plan;
mod report;
mod session;
mod well_known;

use std::time::Duration;

pub use connection::{Cluster, Target};
pub use desired::Wanted;
pub use installation::{Installation, Selection};
pub use operations::{Detail, Drift, Health, ObjectStatus, Reconciled, Status};
pub use plan::removal::PendingDeletions;
pub use report::{Action, Outcome, Problem, Report};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Wait {
    /// Until every object is ready, or gone
    #[default]
    All,
    /// Only where another object depends on it
    Dependencies,
    /// For no workload, but still for a CRD to be established
    None,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub wait: Wait,
    pub timeout: Duration,
    pub force_conflicts: bool,
    pub recreate: bool,
    pub prune: bool,
    pub delete_data: bool,
}
