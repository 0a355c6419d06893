//! Stops the operations on a cluster, and lets those that hold a Lease release it first.

use std::sync::Arc;

use anyhow::Result;
use tokio::sync::{RwLock, RwLockReadGuard};
use tokio_util::sync::CancellationToken;

use crate::diagnostic::{Diagnostic, ErrorKind};

#[derive(Clone, Default)]
pub struct Cancellation {
    token: CancellationToken,
    /// Each holder of a Lease is a reader.
    lease_holders: Arc<RwLock<()>>,
}

impl Cancellation {
    /// Returns when no Lease is held.
    pub async fn cancel(&self) {
        self.token.cancel();
        drop(self.lease_holders.write().await);
    }

    /// Keeps [`Self::cancel`] from returning for as long as the guard lives.
    pub async fn defer(&self) -> Result<RwLockReadGuard<'_, ()>> {
        self.run(async { Ok(self.lease_holders.read().await) }).await
    }

    /// Runs `work`, or drops it half-way if the caller cancels.
    pub async fn run<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        // One task has a future for each object. Were it made to yield, it would poll them all again.
        let work = tokio::task::coop::unconstrained(work);
        tokio::select! {
            biased;
            () = self.token.cancelled() => {
                Err(Diagnostic::new("the run was cancelled").of_kind(ErrorKind::Cancelled).into())
            }
            outcome = work => outcome,
        }
    }

    pub fn is_cancelled(&self) -> bool {
        self.token.is_cancelled()
    }
}
