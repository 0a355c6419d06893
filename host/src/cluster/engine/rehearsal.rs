//! What writing one object would change, by the server's dry run.
//!
//! A dry run stores nothing, so the server cannot judge an object whose Namespace, CRD or webhook
//! is yet to come. Such an object is taken to end as it would be sent.

use serde_json::json;

use super::write::Writer;
use crate::cluster::api::{Collection, Fault, Reason};
use crate::cluster::desired::{Item, controllers};
use crate::cluster::live::adoption::Adoption;
use crate::cluster::live::current::Current;
use crate::cluster::live::transition;
use crate::cluster::plan::Step;
use crate::cluster::report::Action;
use crate::resource::{Map, Node};

pub struct Change {
    pub action: Action,
    pub before: Option<Node>,
    pub after: Option<Node>,
}

impl Writer<'_> {
    pub async fn rehearse(self, item: &Item, step: Step) -> Result<Change, Fault> {
        let created = |action, after| Ok(Change { action, before: None, after: Some(after) });
        let Some(to) = item.collection() else {
            return created(Action::Created, item.body.clone());
        };
        if step != Step::Create
            && let Some(current) = self.read(item, &to).await?
        {
            let (action, after) = self.rehearse_update(item, &to, &current).await?;
            return Ok(Change { action, before: Some(current.body), after: Some(after) });
        }
        match self.apply(item, &to, &item.body, true).await {
            Ok(after) => created(Action::Created, after),
            Err(fault) if !cannot_judge(&fault) => Err(fault),
            Err(_) if step == Step::Create => created(Action::Created, item.body.clone()),
            // It exists, in a version of its CRD that the run would replace.
            Err(_) => created(Action::Configured, item.body.clone()),
        }
    }

    async fn rehearse_update(
        self,
        item: &Item,
        to: &Collection,
        current: &Current,
    ) -> Result<(Action, Node), Fault> {
        let Current { body: live, metadata } = current;
        let body = controllers::defer(item, live, metadata);
        let after = async {
            let applied = Current::new(self.apply(item, to, &body, true).await?)?;
            self.rehearse_adoption(item, to, applied, self.installation.owns(metadata)).await
        };
        // A run would first take the leftovers, which a dry run cannot.
        let has_leftovers = || transition::claim_leftovers(&body, live, metadata).is_some();
        match after.await {
            Ok(after) if current.matches(&after) => Ok((Action::Unchanged, after)),
            Ok(after) => Ok((Action::Configured, after)),
            Err(fault) if self.recreates(item, &fault, metadata) => {
                Ok((Action::Recreated, item.body.clone()))
            }
            Err(fault) if cannot_judge(&fault) || has_leftovers() => {
                Ok((Action::Configured, item.body.clone()))
            }
            Err(fault) => Err(transition::blame_stored_versions(fault, &body, live)),
        }
    }

    /// Adoption takes a write of its own, so `applied` still has the fields that it would remove.
    /// Some of those are defaults, which only the server can put back.
    async fn rehearse_adoption(
        self,
        item: &Item,
        to: &Collection,
        applied: Current,
        is_ours: bool,
    ) -> Result<Node, Fault> {
        let Some(adoption) = Adoption::of(&item.identity, &applied.metadata, is_ours) else {
            return Ok(applied.body);
        };
        let stripped = adoption.without_abandoned_fields(&applied.body);
        let fields = applied.body.as_map().into_iter().flat_map(Map::keys);
        let patch = Vec::from_iter(fields.map(|key| match stripped.get(key) {
            Some(value) => json!({"op": "add", "path": format!("/{key}"), "value": value}),
            None => json!({"op": "remove", "path": format!("/{key}")}),
        }));
        self.api.rehearse_patch(to, &item.identity.name, &patch).await
    }
}

fn cannot_judge(fault: &Fault) -> bool {
    matches!(fault.reason, Reason::NotFound | Reason::Premature)
        || fault.message.contains("does not support dry run")
}
