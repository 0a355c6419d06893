//! Decides which hooks a command runs. For hooks, each application is a release.
//!
//! The inventory lists the releases that have hooks, and how far each has got with an operation. The
//! hooks of a release that is deleted come from the history.

use std::collections::BTreeSet;

use anyhow::Result;
use futures::future::join_all;
use sha2::{Digest, Sha256};

use super::{Plan, PlannedAction};
use crate::cluster::Cluster;
use crate::cluster::desired::{Desired, Item};
use crate::cluster::history::History;
use crate::cluster::installation::{OWNER, Selection};
use crate::cluster::inventory::{HookProgress, Inventory};
use crate::cluster::live::current::comparable;
use crate::cluster::live::fingerprint::Fingerprint;
use crate::cluster::live::helm;
use crate::cluster::report::{HookOutcome, HookState};
use crate::cluster::saved_plan::{SavedObject, SavedPlan};
use crate::cluster::snapshot::Snapshot;
use crate::cluster::well_known::{is_crd, is_namespace};
use crate::diagnostic::Diagnostic;
use crate::resource::hook::{self, Event, Operation};
use crate::resource::{Identity, Node, Text};
use crate::ui::Warnings;

/// The order in which Helm runs hooks of one weight and one name. Other kinds come after these.
const KINDS: &str = "PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy \
    PodDisruptionBudget ServiceAccount Secret ConfigMap StorageClass PersistentVolume \
    PersistentVolumeClaim CustomResourceDefinition ClusterRole ClusterRoleBinding Role RoleBinding \
    Service DaemonSet Pod ReplicationController ReplicaSet Deployment HorizontalPodAutoscaler \
    StatefulSet Job CronJob IngressClass Ingress APIService";

pub struct Release {
    /// Empty for the objects of no application.
    pub name: Text,
    /// All that it has in the command's scope, in the order in which they run.
    hooks: Vec<Item>,
    /// None if nothing is done to it.
    pub progress: Option<HookProgress>,
}

impl Release {
    fn new(name: &Text, mut hooks: Vec<Item>, operation: Option<Operation>) -> Self {
        hooks.sort_by_cached_key(|Item { body, identity, .. }| {
            let rank =
                KINDS.split(' ').position(|kind| kind == identity.kind).unwrap_or(usize::MAX);
            (hook::weight(body), identity.name.clone(), rank, identity.kind.clone())
        });
        let progress = operation.map(|operation| HookProgress {
            operation,
            finished: BTreeSet::new(),
            started: None,
            digest: None,
        });
        Self { name: name.clone(), hooks, progress }
    }

    pub fn operation(&self) -> Option<Operation> {
        Some(self.progress.as_ref()?.operation)
    }

    pub fn has(&self, application: Option<&Text>) -> bool {
        application.map_or("", Text::as_str) == self.name
    }

    /// Empty if an earlier run has got past `event`.
    pub fn hooks_of(&self, event: Event) -> impl Iterator<Item = &Item> {
        let is_due =
            self.progress.as_ref().is_some_and(|it| !it.finished.contains(&event.to_string()));
        self.hooks.iter().filter(move |hook| is_due && event.runs(&hook.body))
    }

    /// The hooks that have yet to succeed.
    pub fn due(&self) -> impl Iterator<Item = (Event, &Item)> {
        let events = self.operation().into_iter().flat_map(Operation::events);
        let all = events.flat_map(|event| self.hooks_of(event).map(move |hook| (event, hook)));
        all.filter(|(event, hook)| {
            self.progress.iter().all(|it| !it.finished.contains(&step(*event, hook)))
        })
    }

    pub fn planned(&self) -> impl Iterator<Item = HookOutcome> {
        self.due().map(|(event, hook)| HookOutcome {
            object_ref: hook.object_ref(),
            event,
            state: HookState::Planned,
        })
    }

    /// In each scope in which it has hooks. In the others it is forgotten.
    pub fn record(
        &self,
        progress: Option<HookProgress>,
        inventory: &mut Inventory,
        selection: &Selection,
    ) {
        for scope in selection.scopes() {
            let has_hooks = self.hooks.iter().any(|hook| hook.apply_scope == scope);
            match has_hooks {
                true => inventory.set_release(scope, &self.name, progress.clone()),
                false => inventory.forget_release(scope, &self.name),
            }
        }
    }

