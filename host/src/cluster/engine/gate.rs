//! Holds an object back until what it needs is in place, and a run until its objects are ready.
//!
//! Every wait ends by the deadline, with a reason. That reason is handed down the graph, so
//! whatever is held back names the first cause.

use std::time::Duration;

use futures::future::try_join_all;
use rustc_hash::FxHashSet;
use tokio::sync::SetOnce;
use tokio::time::Instant;

use super::wait::{Waiter, awaited};
use crate::cluster::Wait;
use crate::cluster::api::Discovery;
use crate::cluster::desired::Item;
use crate::cluster::live::metadata_cache::LiveState;
use crate::cluster::live::readiness::{Readiness, is_inert};
use crate::cluster::plan::{Plan, PlannedAction};
use crate::cluster::report::{Action, Problem};
use crate::cluster::well_known::{is_claim, is_crd, is_namespace};
use crate::resource::{Dependency, Node, Text, Until};

/// How long `--wait none` gives a controller to make a Namespace.
const NAMESPACE_GRACE: Duration = Duration::from_secs(3);

/// Why an object is not sent.
#[derive(Clone)]
pub struct Blocked(pub Action, pub String);

pub struct DependencyGate<'a> {
    plan: &'a Plan,
    discovery: &'a Discovery,
    waiter: &'a Waiter<'a>,
    wait: Wait,
    deadline: Instant,
    /// For each item: whether it is in the cluster as wanted, once that is known.
    applied: Vec<SetOnce<Result<(), Blocked>>>,
    mounted_claims: FxHashSet<(Option<&'a Text>, &'a str)>,
}

impl<'a> DependencyGate<'a> {
    pub fn new(
        plan: &'a Plan,
        discovery: &'a Discovery,
        waiter: &'a Waiter<'a>,
        wait: Wait,
        deadline: Instant,
    ) -> Self {
        let applied = plan.actions.iter().map(|_| SetOnce::new()).collect();
        let mounted_claims = plan.desired.items.iter().flat_map(claims).collect();
        Self { plan, discovery, waiter, wait, deadline, applied, mounted_claims }
    }

    /// Returns when `item` may be sent.
    pub async fn admit(&self, item: &Item, planned: PlannedAction) -> Result<(), Blocked> {
        if planned.may_write() {
            self.find_other_scopes_part(item)?;
        }
        try_join_all(item.needs.iter().map(|need| self.satisfy(item, planned, need)))
            .await
            .map(drop)
    }

    /// For a hook. Returns when the objects at `places` are applied, and as ready as `--wait` asks.
    pub async fn await_objects(&self, places: &[usize]) -> Result<(), Blocked> {
        let each = places.iter().map(|&place| async move {
            let (item, planned) = (&self.plan.desired.items[place], self.plan.actions[place]);
            self.applied[place].wait().await.clone()?;
            let unready =
                |_| Blocked(Action::Skipped, format!("{} did not become ready", item.identity));
            self.become_ready(item, planned).await.map_err(unready)
        });
        try_join_all(each).await.map(drop)
    }

    /// Tells those that need the item at `place` what became of it.
    pub fn announce(&self, place: usize, applied: Result<(), Blocked>) {
        let _ = self.applied[place].set(applied);
    }

    /// An object that is not written has nothing to wait for, except on behalf of those that need
    /// it: it passes on the changes beneath it.
    async fn satisfy(
        &self,
        item: &Item,
        planned: PlannedAction,
        need: &Dependency,
    ) -> Result<(), Blocked> {
        let Some(place) = self.plan.desired.position(&need.on) else {
            // Whether and when a hook runs is for the order of hooks to say.
            return match planned.may_write() && self.plan.desired.hook(&need.on).is_none() {
                true => Box::pin(self.await_outsider(item, need)).await,
                false => Ok(()),
            };
        };
        let (target, target_step) = (&self.plan.desired.items[place], self.plan.actions[place]);
        match target_step {
            PlannedAction::OtherScope => {}
            _ => self.applied[place].wait().await.clone()?,
        }
        let until = self.until(need);
        let is_moot = !planned.may_write() && !target_step.may_write();
        if is_moot
            || until == Until::Exists
            || until == Until::Ready && self.is_known_ready(target, target_step)
        {
            return Ok(());
        }
        let need = Dependency { on: need.on.clone(), until };
        let object_ref =
            if target_step == PlannedAction::OtherScope { item } else { target }.object_ref();
        let state =
            Box::pin(self.waiter.wait(&object_ref, &need, target.resource.as_ref(), self.deadline))
                .await;
        halt_unless_ready(&need, state)
    }

