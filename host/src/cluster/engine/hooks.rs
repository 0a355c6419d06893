//! Runs the hooks of a release, one at a time, as Helm does.
//!
//! Before it waits for a Job or a Pod, it notes in the inventory how far it has got. So the run after
//! a kill repeats no hook that has succeeded, and goes on waiting for the one that was running.

use anyhow::Result;
use backon::Retryable;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::applier::retries;
use super::gate::{Blocked, timed_out};
use super::progress::{Delay, Progress};
use crate::cluster::api::{
    ApiError, Apply, BACKOFF, Collection, Discovery, Metadata, Propagation, Reason,
};
use crate::cluster::desired::Item;
use crate::cluster::diagnosis::Diagnosis;
use crate::cluster::inventory::{HookProgress, Store};
use crate::cluster::live::readiness::{Readiness, completion};
use crate::cluster::plan::hooks::{Release, step};
use crate::cluster::report::{Action, HookOutcome, HookState, Outcome, Problem};
use crate::cluster::well_known::{holds_data, is_crd};
use crate::cluster::{ApplyOptions, Cluster};
use crate::diagnostic::Error;
use crate::resource::hook::{self, Event};
use crate::resource::{Node, Scope};

pub struct HookRunner<'a> {
    pub(super) cluster: &'a Cluster,
    pub(super) options: &'a ApplyOptions,
    pub(super) deadline: Instant,
    discovery: &'a Discovery,
    progress: Progress,
    state: Mutex<State<'a>>,
}

struct State<'a> {
    store: &'a mut Store,
    log: HookLog,
}

#[derive(Default)]
pub struct HookLog {
    pub hooks: Vec<HookOutcome>,
    /// For each release that did not get through its hooks, the hook at which it stopped.
    pub stops: Vec<Outcome>,
}

enum Stop {
    Failed(Problem),
    /// It may still succeed.
    TimedOut(String),
}

impl<'a> HookRunner<'a> {
    pub fn new(
        cluster: &'a Cluster,
        options: &'a ApplyOptions,
        discovery: &'a Discovery,
        store: &'a mut Store,
        deadline: Instant,
    ) -> Self {
        let (progress, state) = (
            Progress::new("hooks", [], cluster.api.ui()),
            State { store, log: HookLog::default() },
        );
        Self { cluster, options, deadline, discovery, progress, state: state.into() }
    }

    pub fn into_log(self) -> HookLog {
        self.state.into_inner().log
    }

    pub async fn has_stopped(&self) -> bool {
        !self.state.lock().await.log.stops.is_empty()
    }

    /// `hooks` are those of `event`, in order. Each is sent once `admit` has let it.
    pub(super) async fn run<'h, A: Future<Output = Result<(), Blocked>>>(
        &self,
        (release, progress): (&Release, &mut HookProgress),
        event: Event,
        hooks: &'h [Item],
        admit: impl Fn(&'h Item) -> A,
    ) -> Result<(), Blocked> {
        let Some(last) = hooks.last() else { return Ok(()) };
        for (place, hook) in hooks.iter().enumerate() {
            if progress.finished.contains(&step(event, hook)) {
                continue;
            }
            if let Err(Blocked(action, reason)) = admit(hook).await {
                return Err(self.stop(hook, action, Problem::new(&reason), None, reason).await);
            }
            self.cluster
                .api
                .ui()
                .progress(format_args!("running the {event} hook {}", hook.identity));
            let result = self.run_one(release, progress, event, hook).await;
            let state = if result.is_ok() { HookState::Succeeded } else { HookState::Failed };
            self.state.lock().await.log.hooks.push(HookOutcome {
                object_ref: hook.object_ref(),
                event,
                state,
            });
            if let Err(stop) = result {
                return Err(self.fail(release, progress, event, &hooks[..=place], stop).await);
            }
            progress.finished.insert(step(event, hook));
            progress.started = None;
        }
        let ended = async {
            self.save(release, progress).await?;
            for hook in hooks.iter().rev() {
                self.clean_up(hook, "hook-succeeded").await?;
            }
            progress.finished.insert(event.to_string());
            self.save(release, progress).await
        };
        match ended.await {
            Ok(()) => Ok(()),
            Err(stop) => Err(self
                .stop(
                    last,
                    Action::Failed,
                    stop.into(),
                    None,
                    format!("the {event} hooks did not end"),
                )
                .await),
        }
    }

