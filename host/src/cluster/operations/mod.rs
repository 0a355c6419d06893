//! What can be done with a [`Cluster`](super::Cluster), in a file each.

mod apply;
mod delete;
mod diff;
mod drift;
mod planning;
mod preflight;
mod rbac;
mod status;
mod unified_diff;
mod with_lease;

pub use apply::Reconciled;
pub use diff::Detail;
pub use drift::Drift;
pub use status::{Health, ObjectStatus, Status};
