//! `run --watch`: notices when an object is no longer as the last run left it.
//!
//! Only metadata is watched, and a change to a status or to someone else's field is no drift.
//! Each watch holds a connection, so a kind that is in many namespaces gets one for the whole
//! cluster. Where the user's role forbids that and the watches run out, the rest is listed in turn.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::pin::pin;
use std::time::Duration;

use anyhow::Result;
use backon::BackoffBuilder;
use futures::StreamExt;
use futures::future::{join, join_all};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use rustc_hash::{FxHashMap, FxHashSet};
use tokio::sync::{Mutex, Semaphore};
use tokio::time::{Instant, sleep};

use crate::cluster::api::{
    Api, ApiError, BACKOFF, Collection, Filter, Metadata, MetadataEvent, Reason, Resource,
};
use crate::cluster::desired::{Item, controllers};
use crate::cluster::live::conflicting_manager::conflicting_manager;
use crate::cluster::live::current::Current;
use crate::cluster::live::fingerprint::Fingerprint;
use crate::cluster::live::stored::has_values;
use crate::cluster::{Cluster, Reconciled};
use crate::resource::Identity;

const ASK_EVERY: Duration = Duration::from_millis(250);
const READ_EVERY: Duration = Duration::from_secs(1);
/// A kind in more namespaces than this is watched in all of them at once.
const FEW_NAMESPACES: usize = 4;
const WATCHES: usize = 100;
/// Between two lists of what has no watch, and between two lists of the same collection.
const LIST_GAP: Duration = Duration::from_millis(10);
const RELIST_GAP: Duration = Duration::from_secs(2);
/// A failure after this long starts the back-off afresh.
const HEALTHY_AFTER: Duration = Duration::from_secs(5);

pub struct Drift {
    pub object: Identity,
    pub is_deleted: bool,
    /// The field manager that has taken fields from kfx.
    pub manager: Option<String>,
}

/// By namespace and name.
type Expected<'a> = FxHashMap<(String, String), (&'a Item, &'a Fingerprint)>;

impl Cluster {
    /// Asks `is_over` a few times a second, with the drift since it last asked. No object is
    /// reported twice.
    pub(crate) async fn watch_drift(
        &self,
        last: Option<&Reconciled>,
        mut is_over: impl FnMut(Vec<Drift>) -> bool,
    ) -> Result<()> {
        let resources = last.map(expected).unwrap_or_default();
        let observer = Observer {
            api: &self.api,
            watches: Semaphore::new(WATCHES),
            turn_to_list: Mutex::default(),
            rewritten: RefCell::default(),
            reported: RefCell::default(),
            news: RefCell::default(),
        };
        let observing = resources.iter().map(|(of, parts)| observer.observe_kind(of, parts));
        let asking = async {
            while !is_over(observer.news.take()) {
                sleep(ASK_EVERY).await;
            }
        };
        let watching = async {
            tokio::select! {
                _ = join(join_all(observing), observer.read_rewritten()) => Ok(()),
                () = asking => Ok(()),
            }
        };
        self.cancellation.run(watching).await
    }
}

fn expected(last: &Reconciled) -> BTreeMap<Resource, BTreeMap<Collection, Expected<'_>>> {
    let mut resources: BTreeMap<_, BTreeMap<_, Expected<'_>>> = BTreeMap::new();
    for item in &last.desired.items {
        // Such a Job deletes itself, and would be run again each time.
        let expires = item.body.find(&["spec", "ttlSecondsAfterFinished"]).is_some();
        let fingerprint = last.fingerprints.get(&item.identity).filter(|_| !expires);
        if let (Some(from), Some(fingerprint)) = (item.collection(), fingerprint) {
            let namespace = from.namespace.as_deref().unwrap_or_default();
            let key = (namespace.to_owned(), item.identity.name.to_string());
            let collections = resources.entry(from.resource.clone()).or_default();
            collections.entry(from).or_default().insert(key, (item, fingerprint));
        }
    }
    resources
}

fn key(metadata: &ObjectMeta) -> (String, String) {
    (metadata.namespace.clone().unwrap_or_default(), metadata.name.clone().unwrap_or_default())
}

struct Observer<'a> {
    api: &'a Api,
    watches: Semaphore,
    turn_to_list: Mutex<()>,
    rewritten: RefCell<FxHashMap<&'a Identity, &'a Item>>,
    reported: RefCell<FxHashSet<Identity>>,
    news: RefCell<Vec<Drift>>,
}

