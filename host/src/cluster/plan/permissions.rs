//! Finds every permission that a command needs and the user lacks, before anything is written.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use futures::future::try_join_all;

use super::hooks::Release;
use super::removal::{Deletion, Removals};
use super::{Plan, PlannedAction};
use crate::cluster::api::{Api, ApiError, Collection, Discovery, Resource};
use crate::cluster::installation::Installation;
use crate::cluster::live::metadata_cache::{LiveState, MetadataCache};
use crate::cluster::live::readiness::is_inert;
use crate::cluster::well_known::{claims_near, holds_data};
use crate::cluster::{ApplyOptions, Wait};
use crate::diagnostic::{Diagnostic, ErrorKind};
use crate::resource::{Identity, Scope, Text};

/// For each collection and verb, the objects that it is needed for. None means all of them.
#[derive(Default)]
pub struct RequiredPermissions(BTreeMap<(Collection, &'static str), BTreeSet<Text>>);

impl RequiredPermissions {
    /// What it takes to keep the inventory and the Lease.
    pub fn bookkeeping(installation: &Installation) -> Self {
        let mut needs = Self::default();
        needs.add(&installation.config_maps(), &["list", "create", "patch", "delete"], None);
        needs.add(&installation.leases(), &["get", "list", "create", "update"], None);
        needs
    }

    pub fn add(&mut self, collection: &Collection, verbs: &[&'static str], name: Option<&Text>) {
        for verb in verbs {
            self.0.entry((collection.clone(), verb)).or_default().extend(name.cloned());
        }
    }

    pub fn add_plan(&mut self, plan: &Plan, options: &ApplyOptions) {
        for (_, item, planned) in plan.own() {
            let (object, Some(collection)) = (&item.identity, item.collection()) else { continue };
            let verbs: &[_] = match (planned, plan.metadata_cache.live(object)) {
                (PlannedAction::Create, _) => &["create", "patch"],
                (_, LiveState::Unknown(_)) => &["get", "create", "patch"],
                (
                    PlannedAction::Verify | PlannedAction::Update | PlannedAction::OwnedByOther,
                    _,
                ) => &["get", "patch"],
                (PlannedAction::Unchanged | PlannedAction::OtherScope, _) => &[],
            };
            self.add(&collection, verbs, Some(&object.name));
            if options.wait == Wait::All && !is_inert(object) {
                self.add(&collection, &["list", "watch"], Some(&object.name));
            }
            if options.recreate
                && matches!(planned, PlannedAction::Update | PlannedAction::Verify)
                && !holds_data(object, None)
            {
                self.add(&collection, &["list", "delete", "create"], Some(&object.name));
                self.add_claims(object);
            }
        }
    }

    pub fn add_hooks(&mut self, releases: &[Release]) {
        for (_, hook) in releases.iter().flat_map(Release::due) {
            if let Some(collection) = hook.collection() {
                self.add(
                    &collection,
                    &["get", "list", "watch", "create", "patch", "delete"],
                    Some(&hook.identity.name),
                );
            }
        }
    }

    fn add_claims(&mut self, owner: &Identity) {
        if let Some(claims) = claims_near(owner) {
            self.add(&claims, &["list"], None);
        }
    }

    pub fn add_removals(
        &mut self,
        removals: &Removals,
        metadata_cache: &MetadataCache,
        discovery: &Discovery,
        options: &ApplyOptions,
    ) {
        for Deletion { object_ref, from, .. } in &removals.deletions {
            self.add(from, &["list", "delete"], Some(&object_ref.identity.name));
            if !options.delete_data {
                self.add_claims(&object_ref.identity);
            }
        }
        for object in removals.kept.iter().map(|outcome| &outcome.object_ref.identity) {
            if let (LiveState::Unknown(_), Some(resource)) =
                (metadata_cache.live(object), discovery.preferred(object))
            {
                self.add(&resource.holding(object), &["get", "delete"], Some(&object.name));
            }
        }
    }

    /// `more` finds what no access review can. It is not run for a user who may do everything.
    pub async fn check(&self, api: &Api, more: impl Future<Output = Vec<String>>) -> Result<()> {
        let unasked = |fault: ApiError| fault.during("ask which permissions you have");
        let everything = Resource::built_in("*", "*", Scope::Cluster).within(None);
        if api.allows("*", &everything, None).await.map_err(unasked)? {
            return Ok(());
        }

        let reviews =
            self.0.iter().map(|((collection, verb), names)| allows(api, verb, collection, names));
        let mut refused: BTreeMap<&Collection, Vec<&str>> = BTreeMap::new();
        for ((collection, verb), is_allowed) in
            self.0.keys().zip(try_join_all(reviews).await.map_err(unasked)?)
        {
            if !is_allowed {
                refused.entry(collection).or_default().push(verb);
            }
        }
        let mut missing: Vec<_> =
            refused.into_iter().map(|(collection, verbs)| describe(collection, &verbs)).collect();
        missing.extend(more.await);
        if missing.is_empty() {
            return Ok(());
        }
        Err(Diagnostic::new("you lack permissions that this needs, so nothing was written")
            .cause(missing.join("\n"))
            .hint("an administrator can run `--scope cluster` and apply what `kfx rbac` prints; then use `--scope namespaced`")
            .of_kind(ErrorKind::Forbidden)
            .into())
    }
}

async fn allows(
    api: &Api,
    verb: &str,
    collection: &Collection,
    names: &BTreeSet<Text>,
) -> Result<bool, ApiError> {
    if api.allows(verb, collection, None).await? {
        return Ok(true);
    }
    for name in names {
        if !api.allows(verb, collection, Some(name)).await? {
            return Ok(false);
        }
    }
    Ok(!names.is_empty())
}

fn describe(collection: &Collection, verbs: &[&str]) -> String {
    let what = format!("{} {}", verbs.join(", "), collection.resource.qualified());
    match &collection.namespace {
        Some(namespace) => format!("{what} in namespace {namespace}"),
        None => what,
    }
}
