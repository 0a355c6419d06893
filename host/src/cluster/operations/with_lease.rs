//! The part of an operation that writes. It holds the Lease, and releases it however it ends.

use anyhow::Result;

use crate::cluster::Cluster;
use crate::cluster::lease::LeaseAction;
use crate::cluster::snapshot::Snapshot;
use crate::diagnostic::{Diagnostic, ErrorKind};

impl Cluster {
    /// Runs `work` under the Lease, unless another run has made `snapshot` stale. If the work
    /// succeeds, `on_success` says what becomes of the Lease.
    pub(super) async fn with_lease<T>(
        &self,
        snapshot: &Snapshot,
        work: impl Future<Output = Result<T>>,
        on_success: impl FnOnce(&T) -> LeaseAction,
    ) -> Result<T> {
        let _deferred = self.cancellation.defer().await?;
        let Some(mut lease) = snapshot.free_lease.take(&self.api, &self.installation).await? else {
            let message = format!("another run of {} has got in since the plan", self.installation);
            return Err(Diagnostic::new(message).of_kind(ErrorKind::StalePlan).into());
        };
        let outcome = self.cancellation.run(lease.during(work)).await;
        match outcome.as_ref().map(on_success) {
            Ok(LeaseAction::Delete) => lease.delete().await?,
            Ok(LeaseAction::Release) | Err(_) => lease.release().await,
        }
        if outcome.is_err() && self.cancellation.is_cancelled() {
            self.api.ui().progress("interrupted; the next run finishes the work");
        }
        outcome
    }
}
