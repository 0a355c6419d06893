//! Deletes objects between the pre-delete and the post-delete hooks of the releases that go with them.

use std::future::ready;

use futures::future::join_all;
use rustc_hash::FxHashMap;

use super::deleter::delete_all;
use super::gate::Blocked;
use super::hooks::HookRunner;
use crate::cluster::inventory::HookProgress;
use crate::cluster::plan::hooks::{Release, is_shared};
use crate::cluster::plan::removal::Deletion;
use crate::cluster::report::{Action, Outcome, Problem};
use crate::resource::hook::{Event, Operation};
use crate::resource::reachable;

/// A release on its way out, or why it has stopped.
struct Leaving<'a> {
    release: &'a Release,
    progress: HookProgress,
    stop: Option<String>,
}

/// Also gives the releases that are gone, hooks and all.
pub async fn uninstall<'a>(
    runner: &HookRunner<'_>,
    releases: &'a [Release],
    deletions: &[Deletion],
) -> (Vec<Outcome>, Vec<&'a Release>) {
    let leaving = releases.iter().filter_map(|release| {
        let progress = release.progress.clone().filter(|it| it.operation == Operation::Delete)?;
        Some(Leaving { release, progress, stop: None })
    });
    let mut leaving = Vec::from_iter(leaving);
    join_all(leaving.iter_mut().map(|it| it.run(runner, Event::Pre(Operation::Delete)))).await;

    // A post-delete hook still needs its Namespace and its CRD.
    let has_post_hooks = leaving
        .iter()
        .any(|it| it.release.hooks_of(Event::Post(Operation::Delete)).next().is_some());
    let (last, first): (Vec<_>, Vec<_>) = deletions
        .iter()
        .cloned()
        .partition(|it| has_post_hooks && is_shared(&it.object_ref.identity));
    let mut outcomes = delete_unless_stopped(runner, &leaving, first).await;
    for it in &mut leaving {
        let left = outcomes.iter().find(|outcome| {
            outcome.is_failure() && it.release.has(outcome.object_ref.application.as_ref())
        });
        it.stop =
            it.stop.take().or(left.map(|left| format!("{} is not gone", left.object_ref.identity)));
    }
    let going_on = leaving.iter_mut().filter(|it| it.stop.is_none());
    join_all(going_on.map(|it| it.run(runner, Event::Post(Operation::Delete)))).await;

    let stop = leaving.iter().find_map(|it| it.stop.clone());
    let left = outcomes
        .iter()
        .find(|it| it.is_failure())
        .map(|it| format!("{} is not gone", it.object_ref.identity));
    match stop.or(left) {
        Some(reason) => outcomes.extend(last.iter().map(|deletion| skipped(deletion, &reason))),
        None => outcomes.extend(delete_unless_stopped(runner, &[], last).await),
    }
    (outcomes, leaving.into_iter().filter(|it| it.stop.is_none()).map(|it| it.release).collect())
}

impl Leaving<'_> {
    async fn run(&mut self, runner: &HookRunner<'_>, event: Event) {
        let hooks = Vec::from_iter(self.release.hooks_of(event).cloned());
        let ran =
            runner.run((self.release, &mut self.progress), event, &hooks, |_| ready(Ok(()))).await;
        self.stop = ran.err().map(|Blocked(_, reason)| reason);
    }
}

/// The objects of a release that has stopped stay, and so does all that they need.
async fn delete_unless_stopped(
    runner: &HookRunner<'_>,
    leaving: &[Leaving<'_>],
    mut deletions: Vec<Deletion>,
) -> Vec<Outcome> {
    let mut outcomes = Vec::new();
    for (release, reason) in leaving.iter().filter_map(|it| Some((it.release, it.stop.as_ref()?))) {
        let places =
            FxHashMap::from_iter(deletions.iter().map(|it| &it.object_ref.identity).zip(0..));
        let needs = |deletion: &Deletion| {
            deletion.needs.iter().filter_map(|it| places.get(it).copied()).collect()
        };
        let own = (0..deletions.len())
            .filter(|&place| release.has(deletions[place].object_ref.application.as_ref()));
        let mut stays =
            reachable(&Vec::from_iter(own), &Vec::from_iter(deletions.iter().map(needs)))
                .into_iter();
        outcomes.extend(
            deletions.extract_if(.., |_| stays.next() == Some(true)).map(|it| skipped(&it, reason)),
        );
    }
    outcomes.extend(
        delete_all(&runner.cluster.api, &deletions, runner.options.wait, runner.deadline).await,
    );
    outcomes
}

fn skipped(deletion: &Deletion, reason: &str) -> Outcome {
    Outcome::new(deletion.object_ref.clone(), Action::Skipped, Some(Problem::new(reason)))
}