    async fn run_one(
        &self,
        release: &Release,
        progress: &mut HookProgress,
        event: Event,
        hook: &Item,
    ) -> Result<(), Stop> {
        let (api, name, step) = (&self.cluster.api, &hook.identity.name, step(event, hook));
        let to = &collection(hook)?;
        let is_task = hook.identity.is("batch", "Job") || hook.identity.is("", "Pod");
        let is_running = progress.started.as_ref() == Some(&step)
            && self.retrying(hook, || api.get::<Metadata>(to, name)).await?.is_some();
        if !is_running {
            // Left in place, a Job that has ended would pass for this one.
            if is_task || hook::is_deleted_before_creation(&hook.body) {
                self.delete(hook).await?;
            }
            if is_task {
                progress.started = Some(step);
                self.save(release, progress).await?;
            }
            self.live(hook).await?;
            self.retrying(hook, || {
                api.apply::<Metadata>(to, name, &hook.body, Apply { force: true, dry_run: false })
            })
            .await?;
        }
        if is_task || is_crd(&hook.identity) { self.await_end(hook, to).await } else { Ok(()) }
    }

    async fn await_end(&self, hook: &Item, from: &Collection) -> Result<(), Stop> {
        let (api, object) = (&self.cluster.api, &hook.identity);
        let follow = async |delay: &Delay| {
            let gone = || match hook.body.find(&["spec", "ttlSecondsAfterFinished"]) {
                Some(_) => Readiness::Ready,
                None => Readiness::Failed("it was deleted before it ended".into()),
            };
            let check = |live: Option<&Node>| match live
                .map_or_else(gone, |live| completion(object, live))
            {
                Readiness::Ready => Some(Ok(())),
                Readiness::Failed(why) => Some(Err(Problem::new(api.redact(why)))),
                Readiness::Pending(why) => {
                    delay.because(api.redact(why));
                    None
                }
            };
            api.follow(from, &object.name, check).await
        };
        let activity = format!("waiting for the hook {object}");
        let ended =
            self.progress.during(&hook.object_ref(), &activity, self.deadline, follow).await;
        ended.map_err(Stop::TimedOut)??.map_err(Stop::Failed)
    }

    /// The last of `hooks` has failed. The next run starts the event over, unless that one may go on.
    async fn fail(
        &self,
        release: &Release,
        progress: &mut HookProgress,
        event: Event,
        hooks: &[Item],
        stop: Stop,
    ) -> Blocked {
        let (failed, earlier) = hooks.split_last().expect("one has failed");
        // Before its pods are deleted.
        let diagnosis =
            Diagnosis::of_hook(&self.cluster.api, self.discovery, &failed.identity).await;
        if let Stop::Failed(_) = stop {
            progress.started = None;
            progress.finished.retain(|step| !step.starts_with(&event.to_string()));
            // The hook's own failure says more than any of these would.
            let _ = self.save(release, progress).await;
            let _ = self.clean_up(failed, "hook-failed").await;
            for hook in earlier {
                let _ = self.clean_up(hook, "hook-succeeded").await;
            }
        }
        let mut problem = Problem::from(stop);
        problem.message = format!("this {event} hook failed: {}", problem.message);
        problem.hint.get_or_insert_with(|| {
            "the next run tries it again; --no-hooks goes on without it".into()
        });
        self.stop(
            failed,
            Action::Failed,
            problem,
            diagnosis,
            format!("the {event} hook {} failed", failed.identity),
        )
        .await
    }