    pub fn record_as_finished(&self, inventory: &mut Inventory, selection: &Selection) {
        match self.operation() {
            Some(Operation::Delete) => {
                selection.scopes().for_each(|scope| inventory.forget_release(scope, &self.name))
            }
            _ => self.record(None, inventory, selection),
        }
    }

    fn skip_hooks(&mut self) {
        if let Some(HookProgress { operation, finished, .. }) = &mut self.progress {
            finished.extend(operation.events().map(|it| it.to_string()));
        }
    }
}

/// What [`HookProgress`] calls one run of a hook.
pub fn step(event: Event, hook: &Item) -> String {
    format!("{event} {}", hook.identity)
}

fn digest<'a>(items: impl Iterator<Item = &'a Item>) -> String {
    let digests =
        BTreeSet::from_iter(items.filter(|it| !it.identity.is("", "Secret")).map(|it| it.digest));
    hex::encode(&Sha256::digest(Vec::from_iter(digests).concat())[..8])
}

fn name_of(application: Option<&Text>) -> Text {
    application.cloned().unwrap_or_default()
}

/// The selected releases of the inventory.
fn recorded(inventory: &Inventory, selection: &Selection) -> BTreeSet<Text> {
    let names = selection.scopes().flat_map(|scope| inventory.releases(scope).keys());
    names.filter(|name| selection.has_application(Some(name))).cloned().collect()
}

fn unfinished<'a>(
    name: &Text,
    inventory: &'a Inventory,
    selection: &Selection,
) -> Option<&'a HookProgress> {
    selection.scopes().find_map(|scope| inventory.releases(scope).get(name)?.as_ref())
}

impl Plan {
    pub(in crate::cluster) async fn find_releases(&self) -> Result<Vec<Release>> {
        let (inventory, selection) = (&self.snapshot.store.inventory, &self.cluster.selection);
        let mut names = recorded(inventory, selection);
        names.extend(self.own_hooks().map(|hook| name_of(hook.application.as_ref())));
        let mut releases = Vec::new();
        for name in &names {
            let is_own = |application: Option<&Text>| name_of(application) == *name;
            let mut wanted = self.desired.items.iter().chain(&self.desired.hooks);
            let mut entries =
                inventory.entries().filter(|(.., entry)| is_own(entry.application.as_ref()));
            // Its objects may only have moved to an application of another name.
            let has_moved = entries
                .any(|(_, object, _)| !is_shared(object) && self.desired.is_in_config(object));
            let mut release =
                match wanted.any(|item| is_own(item.application.as_ref())) || has_moved {
                    true => self.staying_release(name).await,
                    false if self.options.prune => {
                        self.cluster.leaving_release(name, &self.snapshot).await?
                    }
                    false => continue,
                };
            if !self.options.hooks {
                release.skip_hooks();
            }
            releases.push(release);
        }
        Ok(releases)
    }

