//! Waits for an object to reach a state. However many objects need that, it is watched once.

use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;
use tokio::sync::{Mutex, OnceCell};
use tokio::time::{Instant, sleep};

use super::progress::{Delay, Progress};
use crate::cluster::api::{Api, ApiError, Discovery, Filter, Metadata, Reason, Resource};
use crate::cluster::live::readiness::{Readiness, assess};
use crate::cluster::report::ObjectRef;
use crate::cluster::well_known::is_namespace;
use crate::diagnostic::Diagnostic;
use crate::resource::{Dependency, Identity, Node, Until};
use crate::ui::Warnings;

const REDISCOVER_EVERY: Duration = Duration::from_secs(2);

pub struct Waiter<'a> {
    api: &'a Api,
    progress: &'a Progress,
    discovery: Mutex<(Discovery, Instant)>,
    verdicts: Mutex<FxHashMap<Dependency, Arc<OnceCell<Readiness>>>>,
}

impl<'a> Waiter<'a> {
    pub fn new(api: &'a Api, progress: &'a Progress, discovery: &Discovery) -> Self {
        let discovery = Mutex::new((discovery.clone(), Instant::now()));
        Self { api, progress, discovery, verdicts: Mutex::default() }
    }

    /// The last state seen: pending, if `deadline` came first. `object_ref` is the one that waits.
    pub async fn wait(
        &self,
        object_ref: &ObjectRef,
        need: &Dependency,
        resource: Option<&Resource>,
        deadline: Instant,
    ) -> Readiness {
        let verdict = Arc::clone(self.verdicts.lock().await.entry(need.clone()).or_default());
        let watch = async || {
            let activity = format!("waiting for {}", awaited(need));
            let follow = async |delay: &Delay| self.follow(need, resource, delay).await;
            let verdict = self.progress.during(object_ref, &activity, deadline, follow).await;
            verdict.unwrap_or_else(Readiness::Pending)
        };
        verdict.get_or_init(watch).await.clone()
    }

    /// Whether `object` exists now. One that the user may not see is taken to.
    pub async fn exists(&self, object: &Identity, resource: &Resource) -> bool {
        let from = resource.holding(object);
        match self.api.list::<Metadata>(&from, Filter::Name(&object.name)).await {
            Ok(listing) => !listing.items.is_empty(),
            Err(fault) => fault.reason != Reason::NotFound,
        }
    }

    /// Asks the server again and again until `pick` finds a resource.
    pub async fn discover(&self, pick: impl Fn(&Discovery) -> Option<&Resource>) -> Resource {
        loop {
            let mut latest = self.discovery.lock().await;
            if pick(&latest.0).is_none()
                && latest.1.elapsed() >= REDISCOVER_EVERY
                && let Ok(discovery) = self.api.discover().await
            {
                *latest = (discovery, Instant::now());
            }
            if let Some(resource) = pick(&latest.0) {
                return resource.clone();
            }
            drop(latest);
            sleep(REDISCOVER_EVERY).await;
        }
    }

    async fn follow(
        &self,
        need: &Dependency,
        resource: Option<&Resource>,
        delay: &Delay,
    ) -> Readiness {
        let object = &need.on;
        let resource = match resource {
            Some(resource) => resource.clone(),
            None => {
                delay.because("the cluster does not serve its kind");
                self.discover(|discovery| discovery.preferred(object)).await
            }
        };
        let check = |live: Option<&Node>| match assess(object, live, &need.until) {
            Readiness::Pending(reason) => {
                delay.because(self.api.redact(reason));
                None
            }
            Readiness::Failed(reason) => Some(Readiness::Failed(self.api.redact(reason))),
            Readiness::Ready => Some(Readiness::Ready),
        };
        let verdict = self.api.follow(&resource.holding(object), &object.name, check).await;
        verdict.unwrap_or_else(|fault| unobservable(object, fault, &self.api.warnings))
    }
}

/// A user with a narrow role may not see all that their objects need, such as their Namespace.
fn unobservable(object: &Identity, fault: ApiError, warnings: &Warnings) -> Readiness {
    if fault.reason != Reason::Forbidden {
        return Readiness::Failed(fault.message);
    }
    if !is_namespace(object) {
        Diagnostic::new(format!("not waiting for {object}, which you may not watch"))
            .warn(warnings);
    }
    Readiness::Ready
}

/// As in `Deployment/auth/dex to be ready`.
pub fn awaited(need: &Dependency) -> String {
    let object = &need.on;
    match &need.until {
        Until::Exists => format!("{object} to exist"),
        Until::Ready => format!("{object} to be ready"),
        Until::Condition(name) => format!("{object} to be {name}"),
        Until::Field(pointer) => format!("{object} to have {pointer}"),
    }
}
