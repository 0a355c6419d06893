//! Deletes objects against the direction of their edges: each goes once nothing needs it.
//!
//! No edge leads from a custom resource to the operator that must lift its finalizer, so such
//! resources go before any workload or role. So do CRDs, which take users' resources along.

use backon::Retryable;
use futures::future::join_all;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use rustc_hash::FxHashMap;
use tokio::sync::SetOnce;
use tokio::time::Instant;

use super::orphan;
use super::progress::{Delay, Progress};
use crate::cluster::Wait;
use crate::cluster::api::{Api, ApiError, BACKOFF, Propagation, Reason};
use crate::cluster::plan::cascade::Decision;
use crate::cluster::plan::removal::Deletion;
use crate::cluster::report::{Action, Outcome, Problem};
use crate::cluster::well_known::{RBAC, is_crd};
use crate::resource::{break_cycles, is_custom_group, reachable};

pub async fn delete_all(
    api: &Api,
    deletions: &[Deletion],
    wait: Wait,
    deadline: Instant,
) -> Vec<Outcome> {
    let progress = Progress::new(
        "deleting",
        deletions.iter().map(|deletion| deletion.object_ref.clone()),
        api.ui(),
    );
    let (blockers, is_blocker) = blockers(deletions);
    // For each object, once known: the object, if any, that keeps it from being gone.
    let stuck: Vec<SetOnce<Option<usize>>> = deletions.iter().map(|_| SetOnce::new()).collect();

    join_all(deletions.iter().enumerate().map(async |(place, deletion)| {
        let mut culprit = None;
        for &blocker in &blockers[place] {
            culprit = culprit.or(*stuck[blocker].wait().await);
        }
        let must_vanish = wait == Wait::All || wait == Wait::Dependencies && is_blocker[place];
        let (action, problem) = match culprit {
            Some(culprit) => {
                let reason = format!("{} is not gone", deletions[culprit].object_ref.identity);
                (Action::Skipped, Some(Problem::new(reason)))
            }
            None => match Box::pin(delete(api, &progress, deletion, must_vanish, deadline)).await {
                Ok(()) => (Action::Deleted, None),
                Err(problem) => (Action::Failed, Some(problem)),
            },
        };
        let _ = stuck[place].set(culprit.or(problem.as_ref().map(|_| place)));
        if action != Action::Skipped {
            progress.acted(&deletion.object_ref, action);
        }
        progress.finished(&deletion.object_ref);
        Outcome::new(deletion.object_ref.clone(), action, problem)
    }))
    .await
}

/// For each object, those that must go before it; and whether it must go before any.
fn blockers(deletions: &[Deletion]) -> (Vec<Vec<usize>>, Vec<bool>) {
    let places: FxHashMap<_, usize> =
        deletions.iter().map(|d| &d.object_ref.identity).zip(0..).collect();
    let mut blockers = vec![Vec::new(); deletions.len()];
    for (place, deletion) in deletions.iter().enumerate() {
        for &needed in deletion.needs.iter().filter_map(|need| places.get(need)) {
            blockers[needed].push(place);
        }
    }
    let awaits_operator = |place: &usize| {
        let Deletion { object_ref, live, .. } = &deletions[*place];
        let is_finalized = is_custom_group(&object_ref.identity.group) && live.finalizers.is_some();
        is_finalized || is_crd(&object_ref.identity)
    };
    let finalized: Vec<usize> = (0..deletions.len()).filter(awaits_operator).collect();
    let leaves = Vec::from_iter(finalized.iter().copied().filter(|&p| blockers[p].is_empty()));
    let goes_earlier = reachable(&finalized, &blockers);
    for (place, deletion) in deletions.iter().enumerate() {
        if ["apps", RBAC].contains(&deletion.object_ref.identity.group.as_str()) {
            blockers[place].extend(if goes_earlier[place] { &leaves } else { &finalized });
        }
    }
    // Entries from different runs may disagree about the order.
    break_cycles(&mut blockers);
    let mut is_blocker = vec![false; deletions.len()];
    for &blocker in blockers.iter().flatten() {
        is_blocker[blocker] = true;
    }
    (blockers, is_blocker)
}

async fn delete(
    api: &Api,
    progress: &Progress,
    deletion: &Deletion,
    must_vanish: bool,
    deadline: Instant,
) -> Result<(), Problem> {
    let Deletion { object_ref, from, live, .. } = deletion;
    let work = async |delay: &Delay| {
        let retried = (|| send(api, deletion)).retry(BACKOFF).when(ApiError::may_heal);
        retried.notify(|fault, _| delay.because(&fault.message)).await?;
        if !must_vanish {
            return Ok(());
        }
        let still_exists = |live: &ObjectMeta| match &live.finalizers {
            Some(names) => delay.because(format!("it has the finalizers {}", names.join(", "))),
            None => delay.because("it is still terminating"),
        };
        api.until_gone(from, &object_ref.identity.name, live.uid.as_deref(), still_exists).await
    };
    let activity = format!("waiting for {} to go", object_ref.identity);
    match progress.during(object_ref, &activity, deadline, work).await {
        Ok(outcome) => Ok(outcome?),
        Err(why) => Err(Problem::new(format!("timed out waiting for it to go: {why}"))
            .hint("raise --timeout; if a finalizer's operator is gone, `kfx run` brings it back")),
    }
}

/// Asks for the deletion, and does not wait.
pub async fn send(api: &Api, deletion: &Deletion) -> Result<(), ApiError> {
    let Deletion { object_ref, from, live, decision, .. } = deletion;
    match decision {
        Decision::Delete => {
            api.delete(
                from,
                &object_ref.identity.name,
                live.uid.as_deref(),
                Propagation::Background,
            )
            .await
        }
        Decision::Orphan(kept) => orphan::delete(api, deletion, kept).await,
        Decision::Keep(reason) => Err(ApiError::new(Reason::Invalid, reason.to_string())),
    }
}

/// Returns when the object is gone.
pub async fn delete_now(api: &Api, deletion: &Deletion) -> Result<(), ApiError> {
    let Deletion { object_ref, from, live, .. } = deletion;
    send(api, deletion).await?;
    api.until_gone(from, &object_ref.identity.name, live.uid.as_deref(), |_| {}).await
}