impl<'a> Observer<'a> {
    async fn observe_kind(&self, of: &Resource, parts: &BTreeMap<Collection, Expected<'a>>) {
        if parts.len() > FEW_NAMESPACES {
            let everywhere = parts.values().flat_map(Clone::clone).collect();
            self.observe(&of.within(None), &everywhere).await;
        }
        join_all(parts.iter().map(|(from, expected)| self.observe(from, expected))).await;
    }

    /// Returns only if the user may not list `from`.
    async fn observe(&self, from: &Collection, expected: &Expected<'a>) {
        let watch = self.watches.try_acquire().ok();
        let mut pauses = BACKOFF.build();
        loop {
            let started = Instant::now();
            let failure = match watch {
                Some(_) => self.watch(from, expected).await,
                None => self.poll(from, expected).await,
            };
            match failure.reason {
                Reason::Forbidden => return,
                Reason::NotFound => self.compare_all(&[], expected),
                _ => {}
            }
            if started.elapsed() > HEALTHY_AFTER {
                pauses = BACKOFF.build();
            }
            sleep(pauses.next().unwrap_or_default()).await;
        }
    }

    /// Watches until that fails.
    async fn watch(&self, from: &Collection, expected: &Expected<'a>) -> ApiError {
        let mut events = pin!(self.api.watch_metadata(from).fuse());
        loop {
            let (object, exists) = match events.select_next_some().await {
                Ok(MetadataEvent::Listed(objects)) => {
                    self.compare_all(&objects, expected);
                    continue;
                }
                Ok(MetadataEvent::Changed(object)) => (object, true),
                Ok(MetadataEvent::Deleted(object)) => (object, false),
                Err(failure) => return failure,
            };
            if let Some((item, fingerprint)) = expected.get(&key(&object)) {
                self.compare(item, fingerprint, exists.then_some(&object));
            }
        }
    }

    /// Lists again and again, until that fails.
    async fn poll(&self, from: &Collection, expected: &Expected<'a>) -> ApiError {
        loop {
            let turn = self.turn_to_list.lock().await;
            sleep(LIST_GAP).await;
            drop(turn);
            let items = match self.api.list::<Metadata>(from, Filter::All).await {
                Ok(listing) => listing.items,
                Err(failure) => return failure,
            };
            self.compare_all(
                &Vec::from_iter(items.into_iter().map(|item| item.metadata)),
                expected,
            );
            sleep(RELIST_GAP).await;
        }
    }

    fn compare_all(&self, found: &[ObjectMeta], expected: &Expected<'a>) {
        let found: FxHashMap<_, _> = found.iter().map(|object| (key(object), object)).collect();
        for (key, (item, fingerprint)) in expected {
            self.compare(item, fingerprint, found.get(key).copied());
        }
    }

    fn compare(&self, item: &'a Item, fingerprint: &Fingerprint, live: Option<&ObjectMeta>) {
        match live.map(|live| Fingerprint::of(item, live)) {
            Some(now) if now == *fingerprint => {}
            // Most likely its status has been written.
            Some(now) if now.fields == fingerprint.fields => {
                self.rewritten.borrow_mut().insert(&item.identity, item);
            }
            _ => self.report(item, live),
        }
    }

    /// Reads the objects whose metadata cannot tell whether their values are still kfx's.
    async fn read_rewritten(&self) {
        loop {
            sleep(READ_EVERY).await;
            join_all(self.rewritten.take().into_values().map(|item| self.read(item))).await;
        }
    }

    async fn read(&self, item: &Item) {
        if let Some(from) = item.collection()
            && let Ok(Some(live)) = self.api.get(&from, &item.identity.name).await
            && let Ok(Current { body, metadata }) = Current::new(live)
            && !has_values(&body, &controllers::defer(item, &body, &metadata))
        {
            self.report(item, Some(&metadata));
        }
    }

    fn report(&self, item: &Item, live: Option<&ObjectMeta>) {
        if self.reported.borrow_mut().insert(item.identity.clone()) {
            self.news.borrow_mut().push(Drift {
                object: item.identity.clone(),
                is_deleted: live.is_none(),
                manager: live
                    .and_then(|live| conflicting_manager(&item.body, live))
                    .map(Into::into),
            });
        }
    }
}
