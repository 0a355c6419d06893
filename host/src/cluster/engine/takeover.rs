//! Lets an object take what only one can have, such as a node port or an Ingress's host, from an
//! object that the run is about to prune.
//!
//! Pruning comes last, so the holder is deleted early. If the object is refused all the same, the
//! holder is put back.

use backon::Retryable;

use super::deleter;
use super::write::{Writer, Written};
use crate::cluster::api::{ApiError, BACKOFF, Collection, Reason};
use crate::cluster::desired::Item;
use crate::cluster::live::service;
use crate::cluster::plan::PlannedAction;
use crate::cluster::plan::removal::Deletion;
use crate::resource::Node;

/// A webhook may take a moment to see that the holder is gone.
const RETRIES: usize = 5;

/// An unwanted object that stands in another's way.
pub struct Holder<'a> {
    deletion: &'a Deletion,
    live: Node,
}

impl<'a> Writer<'a> {
    /// As [`Self::write`], which it repeats once whatever is in the way has been deleted.
    pub async fn write_or_take_over(
        self,
        item: &Item,
        planned: PlannedAction,
        to: &Collection,
    ) -> Result<Written, ApiError> {
        let refusal = match self.write(item, planned, to).await {
            Err(refusal) => refusal,
            written => return written,
        };
        let holders = self.holders(item, &refusal).await?;
        if holders.is_empty() {
            return Err(refusal);
        }
        Box::pin(self.take_over(item, planned, to, &holders)).await
    }

    /// The objects to be pruned that are the cause of `refusal`.
    pub async fn holders(
        self,
        item: &Item,
        refusal: &ApiError,
    ) -> Result<Vec<Holder<'a>>, ApiError> {
        let object = &item.identity;
        let is_allocated = refusal.reason == Reason::Allocated;
        let mut holders = Vec::new();
        for deletion in &self.plan.removals.deletions {
            let other = &deletion.object_ref.identity;
            if other.is(&object.group, &object.kind)
                && (is_allocated || refusal.blames(other, object))
                && let Some(live) = self.api.get(&deletion.from, &other.name).await?
                && (!is_allocated || service::overlaps(&item.body, &live))
            {
                holders.push(Holder { deletion, live });
            }
        }
        Ok(holders)
    }

    /// Whether a Service of the config has what `item` asks for, and gives it up in this run.
    pub async fn is_given_up(self, item: &Item) -> Result<bool, ApiError> {
        for (_, other, planned) in self.plan.own() {
            if planned.may_write()
                && service::is_service(&other.identity)
                && !service::overlaps(&item.body, &other.body)
                && let Some(from) = other.collection()
                && let Some(current) = self.read(other, &from).await?
                && service::overlaps(&item.body, &current.body)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn take_over(
        self,
        item: &Item,
        planned: PlannedAction,
        to: &Collection,
        holders: &[Holder<'_>],
    ) -> Result<Written, ApiError> {
        // The server stops at a port that is taken, before it has looked at the rest.
        if let Some(first) = holders.first().filter(|_| service::is_service(&item.identity)) {
            let own = self.read(item, to).await?.map(|current| current.body);
            let freed = holders.iter().map(|holder| &holder.live).chain(&own);
            let rest =
                freed.fold(item.body.clone(), |body, live| service::yielding_to(&body, live));
            self.check_allocations(&first.deletion.from, &rest, &first.live).await?;
        }
        for holder in holders {
            deleter::delete_now(self.api, holder.deletion).await?;
        }
        let write = || self.write(item, planned, to);
        let mut fault = match write.retry(BACKOFF.with_max_times(RETRIES)).await {
            Ok(written) => {
                let displaced = holders.iter().map(|holder| holder.deletion.object_ref.clone());
                return Ok(Written { displaced: displaced.collect(), ..written });
            }
            Err(fault) => fault,
        };
        for Holder { deletion, live } in holders {
            fault = self.restore(&deletion.object_ref.identity, &deletion.from, live, fault).await;
        }
        // Another attempt would only delete the holders again.
        Err(ApiError { reason: Reason::Invalid, ..fault })
    }
}
