//! Applies the list along its graph: each object is sent as soon as what it needs is in place.
//!
//! Every wait ends by the deadline, with a reason. That reason is handed down the graph, so
//! whatever is held back names the first cause.

use std::cell::RefCell;
use std::time::Duration;

use futures::future::{join_all, try_join_all};
use rustc_hash::FxHashSet;
use tokio::sync::{Semaphore, SetOnce};
use tokio::time::Instant;

use super::progress::Progress;
use super::wait::{Waiter, awaited};
use super::write::{Writer, Written, explain};
use crate::cluster::Wait;
use crate::cluster::api::{Backoff, Discovery, Fault, Reason};
use crate::cluster::desired::Item;
use crate::cluster::live::readiness::{State, is_inert};
use crate::cluster::live::survey::Live;
use crate::cluster::plan::{Plan, Step};
use crate::cluster::report::{Action, Outcome, Trouble};
use crate::cluster::well_known::{is_definition, is_namespace};
use crate::resource::{Dependency, Node, Text, Until};

/// How long `--wait none` gives a controller to make a Namespace.
const NAMESPACE_GRACE: Duration = Duration::from_secs(3);
/// Objects that are between their read and their write, and so are held twice.
const IN_FLIGHT: usize = 64;

/// Why an object is not sent.
#[derive(Clone)]
struct Halt(Action, String);

pub struct Rolled<'a> {
    pub item: &'a Item,
    pub outcome: Outcome,
    pub written: Option<Written>,
}

struct Rollout<'a> {
    plan: &'a Plan,
    writer: Writer<'a>,
    discovery: &'a Discovery,
    progress: &'a Progress,
    waiter: Waiter<'a>,
    wait: Wait,
    deadline: Instant,
    /// For each item: whether it is in the cluster as wanted, once that is known.
    applied: Vec<SetOnce<Result<(), Halt>>>,
    in_flight: Semaphore,
    mounted_claims: FxHashSet<(Option<&'a Text>, &'a str)>,
}

pub async fn roll_out<'a>(
    plan: &'a Plan,
    writer: Writer<'_>,
    discovery: &Discovery,
    wait: Wait,
    deadline: Instant,
) -> Vec<Rolled<'a>> {
    let progress = Progress::new("applying", plan.own().map(|(_, item, _)| item.subject()));
    let rollout = Rollout {
        plan,
        writer,
        discovery,
        progress: &progress,
        waiter: Waiter::new(writer.api, &progress, discovery),
        wait,
        deadline,
        applied: plan.steps.iter().map(|_| SetOnce::new()).collect(),
        in_flight: Semaphore::new(IN_FLIGHT),
        mounted_claims: plan.desired.items.iter().flat_map(claims).collect(),
    };
    join_all(plan.own().map(async |(place, item, step)| {
        let (action, trouble, written) = rollout.settle(place, item, step).await;
        progress.finished(&item.subject());
        let outcome =
            Outcome { origin: item.origin, ..Outcome::new(item.subject(), action, trouble) };
        Rolled { item, outcome, written }
    }))
    .await
}

