//! One consistent look at an installation: its Lease, its inventory and its objects.
//!
//! The look is taken on other threads while the caller assembles the list, which needs only CPU.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::api::{Api, ApiError, Discovery, Reason};
use super::inventory::Store;
use super::lease::FreeLease;
use super::live::metadata_cache::MetadataCache;
use super::{Cluster, Installation};
use crate::diagnostic::Diagnostic;
use crate::resource::{Identity, Node, Scope, split_api_version};
use crate::transform::{Live, Lookup};

#[derive(Clone, Copy)]
pub enum Purpose {
    Read,
    /// Waits this long for another run to finish first.
    Write(Duration),
}

pub struct Snapshot {
    pub discovery: Discovery,
    pub free_lease: FreeLease,
    pub store: Store,
    /// Of the inventory's objects.
    pub metadata_cache: MetadataCache,
    /// The user may not read the Lease or the inventory, so the above has neither. It is reported
    /// after the preflight, which can name all that they lack.
    pub refusal: Option<Diagnostic>,
}

impl Snapshot {
    pub fn check_access(&self) -> Result<(), Diagnostic> {
        self.refusal.clone().map_or(Ok(()), Err)
    }
}

pub struct Session<'a> {
    cluster: &'a Cluster,
    look: Arc<Look>,
    task: tokio::task::JoinHandle<()>,
    looked_up: Mutex<Vec<Identity>>,
}

impl Cluster {
    pub(super) fn session(&self, purpose: Purpose) -> Session<'_> {
        let look = Arc::new(Look {
            api: Arc::clone(&self.api),
            installation: self.installation.clone(),
            scope: self.selection.scope,
            purpose,
            snapshot: OnceCell::new(),
        });
        let ahead = Arc::clone(&look);
        let task = self.runtime.spawn(async move { drop(ahead.snapshot().await) });
        Session { cluster: self, look, task, looked_up: Mutex::default() }
    }
}

impl Session<'_> {
    pub fn snapshot(&self) -> Result<&Snapshot, Diagnostic> {
        self.cluster.block_on(self.look.snapshot())
    }

    /// The objects that transformers have asked for so far.
    pub fn looked_up(&self) -> Vec<Identity> {
        self.looked_up.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Lookup for Session<'_> {
    fn get(&self, api_version: &str, object: &Identity) -> Result<Live> {
        let (api, discovery) = (&self.cluster.api, &self.snapshot()?.discovery);
        let (group, version) = split_api_version(api_version);
        let Some(resource) = discovery.at_version(group, version, &object.kind) else {
            let is_absent = discovery.preferred(object).is_none() && !discovery.is_silent(group);
            let fault =
                format!("cannot look up {object}: the cluster does not serve it as {api_version}");
            return if is_absent { Ok(Live::Absent) } else { Err(Diagnostic::new(fault).into()) };
        };
        let namespace = object.namespace.as_ref().unwrap_or(&self.cluster.default_namespace);
        let placed = Identity { namespace: Some(namespace.clone()), ..object.clone() };
        self.looked_up.lock().unwrap_or_else(PoisonError::into_inner).push(placed);
        let found =
            self.cluster.block_on(api.get::<Node>(&resource.within(Some(namespace)), &object.name));
        let found = found.map_err(|fault| fault.during(format_args!("look up {object}")))?;
        Ok(found.map_or(Live::Absent, Live::Found))
    }

    fn default_namespace(&self) -> Option<&str> {
        Some(&self.cluster.default_namespace)
    }

    fn scope(&self, group: &str, kind: &str) -> Option<Scope> {
        Some(self.snapshot().ok()?.discovery.versions(group, kind).first()?.scope)
    }
}

struct Look {
    api: Arc<Api>,
    installation: Installation,
    scope: Option<Scope>,
    purpose: Purpose,
    snapshot: OnceCell<Result<Snapshot, Diagnostic>>,
}

impl Look {
    async fn snapshot(&self) -> Result<&Snapshot, Diagnostic> {
        self.snapshot.get_or_init(|| self.take()).await.as_ref().map_err(Clone::clone)
    }

    async fn take(&self) -> Result<Snapshot, Diagnostic> {
        let Self { api, installation, .. } = self;
        let started = Instant::now();
        let mut refusal = None;
        // The Lease comes first: if it is unchanged when it is taken, no run has changed the rest.
        let free_lease = match self.purpose {
            Purpose::Write(patience) => {
                FreeLease::wait(api, installation, started + patience).await
            }
            Purpose::Read => Ok(FreeLease::default()),
        };
        let free_lease =
            self.unless_forbidden(free_lease, "take the installation's Lease", &mut refusal)?;
        let (discovery, stored) = tokio::join!(api.discover(), Store::fetch(api, installation));
        let undiscovered = |fault| self.failure(fault, "list the cluster's APIs");
        let mut discovery = discovery.map_err(undiscovered)?;
        let stored = self.unless_forbidden(stored, "read the inventory", &mut refusal)?;
        let store = Store::open(installation, stored)?;

        // An object of a kind that is not served counts as gone, so that must be certain.
        if store.inventory.entries().any(|(_, object, _)| discovery.preferred(object).is_none()) {
            discovery = api.discover_when_ready().await.map_err(undiscovered)?;
        }

        let mut visible = BTreeSet::new();
        for (apply_scope, object, _) in store.inventory.entries() {
            if self.scope != Some(Scope::Namespaced) || apply_scope == Scope::Namespaced {
                visible.insert(object);
            }
        }
        let mut metadata_cache = MetadataCache::default();
        metadata_cache.extend(api, &discovery, visible).await;
        tracing::debug!("read the cluster in {:.0?}", started.elapsed());
        Ok(Snapshot { discovery, free_lease, store, metadata_cache, refusal })
    }

    fn unless_forbidden<T: Default>(
        &self,
        read: Result<T, ApiError>,
        task: &str,
        refusal: &mut Option<Diagnostic>,
    ) -> Result<T, Diagnostic> {
        match read {
            Err(fault)
                if fault.reason == Reason::Forbidden
                    && matches!(self.purpose, Purpose::Write(_)) =>
            {
                *refusal = Some(fault.during(task));
                Ok(T::default())
            }
            read => read.map_err(|fault| self.failure(fault, task)),
        }
    }

    fn failure(&self, fault: ApiError, task: &str) -> Diagnostic {
        let server = &self.api.server;
        match fault.reason {
            Reason::Unreachable => fault.during(format_args!("reach the cluster at {server}")),
            Reason::Unauthorized => {
                fault.during(format_args!("sign in to the cluster at {server}"))
            }
            Reason::Stale => fault.during(task).hint("let it finish, or raise --timeout"),
            _ => fault.during(task),
        }
    }
}
