//! What writing one object would change, by the server's dry run.
//!
//! A dry run stores nothing, so the server cannot judge an object whose Namespace, CRD or webhook
//! is yet to come or to change. Such an object is taken to end as it would be sent.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::json;

use super::write::Writer;
use crate::cluster::api::{Collection, Fault, Reason};
use crate::cluster::desired::{Item, controllers};
use crate::cluster::live::adoption::Adoption;
use crate::cluster::live::current::{Current, comparable};
use crate::cluster::live::transition;
use crate::cluster::plan::{Plan, Step};
use crate::cluster::report::Action;
use crate::cluster::well_known::definition_of;
use crate::resource::Node;

pub struct Change {
    pub action: Action,
    pub before: Option<Node>,
    pub after: Option<Node>,
}

impl Writer<'_> {
    pub async fn rehearse(self, plan: &Plan, item: &Item, step: Step) -> Result<Change, Fault> {
        let created = |action, after| Ok(Change { action, before: None, after: Some(after) });
        let Some(to) = item.collection() else {
            return created(Action::Created, item.body.clone());
        };
        if step != Step::Create
            && let Some(current) = self.read(item, &to).await?
        {
            let (action, after) = self.rehearse_update(plan, item, &to, &current).await?;
            return Ok(Change { action, before: Some(current.body), after: Some(after) });
        }
        match self.apply(item, &to, &item.body, true).await {
            Ok(after) => created(Action::Created, after),
            Err(fault) if !cannot_judge(&fault, plan, item) => Err(fault),
            Err(_) if step == Step::Create => created(Action::Created, item.body.clone()),
            // It exists, in a version of its CRD that the run would replace.
            Err(_) => created(Action::Configured, item.body.clone()),
        }
    }

    async fn rehearse_update(
        self,
        plan: &Plan,
        item: &Item,
        to: &Collection,
        current: &Current,
    ) -> Result<(Action, Node), Fault> {
        let Current { body: live, metadata } = current;
        let body = controllers::defer(item, live, metadata);
        let applied = self.apply(item, to, &body, true).await;
        // A run would first take over fields that are in the way, which a dry run cannot.
        let is_hindered = applied.as_ref().is_err_and(|fault| {
            transition::claim_leftovers(&body, live, metadata).is_some()
                || fault.reason == Reason::Invalid
                    && Adoption::of(item, metadata, metadata).is_some()
        });
        let after =
            async { self.rehearse_adoption(item, to, Current::new(applied?)?, metadata).await };
        match after.await {
            Ok(after) if current.matches(&after) => Ok((Action::Unchanged, after)),
            Ok(after) => Ok((Action::Configured, after)),
            Err(fault) if self.recreates(item, &fault, metadata) => {
                Ok((Action::Recreated, item.body.clone()))
            }
            Err(fault) if cannot_judge(&fault, plan, item) || is_hindered => {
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
        before: &ObjectMeta,
    ) -> Result<Node, Fault> {
        let Some(adoption) = Adoption::of(item, &applied.metadata, before) else {
            return Ok(applied.body);
        };
        let stripped = adoption.without_abandoned_fields(&applied.body);
        let [applied, stripped] = [&applied.body, &stripped].map(comparable);
        // Field by field within the metadata, whose `resourceVersion` may be old by now.
        let paths = (keys(&applied).filter(|&key| key != "metadata").map(|key| vec![key])).chain(
            applied.get("metadata").into_iter().flat_map(keys).map(|key| vec!["metadata", key]),
        );
        let patch = Vec::from_iter(paths.map(|path| {
            let pointer = format!("/{}", path.join("/"));
            match stripped.find(&path) {
                Some(value) => json!({"op": "add", "path": pointer, "value": value}),
                None => json!({"op": "remove", "path": pointer}),
            }
        }));
        self.api.rehearse_patch(to, &item.identity.name, &patch).await
    }
}

fn keys(node: &Node) -> impl Iterator<Item = &str> {
    node.entries().map(|(key, _)| key.as_str())
}

fn cannot_judge(fault: &Fault, plan: &Plan, item: &Item) -> bool {
    let crd = item.resource.as_ref().and_then(|kind| plan.desired.position(&definition_of(kind)));
    let has_new_schema = crd.is_some_and(|place| plan.steps[place] == Step::Update);
    matches!(fault.reason, Reason::NotFound | Reason::Premature)
        || fault.reason == Reason::Invalid && has_new_schema
        || fault.message.contains("does not support dry run")
}
