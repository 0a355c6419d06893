//! What can be done with a [`Cluster`](super::Cluster) and a [`Plan`](super::Plan), in a file each.

mod apply;
mod delete;
mod diff;
mod drift;
mod plan;
mod preflight;
mod rbac;
mod status;
mod unified_diff;
mod with_lease;

use futures::{StreamExt, stream};

pub use apply::Reconciled;
pub use diff::Detail;
pub use drift::Drift;
pub use status::{Health, ObjectStatus, Status};

/// Awaits `requests` a few at a time, and gives their results in order.
fn few_at_once<F: Future>(
    requests: impl Iterator<Item = F>,
) -> impl Future<Output = Vec<F::Output>> {
    const AT_ONCE: usize = 32;
    stream::iter(requests).buffered(AT_ONCE).collect()
}
