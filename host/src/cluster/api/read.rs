//! Gets, lists and watches, of whole objects or of their metadata alone.

use std::time::Duration;

use backon::BackoffBuilder;
use futures::{AsyncBufReadExt, StreamExt};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ListMeta, ObjectMeta};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::time::sleep;

use super::resource::escape;
use super::transport::{Call, JSON};
use super::{Api, ApiError, BACKOFF, Collection, Reason};
use crate::resource::Node;

const PAGE: usize = 500;
/// A watch ends this soon, so that others get a turn and a dead connection is noticed.
const WATCH_SECONDS: u64 = 30;

/// How much of an object to ask for.
pub trait View: DeserializeOwned {
    const ONE: &str = JSON;
    const LIST: &str = JSON;
}

impl View for Node {}

/// A hundredth of a CRD, and none of a Secret's data.
#[derive(Clone, Debug, Deserialize)]
pub struct Metadata {
    pub metadata: ObjectMeta,
}

impl View for Metadata {
    const ONE: &str =
        "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
    const LIST: &str =
        "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";
}

impl View for k8s_openapi::api::core::v1::ConfigMap {}
impl View for k8s_openapi::api::core::v1::Secret {}
impl View for k8s_openapi::api::coordination::v1::Lease {}

#[derive(Clone, Copy)]
pub enum Filter<'a> {
    All,
    Name(&'a str),
    Label(&'a str, &'a str),
    /// A label selector, such as `app` or `app=web,tier in (a,b)`.
    Selector(&'a str),
}

impl Filter<'_> {
    fn query(self) -> String {
        match self {
            Self::All => String::new(),
            Self::Name(name) => {
                let name = name.replace('\\', r"\\").replace(',', r"\,");
                let selector = format!("metadata.name={}", name.replace('=', r"\="));
                format!("&fieldSelector={}", escape(&selector))
            }
            Self::Label(key, value) => {
                format!("&labelSelector={}", escape(&format!("{key}={value}")))
            }
            Self::Selector(selector) => format!("&labelSelector={}", escape(selector)),
        }
    }
}

/// A snapshot, and the position from which to watch it change.
pub struct Listing<T> {
    pub items: Vec<T>,
    version: String,
}

#[derive(Deserialize)]
struct Page<T> {
    items: Option<Vec<T>>,
    metadata: ListMeta,
}

#[derive(Deserialize)]
#[serde(tag = "type", content = "object", rename_all = "UPPERCASE")]
enum Event<T> {
    Added(T),
    Modified(T),
    Deleted(T),
}

impl Api {
    pub async fn get<T: View>(&self, from: &Collection, name: &str) -> Result<Option<T>, ApiError> {
        self.fetch(Call::get(from.path_of(name), T::ONE)).await
    }

    /// Ahead of any queue.
    pub async fn get_urgently<T: View>(
        &self,
        from: &Collection,
        name: &str,
    ) -> Result<Option<T>, ApiError> {
        let call = Call::get(from.path_of(name), T::ONE);
        self.fetch(Call { is_urgent: true, ..call }).await
    }

    async fn fetch<T: View>(&self, call: Call) -> Result<Option<T>, ApiError> {
        match self.send(call).await {
            Err(fault) if fault.reason == Reason::NotFound => Ok(None),
            reply => reply?.json().map(Some),
        }
    }

    /// The last `lines` of a container's log, or with `previous` of its last run before this one.
    pub async fn log(
        &self,
        (pods, pod, container): (&Collection, &str, &str),
        previous: bool,
        lines: usize,
    ) -> Result<String, ApiError> {
        const BYTES: usize = 1 << 20;
        let (pod, container) = (pods.path_of(pod), escape(container));
        let query = format!("container={container}&previous={previous}&tailLines={lines}");
        Ok(self
            .send(Call::get(format!("{pod}/log?{query}&limitBytes={BYTES}"), "*/*"))
            .await?
            .text())
    }