    async fn staying_release(&self, name: &Text) -> Release {
        let (inventory, selection) = (&self.snapshot.store.inventory, &self.cluster.selection);
        let is_own = |item: &&Item| name_of(item.application.as_ref()) == *name;
        let hooks = Vec::from_iter(self.own_hooks().filter(is_own));
        let objects = Vec::from_iter(self.own().map(|(_, item, _)| item).filter(is_own));
        let latest = self.cluster.latest_revision(&self.snapshot).await;
        let hooks_differ = self.differs_from(latest, name, |it| it.hook, &hooks);
        let digest = Some(digest(objects.iter().chain(&hooks).copied()));
        let release = |operation| {
            let mut release =
                Release::new(name, hooks.iter().copied().cloned().collect(), operation);
            release.progress.iter_mut().for_each(|progress| progress.digest.clone_from(&digest));
            release
        };
        let change =
            if self.rollback_to.is_some() { Operation::Rollback } else { Operation::Upgrade };

        let under_way = unfinished(name, inventory, selection);
        if let Some(progress) = under_way.filter(|it| it.operation != Operation::Delete) {
            let is_install = progress.operation == Operation::Install;
            let objects_differ = self.differs_from(latest, name, |it| !it.hook, &objects)
                || progress.digest.is_some() && progress.digest != digest;
            // Correcting an object is no reason to set a database up again.
            let goes_on = !hooks_differ && (!objects_differ || is_install && latest.is_some());
            return match goes_on {
                true => Release {
                    progress: Some(HookProgress { digest: digest.clone(), ..progress.clone() }),
                    ..release(None)
                },
                false => release(Some(if is_install { Operation::Install } else { change })),
            };
        }
        let is_listed = |item: &&Item| {
            !is_shared(&item.identity)
                && inventory.get(&item.identity).is_some_and(|it| !it.is_kept)
        };
        if under_way.is_none() && recorded(inventory, selection).contains(name)
            || objects.iter().any(is_listed)
        {
            let mut deleted =
                self.removals.deletions.iter().map(|it| it.object_ref.application.as_ref());
            let is_changed = hooks_differ
                || deleted.any(|application| name_of(application) == *name)
                || objects.iter().any(|item| self.changes_config_of(item));
            self.warn_of_missed_install_hooks(&hooks, latest);
            return release(is_changed.then_some(change));
        }
        if objects.iter().all(|item| self.helm_release_of(item).is_none()) {
            return release(Some(Operation::Install));
        }
        let mut adopted = release(Some(Operation::Upgrade));
        let own = self.own().filter(|(_, item, _)| is_own(item));
        if !join_all(own.map(|(_, item, planned)| self.does_more_than_adopt(item, planned)))
            .await
            .contains(&true)
        {
            adopted.skip_hooks();
        }
        adopted
    }

    /// Warns of each install hook that will never run, since its release is installed already.
    fn warn_of_missed_install_hooks(&self, hooks: &[&Item], latest: Option<&SavedPlan>) {
        let runs_at = |hook: &Item, operation: Operation| {
            operation.events().iter().any(|it| it.runs(&hook.body))
        };
        for hook in hooks
            .iter()
            .filter(|it| runs_at(it, Operation::Install) && !runs_at(it, Operation::Upgrade))
        {
            let is_new = |saved: &SavedPlan| {
                saved.objects.iter().all(|it| it.object_ref.identity != hook.identity)
            };
            let fault = match self.snapshot.store.inventory.get(&hook.identity) {
                Some(_) => "is an install hook, so kfx no longer updates or deletes it",
                None if latest.is_some_and(is_new) => {
                    "is an install hook, and does not run since its application is installed"
                }
                None => continue,
            };
            Diagnostic::new(format!("{} {fault}", hook.identity))
                .at(hook.origin)
                .hint("give a new chart a source of its own; to make the hook an ordinary object, remove its `helm.sh/hook` with a patch")
                .warn(&self.cluster.api.warnings);
        }
    }

    /// False if the latest revision knows nothing of the release.
    fn differs_from(
        &self,
        latest: Option<&SavedPlan>,
        name: &Text,
        is_compared: fn(&SavedObject) -> bool,
        items: &[&Item],
    ) -> bool {
        let saved = latest.iter().flat_map(|latest| &latest.objects);
        let saved = Vec::from_iter(saved.filter(|it| {
            name_of(it.object_ref.application.as_ref()) == *name
                && self.cluster.selection.has_scope(it.scope)
        }));
        let old = saved.iter().filter(|it| is_compared(it)).map(|it| it.digest.clone());
        !saved.is_empty()
            && BTreeSet::from_iter(old)
                != items.iter().map(|item| hex::encode(item.digest)).collect()
    }

    /// Repairing drift is no upgrade.
    fn changes_config_of(&self, item: &Item) -> bool {
        let entry = self.snapshot.store.inventory.get(&item.identity).filter(|it| !it.is_kept);
        let Some(entry) = entry else { return true };
        let live = self.metadata_cache.metadata(&item.identity);
        let live = live.filter(|live| self.cluster.installation.owns(live));
        let pair = entry.fingerprint.as_ref().zip(live);
        pair.is_some_and(|(last, live)| last.content != Fingerprint::of(item, live).content)
    }

    /// The namespace and the name of the release that this run takes `item` over from.
    pub(in crate::cluster) fn helm_release_of(&self, item: &Item) -> Option<(&str, &str)> {
        let live = self.metadata_cache.metadata(&item.identity)?;
        helm::release(live).filter(|_| !self.cluster.installation.owns(live))
    }