    async fn stop(
        &self,
        hook: &Item,
        action: Action,
        problem: Problem,
        diagnosis: Option<Diagnosis>,
        reason: String,
    ) -> Blocked {
        let outcome = Outcome {
            origin: hook.origin,
            diagnosis,
            ..Outcome::new(hook.object_ref(), action, Some(problem))
        };
        self.state.lock().await.log.stops.push(outcome);
        Blocked(if action == Action::Waiting { action } else { Action::Skipped }, reason)
    }

    /// Under `--scope cluster` a hook stays, since the other scope's hooks have yet to use it.
    async fn clean_up(&self, hook: &Item, policy: &str) -> Result<(), Stop> {
        match hook::has_delete_policy(&hook.body, policy)
            && self.cluster.selection.scope != Some(Scope::Cluster)
        {
            true => self.delete(hook).await,
            false => Ok(()),
        }
    }

    async fn delete(&self, hook: &Item) -> Result<(), Stop> {
        let (api, object, from) = (&self.cluster.api, &hook.identity, &collection(hook)?);
        let Some(Metadata { metadata }) = self.live(hook).await? else { return Ok(()) };
        // Like Helm, this takes no notice of a mark to keep it.
        if is_crd(object) || holds_data(object, None) && !self.options.delete_data {
            return Ok(());
        }
        let uid = metadata.uid.as_deref();
        self.retrying(hook, || api.delete(from, &object.name, uid, Propagation::Background))
            .await?;
        self.retrying(hook, || api.until_gone(from, &object.name, uid, |_| {})).await
    }

    /// Refuses the object of another installation.
    async fn live(&self, hook: &Item) -> Result<Option<Metadata>, Stop> {
        let from = &collection(hook)?;
        let live = self
            .retrying(hook, || self.cluster.api.get::<Metadata>(from, &hook.identity.name))
            .await?;
        match live.as_ref().and_then(|live| self.cluster.installation.other_owner(&live.metadata)) {
            Some(other) => {
                Err(Stop::Failed(Problem::new(format!("it belongs to the installation {other}"))))
            }
            None => Ok(live),
        }
    }

    async fn retrying<T, F: Future<Output = Result<T, ApiError>>>(
        &self,
        hook: &Item,
        request: impl FnMut() -> F,
    ) -> Result<T, Stop> {
        let attempts = async |delay: &Delay| {
            let mut failures = 0;
            let is_retried = |fault: &ApiError| {
                failures += 1;
                failures <= retries(fault, false)
            };
            request
                .retry(BACKOFF)
                .when(is_retried)
                .notify(|fault, _| delay.because(&fault.message))
                .await
        };
        let activity = format!("waiting for the hook {}", hook.identity);
        Ok(self
            .progress
            .during(&hook.object_ref(), &activity, self.deadline, attempts)
            .await
            .map_err(Stop::TimedOut)??)
    }

    async fn save(&self, release: &Release, progress: &HookProgress) -> Result<(), Stop> {
        let (Cluster { api, selection, .. }, store) =
            (self.cluster, &mut self.state.lock().await.store);
        let mut inventory = store.inventory.clone();
        release.record(Some(progress.clone()), &mut inventory, selection);
        let saved = store.save(api, &inventory, selection.scope).await;
        saved.map_err(|error| Stop::Failed(Problem::new(Error::new(error).diagnostic.text())))
    }
}

fn collection(hook: &Item) -> Result<Collection, ApiError> {
    hook.collection()
        .ok_or_else(|| ApiError::new(Reason::Invalid, "the cluster does not serve its kind"))
}

impl From<ApiError> for Stop {
    fn from(fault: ApiError) -> Self {
        Self::Failed(fault.into())
    }
}

impl From<Stop> for Problem {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Failed(problem) => problem,
            Stop::TimedOut(why) => timed_out(&why),
        }
    }
}
