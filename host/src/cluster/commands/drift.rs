//! `run --watch`: notices when an object is no longer as the last run left it.
//!
//! Only metadata is watched, and a change to a status or to someone else's field is no drift.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use rustc_hash::{FxHashMap, FxHashSet};
use tokio::time::sleep;

use crate::cluster::api::{Api, Backoff, Collection, Filter, Metadata, Reason};
use crate::cluster::desired::Item;
use crate::cluster::live::seal::Seal;
use crate::cluster::{Cluster, Reconciled};
use crate::resource::Identity;

const ASK_EVERY: Duration = Duration::from_millis(500);

type Expected<'a> = FxHashMap<&'a str, (&'a Item, &'a Seal)>;

impl Cluster {
    /// Returns what drifted, or `None` as soon as `is_over` says so.
    pub fn await_drift(
        &self,
        last: Option<&Reconciled>,
        is_over: impl Fn() -> bool,
    ) -> Option<Identity> {
        let mut collections: BTreeMap<Collection, Expected<'_>> = BTreeMap::new();
        for item in last.iter().flat_map(|last| &last.desired.items) {
            // Such a Job deletes itself, and would be run again each time.
            let expires = item.body.find(&["spec", "ttlSecondsAfterFinished"]).is_some();
            let seal = last.and_then(|last| last.seals.get(&item.identity)).filter(|_| !expires);
            if let (Some(from), Some(seal)) = (item.collection(), seal) {
                collections.entry(from).or_default().insert(&item.identity.name, (item, seal));
            }
        }
        let mut watches: FuturesUnordered<_> =
            collections.iter().map(|(from, expected)| watch(&self.api, from, expected)).collect();
        self.block_on(async {
            while !is_over() {
                tokio::select! {
                    Some(drifted) = watches.next() => return Some(drifted.clone()),
                    () = sleep(ASK_EVERY) => {}
                }
            }
            None
        })
    }
}

async fn watch<'a>(api: &Api, from: &Collection, expected: &Expected<'a>) -> &'a Identity {
    let name = |found: &Metadata| found.metadata.name.clone().unwrap_or_default();
    let judge = |found: &Metadata, exists: bool| {
        let (item, seal) = expected.get(name(found).as_str())?;
        (!exists || Seal::of(item, &found.metadata) != **seal).then_some(&item.identity)
    };
    let missing = |present: &[Metadata]| {
        let present: FxHashSet<_> = present.iter().map(name).collect();
        let absent = expected.iter().find(|(name, _)| !present.contains(**name));
        absent.map(|(_, (item, _))| &item.identity)
    };
    let mut backoff = Backoff::default();
    loop {
        let drifted = match api.list(from, Filter::All).await {
            Ok(listing) => match missing(&listing.items)
                .or_else(|| listing.items.iter().find_map(|found| judge(found, true)))
            {
                None => api.watch(from, Filter::All, &listing, judge).await,
                drifted => drifted,
            },
            Err(fault) if fault.reason == Reason::NotFound => missing(&[]),
            Err(_) => None,
        };
        match drifted {
            Some(drifted) => return drifted,
            None => backoff.pause().await,
        }
    }
}
