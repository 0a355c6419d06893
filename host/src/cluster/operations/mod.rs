//! What can be done with a [`Cluster`](super::Cluster) and a [`Plan`](super::Plan), in a file each.

mod apply;
mod check;
mod delete;
mod diff;
mod drift;
mod history;
mod list;
mod plan;
mod plan_file;
mod preflight;
mod rbac;
mod recording;
mod rollback;
mod status;
mod unified_diff;
mod validation;
mod with_lease;

use std::vec;

use futures::StreamExt;
use futures::stream::{self, Buffered, Collect, Iter};

pub use apply::Reconciled;
pub use check::{Check, Finding, check};
pub use diff::Detail;
pub use drift::Drift;
pub use history::Revisions;
pub use list::{Installations, Listed};
pub use rollback::{Rollback, RollbackTarget};
pub use status::{Health, ObjectStatus, Status};

/// Awaits `requests` a few at a time, and gives their results in order.
fn few_at_once<F: Future>(
    requests: impl Iterator<Item = F>,
) -> Collect<Buffered<Iter<vec::IntoIter<F>>>, Vec<F::Output>> {
    const AT_ONCE: usize = 32;
    // Were the future to hold the iterator's closures, rustc could not prove it `Send`.
    stream::iter(Vec::from_iter(requests)).buffered(AT_ONCE).collect()
}
