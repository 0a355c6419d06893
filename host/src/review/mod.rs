//! Makes a change to an installation readable: a summary, and a diff of each object.
//!
//! A [`Review`] compares a config with the cluster or with another config. It holds the values of
//! Secrets, so all that is shown of an object passes through `diff`, which masks them.

mod base;
mod diff;
mod embedded;
mod images;
mod markdown;
mod overridden;
mod page;
mod rights;
mod schemas;
mod summary;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Serialize;

pub use self::base::compare;
use self::diff::FieldChange;
pub use self::diff::Folding;
pub use self::overridden::Overridden;
use crate::cluster::{
    Action, Desired, Forms, HookOutcome, Item, ObjectRef, Report, holds_data, is_keep_mark,
};
use crate::resource::{Fields, Identity, Node, Redactor, Text};

pub struct Review<'a> {
    /// What is compared with what.
    title: String,
    old_side: OldSide,
    /// The new side.
    desired: &'a Desired,
    changes: Vec<Change>,
    unchanged: usize,
    pub highlights: Highlights,
    pub overridden: Vec<Overridden>,
    /// Those that a run would run.
    hooks: Vec<HookOutcome>,
    redactor: Redactor,
}

#[derive(Clone, Copy)]
enum OldSide {
    Live,
    Base,
}

struct Change {
    object_ref: ObjectRef,
    action: Action,
    /// The name of the generated ConfigMap or Secret that this one replaces.
    renamed_from: Option<Text>,
    /// Why it is kept or refused.
    message: Option<String>,
    forms: Forms,
}

/// What a reviewer should not miss.
#[derive(Serialize)]
pub struct Highlights {
    images: Vec<images::ImageChange>,
    restarts: Vec<Identity>,
    rights: Vec<rights::Gain>,
}

/// The JSON form of a change.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ChangedObject<'a> {
    #[serde(flatten)]
    object_ref: &'a ObjectRef,
    action: Action,
    #[serde(skip_serializing_if = "Option::is_none")]
    renamed_from: Option<&'a str>,
    holds_data: bool,
    fields: Vec<FieldChange>,
}

impl<'a> Review<'a> {
    /// `report` is the dry run of `desired`.
    pub fn of_dry_run(report: &Report, desired: &'a Desired) -> Self {
        let changes = report.objects.iter().map(|outcome| Change {
            object_ref: outcome.object_ref.clone(),
            action: outcome.action,
            renamed_from: None,
            message: outcome.message().map(String::from),
            forms: outcome.forms.clone(),
        });
        let title = report.installation.name.to_string();
        Self {
            hooks: report.hooks.clone(),
            ..Self::new(title, OldSide::Live, desired, changes.collect())
        }
    }

    fn new(
        title: String,
        old_side: OldSide,
        desired: &'a Desired,
        mut changes: Vec<Change>,
    ) -> Self {
        let unchanged = changes.extract_if(.., |change| change.action == Action::Unchanged).count();
        let redactor = desired.redactor_with(changes.iter().map(|change| &change.forms));
        pair_renamed(&mut changes);
        let highlights = Highlights {
            images: images::changes(&changes, &redactor),
            restarts: changes
                .iter()
                .filter(|it| it.restarts_pods())
                .map(|it| it.identity().clone())
                .collect(),
            rights: rights::gains(&changes, desired),
        };
        Self {
            title,
            old_side,
            desired,
            changes,
            unchanged,
            highlights,
            overridden: Vec::new(),
            hooks: Vec::new(),
            redactor,
        }
    }

    /// Whether applying the new side would write or delete anything.
    pub fn differs(&self) -> bool {
        self.changes.iter().any(|change| change.action != Action::Kept) || !self.hooks.is_empty()
    }

    pub fn objects(&self) -> Vec<ChangedObject<'_>> {
        let objects = self.changes.iter().map(|change| ChangedObject {
            object_ref: &change.object_ref,
            action: change.action,
            renamed_from: change.renamed_from.as_deref(),
            holds_data: change.holds_data(),
            fields: self.fields(change),
        });
        objects.collect()
    }

    pub fn counts(&self) -> BTreeMap<Action, usize> {
        let mut counts = count_actions(&self.changes);
        counts.extend(Some((Action::Unchanged, self.unchanged)).filter(|_| self.unchanged > 0));
        counts
    }
}

impl Change {
    fn of(item: &Item, action: Action, forms: Forms) -> Self {
        Self { object_ref: item.object_ref(), action, renamed_from: None, message: None, forms }
    }

    fn identity(&self) -> &Identity {
        &self.object_ref.identity
    }

    fn holds_data(&self) -> bool {
        let body = self.forms.before.as_ref().or(self.forms.after.as_ref());
        let mut annotations =
            body.into_iter().flat_map(|it| it.field("metadata").field("annotations").entries());
        holds_data(self.identity(), None)
            || annotations.any(|(key, value)| is_keep_mark(key, value.str()))
    }

    fn restarts_pods(&self) -> bool {
        let Forms { before: Some(before), after: Some(after) } = &self.forms else { return false };
        let (Identity { group, kind, .. }, spec) = (self.identity(), after.field("spec"));
        let rolls =
            group == "apps" && ["DaemonSet", "Deployment", "StatefulSet"].contains(&kind.as_str());
        let is_held = spec.field("updateStrategy").field("type").str() == "OnDelete"
            || spec.field("paused").boolean() == Some(true);
        let has_pods = |body: &Node| body.field("spec").field("replicas").integer() != Some(0);
        let is_replaced = match self.action {
            Action::Recreated => {
                spec.get("template").is_some() && (rolls || kind == "Job") || kind == "Pod"
            }
            _ => rolls && !is_held && before.field("spec").get("template") != spec.get("template"),
        };
        is_replaced && has_pods(before) && has_pods(after)
    }
}

/// A generated object's name changes with its data. Its old and its new self become one change.
fn pair_renamed(changes: &mut Vec<Change>) {
    let generator = |change: &Change, action| {
        let object = change.identity();
        let is_generated = object.is("", "ConfigMap") || object.is("", "Secret");
        object.without_hash().filter(|_| is_generated && change.action == action)
    };
    let mut deleted = FxHashMap::default();
    for (place, change) in changes.iter().enumerate() {
        deleted.extend(generator(change, Action::Deleted).map(|name| (name, place)));
    }
    for place in 0..changes.len() {
        let Some(old) =
            generator(&changes[place], Action::Created).and_then(|it| deleted.remove(&it))
        else {
            continue;
        };
        changes[place].renamed_from = Some(changes[old].identity().name.clone());
        changes[place].forms.before = changes[old].forms.before.take();
        (changes[place].action, changes[old].action) = (Action::Configured, Action::Unchanged);
    }
    changes.retain(|change| change.action != Action::Unchanged);
}

fn count_actions<'a>(changes: impl IntoIterator<Item = &'a Change>) -> BTreeMap<Action, usize> {
    let mut counts = BTreeMap::new();
    changes.into_iter().for_each(|change| *counts.entry(change.action).or_default() += 1);
    counts
}

/// The object's application. A plain kustomization has none, so its namespaces stand in.
fn group_of(object: &ObjectRef) -> String {
    match (&object.application, &object.identity.namespace) {
        (Some(application), _) => application.to_string(),
        (None, Some(namespace)) => format!("(namespace {namespace})"),
        (None, None) => "(cluster-scoped)".to_owned(),
    }
}
