//! The part of a command that writes. It holds the Lease, and lets go of it however it ends.

use anyhow::Result;

use crate::cluster::Cluster;
use crate::cluster::lease::LeaseAction;
use crate::cluster::session::Snapshot;
use crate::terminal;

impl Cluster {
    /// Runs `work` under the Lease, and ends that as `ending` says if the work succeeds. Returns `None`
    /// if another run has made `snapshot` stale.
    pub(super) async fn with_lease<T>(
        &self,
        snapshot: &Snapshot,
        work: impl Future<Output = Result<T>>,
        ending: impl FnOnce(&T) -> LeaseAction,
    ) -> Result<Option<T>> {
        let mut reprieve = self.interrupts.reprieve();
        let Some(mut lease) = snapshot.free_lease.take(&self.api, &self.installation).await? else {
            return Ok(None);
        };
        match reprieve.run(lease.during(work)).await {
            Some(Ok(outcome)) => {
                match ending(&outcome) {
                    LeaseAction::Release => lease.release().await,
                    LeaseAction::Delete => lease.delete().await?,
                }
                Ok(Some(outcome))
            }
            Some(Err(error)) => {
                lease.release().await;
                Err(error)
            }
            None => {
                lease.release().await;
                terminal::note("interrupted; the next run finishes the work");
                reprieve.give_up().await
            }
        }
    }
}
