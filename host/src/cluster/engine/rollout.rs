//! Applies the list along its graph: each object is sent as soon as what it needs is in place.

use futures::future::join_all;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use super::gate::{Gate, Halt, timed_out};
use super::progress::{Delay, Progress};
use super::wait::Waiter;
use super::write::{Writer, Written, explain};
use crate::cluster::Wait;
use crate::cluster::api::{Backoff, Collection, Discovery, Fault, Reason};
use crate::cluster::desired::Item;
use crate::cluster::plan::{Plan, Step};
use crate::cluster::report::{Action, Outcome, Trouble};

/// Objects that are between their read and their write, and so are held twice.
const IN_FLIGHT: usize = 64;
/// A new kind or namespace takes a moment to reach every server. After that, a 404 is final.
const NOT_FOUND_RETRIES: u32 = 8;

pub struct Rolled<'a> {
    pub item: &'a Item,
    pub outcome: Outcome,
    pub written: Option<Written>,
}

struct Rollout<'a> {
    plan: &'a Plan,
    writer: Writer<'a>,
    progress: &'a Progress,
    waiter: &'a Waiter<'a>,
    gate: Gate<'a>,
    deadline: Instant,
    in_flight: Semaphore,
}

pub async fn roll_out<'a>(
    plan: &'a Plan,
    writer: Writer<'_>,
    discovery: &Discovery,
    wait: Wait,
    deadline: Instant,
) -> Vec<Rolled<'a>> {
    let progress = &Progress::new("applying", plan.own().map(|(_, item, _)| item.subject()));
    let waiter = &Waiter::new(writer.api, progress, discovery);
    let gate = Gate::new(plan, discovery, waiter, wait, deadline);
    let in_flight = Semaphore::new(IN_FLIGHT);
    let rollout = Rollout { plan, writer, progress, waiter, gate, deadline, in_flight };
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
    /// There is one of these futures for each object, so its large parts are boxed when reached.
    async fn settle(
        &self,
        place: usize,
        item: &Item,
        step: Step,
    ) -> (Action, Option<Trouble>, Option<Written>) {
        if let Err(halt) = self.gate.admit(item, step).await {
            self.gate.announce(place, Err(halt.clone()));
            let Halt(action, reason) = halt;
            return (action, Some(Trouble::new(reason)), None);
        }
        let written = match step.may_write() {
            true => Box::pin(self.write(item, step)).await.map(Some),
            false => Ok(None),
        };
        match written {
            Err(trouble) => {
                self.progress.acted(&item.subject(), Action::Failed);
                let halt = Halt(Action::Skipped, format!("{} failed", item.identity));
                self.gate.announce(place, Err(halt));
                (Action::Failed, Some(trouble), None)
            }
            Ok(written) => {
                let action = written.as_ref().map_or(Action::Unchanged, |written| written.action);
                self.progress.acted(&item.subject(), action);
                self.gate.announce(place, Ok(()));
                (action, Box::pin(self.gate.become_ready(item, step)).await.err(), written)
            }
        }
    }

    async fn write(&self, item: &Item, step: Step) -> Result<Written, Trouble> {
        let (subject, activity) = (item.subject(), format!("retrying {}", item.identity));
        let attempts = async |delay: &Delay| self.write_until_final(item, step, delay).await;
        let written = self.progress.during(&subject, &activity, self.deadline, attempts).await;
        let written = written.map_err(|why| timed_out(&why))?;
        written.map_err(|fault| explain(item, self.plan.survey.metadata(&item.identity), fault))
    }

    async fn write_until_final(
        &self,
        item: &Item,
        step: Step,
        delay: &Delay,
    ) -> Result<Written, Fault> {
        let (to, mut backoff) = (self.destination(item, delay).await, Backoff::default());
        loop {
            let turn = self.in_flight.acquire().await;
            match self.writer.write(item, step, &to).await {
                Err(fault) if is_worth_retrying(&fault, &backoff) => delay.because(fault.message),
                written => return written,
            }
            drop(turn);
            backoff.pause().await;
        }
    }

    async fn destination(&self, item: &Item, delay: &Delay) -> Collection {
        if let Some(known) = item.collection() {
            return known;
        }
        let Item { group, version, identity, .. } = item;
        delay.because(format!("the API group {group} does not serve its kind"));
        let served = self.waiter.discover(|d| d.at_version(group, version, &identity.kind));
        served.await.holding(identity)
    }
}

fn is_worth_retrying(fault: &Fault, backoff: &Backoff) -> bool {
    fault.may_heal() && (fault.reason != Reason::NotFound || backoff.pauses() < NOT_FOUND_RETRIES)
}