    pub async fn list<T: View>(
        &self,
        from: &Collection,
        filter: Filter<'_>,
    ) -> Result<Listing<T>, ApiError> {
        let mut items = Vec::new();
        let mut token = String::new();
        let mut limit = PAGE;
        loop {
            let mut path = format!("{}?limit={limit}{}", from.path(), filter.query());
            if !token.is_empty() {
                path += &format!("&continue={}", escape(&token));
            }
            let page: Page<T> = match self.send(Call::get(path, T::LIST)).await {
                // Paging was too slow for the snapshot, so start over and take it whole.
                Err(fault) if fault.reason == Reason::Expired && !token.is_empty() => {
                    (items, token, limit) = (Vec::new(), String::new(), 0);
                    continue;
                }
                reply => reply?.json()?,
            };
            items.extend(page.items.into_iter().flatten());
            token = page.metadata.continue_.unwrap_or_default();
            if token.is_empty() {
                let version = page.metadata.resource_version.unwrap_or_default();
                return Ok(Listing { items, version });
            }
        }
    }

    /// Shows `check` each change after `listing`, and whether the object still exists, until it
    /// has a verdict. Without one, the watch has ended or expired: list again.
    async fn watch<T: View, V>(
        &self,
        from: &Collection,
        filter: Filter<'_>,
        listing: &Listing<T>,
        mut check: impl FnMut(&T, bool) -> Option<V>,
    ) -> Option<V> {
        let _turn = self.watches.acquire().await;
        let path = format!(
            "{}?watch=true&timeoutSeconds={WATCH_SECONDS}&resourceVersion={}{}",
            from.path(),
            escape(&listing.version),
            filter.query()
        );
        let client = self.clients.valid().await.ok()?;
        let watch = async {
            let request = Call::get(path, T::ONE).request().ok()?;
            let stream = client.request_stream(request).await.ok()?;
            let mut lines = std::pin::pin!(stream.lines());
            loop {
                let verdict = match serde_json::from_str(&lines.next().await?.ok()?).ok()? {
                    Event::Added(object) | Event::Modified(object) => check(&object, true),
                    Event::Deleted(object) => check(&object, false),
                };
                if verdict.is_some() {
                    return verdict;
                }
            }
        };
        let limit = Duration::from_secs(2 * WATCH_SECONDS);
        tokio::time::timeout(limit, watch).await.ok()?
    }

    /// Shows `check` each state of one object, from the present one on, until it has a verdict.
    /// Has no time limit.
    pub async fn follow<T: View, V>(
        &self,
        from: &Collection,
        name: &str,
        mut check: impl FnMut(Option<&T>) -> Option<V>,
    ) -> Result<V, ApiError> {
        let filter = Filter::Name(name);
        let mut pauses = BACKOFF.build();
        loop {
            let verdict = match self.list(from, filter).await {
                Ok(listing) => match check(listing.items.first()) {
                    None => {
                        let check = |object: &T, exists: bool| check(exists.then_some(object));
                        self.watch(from, filter, &listing, check).await
                    }
                    verdict => verdict,
                },
                Err(fault) if fault.reason == Reason::NotFound => check(None),
                Err(fault) if fault.may_heal() => None,
                Err(fault) => return Err(fault),
            };
            match verdict {
                Some(verdict) => return Ok(verdict),
                None => sleep(pauses.next().unwrap_or_default()).await,
            }
        }
    }

    /// Returns when the object with this `uid` no longer exists. Until then it tells `still_exists`.
    pub async fn until_gone(
        &self,
        from: &Collection,
        name: &str,
        uid: Option<&str>,
        mut still_exists: impl FnMut(&ObjectMeta),
    ) -> Result<(), ApiError> {
        self.follow(from, name, |found: Option<&Metadata>| {
            let Some(same) = found.filter(|found| found.metadata.uid.as_deref() == uid) else {
                return Some(());
            };
            still_exists(&same.metadata);
            None
        })
        .await
    }
}