    async fn does_more_than_adopt(&self, item: &Item, planned: PlannedAction) -> bool {
        const MARKS: [(&str, &str); 4] = [
            ("annotations", OWNER),
            ("annotations", "meta.helm.sh/release-name"),
            ("annotations", "meta.helm.sh/release-namespace"),
            ("labels", "app.kubernetes.io/managed-by"),
        ];
        let unmarked = |mut body: Node| {
            for (field, key) in MARKS {
                body.find_mut(&["metadata", field])
                    .and_then(Node::as_map_mut)
                    .map(|map| map.remove(key));
            }
            comparable(&body)
        };
        planned.may_write()
            && !is_shared(&item.identity)
            && !self
                .writer()
                .dry_run_write(item, planned)
                .await
                .is_ok_and(|it| it.before.map(unmarked) == it.after.map(unmarked))
    }
}

/// Such an object outlives its release, and comes before all of its hooks.
pub fn is_shared(object: &Identity) -> bool {
    is_crd(object) || is_namespace(object)
}

impl Cluster {
    /// For `delete`.
    pub(in crate::cluster) async fn leaving_releases(
        &self,
        snapshot: &Snapshot,
        runs_hooks: impl Fn(&str) -> bool,
    ) -> Result<Vec<Release>> {
        let mut releases = Vec::new();
        for name in &recorded(&snapshot.store.inventory, &self.selection) {
            releases.push(match runs_hooks(name) {
                true => self.leaving_release(name, snapshot).await?,
                false => Release::new(name, Vec::new(), Some(Operation::Delete)),
            });
        }
        Ok(releases)
    }

    async fn leaving_release(&self, name: &Text, snapshot: &Snapshot) -> Result<Release> {
        let mut hooks = Vec::new();
        match self.last_revision_with(name, snapshot).await {
            Some(mut saved) => {
                let is_for_deletion =
                    |body: &Node| Operation::Delete.events().iter().any(|event| event.runs(body));
                // The Secrets are there to be masked in a hook's log.
                saved.retain(|it| match it.hook {
                    true => {
                        name_of(it.object_ref.application.as_ref()) == *name
                            && is_for_deletion(&it.body)
                    }
                    false => it.object_ref.identity.is("", "Secret"),
                });
                hooks = self.desired_of(&saved, snapshot)?.hooks;
                hooks.retain(|hook| self.selection.has_scope(hook.apply_scope));
            }
            None => Diagnostic::new(format!(
                "the history does not have the hooks of `{name}`, so no delete hook runs"
            ))
            .warn(&self.api.warnings),
        }
        let mut release = Release::new(name, hooks, Some(Operation::Delete));
        let under_way = unfinished(name, &snapshot.store.inventory, &self.selection);
        release.progress =
            under_way.filter(|it| it.operation == Operation::Delete).cloned().or(release.progress);
        Ok(release)
    }

    /// A run that was to remove the release may have failed, and added a revision without it.
    async fn last_revision_with(&self, name: &Text, snapshot: &Snapshot) -> Option<SavedPlan> {
        let has_it = |saved: &SavedPlan| {
            saved.objects.iter().any(|it| name_of(it.object_ref.application.as_ref()) == *name)
        };
        if let Some(latest) = self.latest_revision(snapshot).await.filter(|latest| has_it(latest)) {
            return Some(latest.clone());
        }
        let history = History::fetch(&self.api, &self.installation).await.ok()?;
        for revision in history.revisions.iter().rev().skip(1) {
            let saved = history.load(&self.api, &self.installation, revision.number).await.ok();
            if let Some(saved) = saved.filter(has_it) {
                return Some(saved);
            }
        }
        None
    }

    fn desired_of(&self, saved: &SavedPlan, snapshot: &Snapshot) -> Result<Desired> {
        let Self { api, installation, .. } = self;
        let desired = Desired::new(
            saved.manifests()?,
            &installation.namespace,
            installation,
            &snapshot.discovery,
            &Warnings::default(),
        )?;
        api.conceal_too(desired.redactor());
        Ok(desired)
    }
}
