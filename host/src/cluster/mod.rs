//! Makes a cluster match a config, and remembers what it put there.
//!
//! An operation reads a [`snapshot`] of the installation, makes a [`plan`] without writing
//! anything, and then has the [`engine`] carry it out under a [`lease`].

mod api;
mod cancellation;
mod connection;
mod desired;
mod engine;
mod installation;
mod inventory;
mod lease;
mod live;
mod lookup;
mod operations;
mod options;
mod plan;
mod report;
mod snapshot;
mod well_known;

pub use connection::{Cluster, ConnectOptions};
pub use operations::{Detail, Drift, Health, ObjectStatus, Reconciled, Status};
pub use options::{ApplyOptions, Wait};
pub use plan::Plan;
pub use plan::removal::PendingDeletions;
pub use report::{Action, Outcome, Problem, Report};
pub use snapshot::Access;