    /// What `need` comes to under `--wait`. A CRD is of no use before it is established.
    fn until(&self, need: &Dependency) -> Until {
        let until = if self.wait == Wait::None { &Until::Exists } else { &need.until };
        match until {
            Until::Exists if is_crd(&need.on) => Until::Ready,
            until => until.clone(),
        }
    }

    /// Checked before any wait, which might be for something that only the other scope brings about.
    fn find_other_scopes_part(&self, item: &Item) -> Result<(), Blocked> {
        let Plan { desired, actions, metadata_cache, .. } = self.plan;
        let places = item.needs.iter().filter_map(|need| desired.position(&need.on));
        let mut others = places
            .filter(|&place| actions[place] == PlannedAction::OtherScope)
            .map(|place| &desired.items[place]);
        match others.find(|other| matches!(metadata_cache.live(&other.identity), LiveState::Absent))
        {
            Some(Item { identity, apply_scope, .. }) => Err(Blocked(
                Action::Waiting,
                format!("{identity} is for --scope {apply_scope} to apply"),
            )),
            None => Ok(()),
        }
    }

    async fn await_outsider(&self, item: &Item, need: &Dependency) -> Result<(), Blocked> {
        let object_ref = item.object_ref();
        let wait = |deadline| {
            self.waiter.wait(&object_ref, need, self.discovery.preferred(&need.on), deadline)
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
            Readiness::Pending(_) => {
                Err(Blocked(Action::Waiting, format!("{} does not exist yet", need.on)))
            }
            state => halt_unless_ready(need, state),
        }
    }

    pub async fn become_ready(&self, item: &Item, planned: PlannedAction) -> Result<(), Problem> {
        let object = &item.identity;
        // A claim may bind only when a pod mounts it.
        let is_idle_claim = is_claim(object)
            && !self.mounted_claims.contains(&(object.namespace.as_ref(), &object.name));
        if self.wait != Wait::All || is_idle_claim || self.is_known_ready(item, planned) {
            return Ok(());
        }
        let need = Dependency { on: object.clone(), until: Until::Ready };
        match self
            .waiter
            .wait(&item.object_ref(), &need, item.resource.as_ref(), self.deadline)
            .await
        {
            Readiness::Ready => Ok(()),
            Readiness::Pending(why) => Err(timed_out(&why)),
            Readiness::Failed(why) => Err(Problem::new(why)),
        }
    }

    /// Without asking. A CRD can be megabytes, and discovery lists its kind only once it is ready.
    fn is_known_ready(&self, item: &Item, planned: PlannedAction) -> bool {
        is_inert(&item.identity)
            || is_crd(&item.identity)
                && !planned.may_write()
                && self.discovery.serves_crd(&item.identity.name)
    }
}

pub fn timed_out(why: &str) -> Problem {
    Problem::new(format!("timed out: {why}"))
        .hint("run kfx again to go on waiting, or raise --timeout")
}

fn halt_unless_ready(need: &Dependency, state: Readiness) -> Result<(), Blocked> {
    let reason = match state {
        Readiness::Ready => return Ok(()),
        Readiness::Pending(why) => format!("timed out waiting for {}: {why}", awaited(need)),
        Readiness::Failed(why) => format!("{} failed: {why}", need.on),
    };
    Err(Blocked(Action::Skipped, reason))
}

/// The claims that the pods of `item` mount, from the moment that it is applied.
fn claims(item: &Item) -> impl Iterator<Item = (Option<&Text>, &str)> {
    let volumes = (item.body.find(&["spec", "template", "spec", "volumes"]))
        .or(item.body.find(&["spec", "volumes"]));
    let names = (volumes.map_or(&[][..], Node::items).iter())
        .filter_map(|volume| volume.find(&["persistentVolumeClaim", "claimName"])?.text());
    names.map(|name| (item.identity.namespace.as_ref(), name))
}
