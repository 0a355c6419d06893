//! Makes a cluster match a config, and remembers what it put there.
//!
//! An operation reads a [`snapshot`] of the installation, makes a [`plan`] without writing
//! anything, and then has the [`engine`] carry it out under a [`lease`].

mod api;
mod cancellation;
mod charts;
mod connection;
mod desired;
mod diagnosis;
mod engine;
mod history;
mod installation;
mod inventory;
mod lease;
mod live;
mod lookup;
mod operations;
mod options;
mod plan;
mod report;
mod saved_plan;
mod snapshot;
mod well_known;

pub use connection::{Cluster, ConnectOptions, Endpoint};
pub use desired::{Desired, Item};
pub use diagnosis::Diagnosis;
pub use history::Revision;
pub use installation::Installation;
pub use live::current::comparable;
pub use operations::{
    Check, Detail, Drift, Finding, Health, Installations, Listed, ObjectStatus, Reconciled,
    Revisions, Rollback, RollbackTarget, Status, check,
};
pub use options::{ApplyOptions, Wait};
pub use plan::Plan;
pub use plan::removal::PendingDeletions;
pub use report::{
    Action, Forms, HookOutcome, HookState, NOTHING_WRITTEN, ObjectRef, Outcome, Problem, Report,
};
pub use saved_plan::{PlanFile, is_plan_file};
pub use snapshot::Access;
pub use well_known::{RBAC, holds_data, is_crd, is_keep_mark};