impl Rollout<'_> {
    async fn settle(
        &self,
        place: usize,
        item: &Item,
        step: Step,
    ) -> (Action, Option<Trouble>, Option<Written>) {
        let announce = |applied| drop(self.applied[place].set(applied));
        let needs = async {
            if step.may_write() {
                self.find_other_scopes_part(item)?;
            }
            try_join_all(item.needs.iter().map(|need| self.satisfy(item, step, need))).await
        };
        if let Err(Halt(action, reason)) = needs.await {
            announce(Err(Halt(action, reason.clone())));
            return (action, Some(Trouble::new(reason)), None);
        }

        let written = match step.may_write() {
            true => Box::pin(self.write(item, step)).await.map(Some),
            false => Ok(None),
        };
        let action = match &written {
            Ok(written) => written.as_ref().map_or(Action::Unchanged, |written| written.action),
            Err(_) => Action::Failed,
        };
        self.progress.acted(&item.subject(), action);
        match written {
            Err(trouble) => {
                announce(Err(Halt(Action::Skipped, format!("{} failed", item.identity))));
                (action, Some(trouble), None)
            }
            Ok(written) => {
                announce(Ok(()));
                (action, Box::pin(self.become_ready(item, step)).await.err(), written)
            }
        }
    }

    /// An object that is not written has nothing to wait for, except on behalf of those that need
    /// it: it passes on the changes beneath it.
    async fn satisfy(&self, item: &Item, step: Step, need: &Dependency) -> Result<(), Halt> {
        let Some(place) = self.plan.desired.position(&need.on) else {
            return match step.may_write() {
                true => Box::pin(self.await_outsider(item, need)).await,
                false => Ok(()),
            };
        };
        let (target, target_step) = (&self.plan.desired.items[place], self.plan.steps[place]);
        match target_step {
            Step::Elsewhere => {}
            _ => self.applied[place].wait().await.clone()?,
        }
        let until = match &need.until {
            _ if is_definition(&need.on)
                && (self.wait == Wait::None || need.until == Until::Exists) =>
            {
                Until::Ready
            }
            _ if self.wait == Wait::None => Until::Exists,
            until => until.clone(),
        };
        let is_moot = !step.may_write() && !target_step.may_write();
        if is_moot
            || until == Until::Exists
            || until == Until::Ready && self.is_known_ready(target, target_step)
        {
            return Ok(());
        }
        let need = Dependency { on: need.on.clone(), until };
        let subject = if target_step == Step::Elsewhere { item } else { target }.subject();
        let state =
            Box::pin(self.waiter.wait(&subject, &need, target.resource.as_ref(), self.deadline))
                .await;
        halt_unless_ready(&need, state)
    }

    /// Checked before any wait, which might be for something that only the other scope brings about.
    fn find_other_scopes_part(&self, item: &Item) -> Result<(), Halt> {
        let Plan { desired, steps, survey, .. } = self.plan;
        let places = item.needs.iter().filter_map(|need| desired.position(&need.on));
        let mut others = places
            .filter(|&place| steps[place] == Step::Elsewhere)
            .map(|place| &desired.items[place]);
        match others.find(|other| matches!(survey.live(&other.identity), Live::Absent)) {
            Some(Item { identity, share, .. }) => {
                Err(Halt(Action::Waiting, format!("{identity} is for --scope {share} to apply")))
            }
            None => Ok(()),
        }
    }

    async fn await_outsider(&self, item: &Item, need: &Dependency) -> Result<(), Halt> {
        let subject = item.subject();
        let wait = |deadline| {
            self.waiter.wait(&subject, need, self.discovery.preferred(&need.on), deadline)
        };
        if self.wait != Wait::None {
            return halt_unless_ready(need, wait(self.deadline).await);
        }
        if !is_namespace(&need.on) {
            return Ok(());
        }
        // On a busy server the grace could pass before the first answer.
        if let Some(resource) = self.discovery.preferred(&need.on)
            && self.waiter.exists(&need.on, resource).await
        {
            return Ok(());
        }
        match wait(self.deadline.min(Instant::now() + NAMESPACE_GRACE)).await {
            State::Pending(_) => {
                Err(Halt(Action::Waiting, format!("{} does not exist yet", need.on)))
            }
            state => halt_unless_ready(need, state),
        }
    }

    async fn write(&self, item: &Item, step: Step) -> Result<Written, Trouble> {
        let last: RefCell<Option<String>> = RefCell::default();
        let attempts = async {
            let resource = match &item.resource {
                Some(resource) => resource.clone(),
                None => {
                    last.replace(Some(format!(
                        "the API group {} does not serve its kind",
                        item.group
                    )));
                    self.waiter
                        .discover(|d| d.at_version(&item.group, &item.version, &item.identity.kind))
                        .await
                }
            };
            let (to, mut backoff) = (resource.holding(&item.identity), Backoff::default());
            loop {
                let turn = self.in_flight.acquire().await;
                match self.writer.write(item, step, &to).await {
                    Err(fault) if self.is_worth_retrying(&fault, &backoff) => {
                        last.replace(Some(fault.message))
                    }
                    written => return written,
                };
                drop(turn);
                backoff.pause().await;
            }
        };
        let status = || Some(format!("retrying {}: {}", item.identity, last.borrow().as_ref()?));
        match self.progress.during(&item.subject(), self.deadline, status, attempts).await {
            Some(written) => written
                .map_err(|fault| explain(item, self.plan.survey.metadata(&item.identity), fault)),
            None => {
                let why = last.take().unwrap_or_else(|| "the server has not answered".into());
                Err(Trouble::new(format!("timed out: {why}")).hint(MORE_TIME))
            }
        }
    }

    /// A new kind or namespace takes a moment to reach every server. After that, a 404 is final.
    fn is_worth_retrying(&self, fault: &Fault, backoff: &Backoff) -> bool {
        fault.may_heal() && (fault.reason != Reason::NotFound || backoff.pauses() < 8)
    }

    async fn become_ready(&self, item: &Item, step: Step) -> Result<(), Trouble> {
        let object = &item.identity;
        // A claim may bind only when a pod mounts it.
        let is_idle_claim = object.is("", "PersistentVolumeClaim")
            && !self.mounted_claims.contains(&(object.namespace.as_ref(), &object.name));
        if self.wait != Wait::All || is_idle_claim || self.is_known_ready(item, step) {
            return Ok(());
        }
        let need = Dependency { on: object.clone(), until: Until::Ready };
        match self.waiter.wait(&item.subject(), &need, item.resource.as_ref(), self.deadline).await
        {
            State::Ready => Ok(()),
            State::Pending(why) => Err(Trouble::new(format!("timed out: {why}")).hint(MORE_TIME)),
            State::Failed(why) => Err(Trouble::new(why)),
        }
    }

    /// Without asking. A CRD can be megabytes, and discovery lists its kind only once it is ready.
    fn is_known_ready(&self, item: &Item, step: Step) -> bool {
        is_inert(&item.identity)
            || is_definition(&item.identity)
                && !step.may_write()
                && self.discovery.serves_definition(&item.identity.name)
    }
}

const MORE_TIME: &str = "run kfx again to go on waiting, or raise --timeout";

fn halt_unless_ready(need: &Dependency, state: State) -> Result<(), Halt> {
    let reason = match state {
        State::Ready => return Ok(()),
        State::Pending(why) => format!("timed out waiting for {}: {why}", awaited(need)),
        State::Failed(why) => format!("{} failed: {why}", need.on),
    };
    Err(Halt(Action::Skipped, reason))
}

/// The claims that the pods of `item` mount, from the moment that it is applied.
fn claims(item: &Item) -> impl Iterator<Item = (Option<&Text>, &str)> {
    let volumes = (item.body.find(&["spec", "template", "spec", "volumes"]))
        .or(item.body.find(&["spec", "volumes"]));
    let names = (volumes.map_or(&[][..], Node::items).iter())
        .filter_map(|volume| volume.find(&["persistentVolumeClaim", "claimName"])?.text());
    names.map(|name| (item.identity.namespace.as_ref(), name))
}
