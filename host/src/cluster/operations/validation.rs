//! Finds, before a run writes anything, the objects that the server is sure to refuse.
//!
//! kfx's own validation only names suspects. The server judges each of them by a dry run, unless it
//! cannot, because the run is yet to give it the object's CRD.

use std::collections::BTreeMap;

use anyhow::Result;
use tokio::sync::OnceCell;

use super::few_at_once;
use crate::cluster::api::{ApiError, Filter, Reason, Resource};
use crate::cluster::desired::Item;
use crate::cluster::engine::write::Writer;
use crate::cluster::plan::hooks::Release;
use crate::cluster::plan::{Plan, PlannedAction};
use crate::cluster::report::{Action, Outcome, Problem};
use crate::resource::{Node, Scope};
use crate::validation::{Fault, KubernetesVersion, Validation, Validator, may_be_called};

struct Suspect<'a> {
    item: &'a Item,
    planned: PlannedAction,
    validation: Validation,
}

struct Judge<'a> {
    writer: Writer<'a>,
    /// The cluster's MutatingWebhookConfigurations. None if the user may not list them.
    webhooks: OnceCell<Option<Vec<Node>>>,
}

pub async fn invalid_objects(writer: Writer<'_>) -> Result<Vec<Outcome>> {
    let is_new = |planned| matches!(planned, PlannedAction::Create | PlannedAction::Update);
    let written = writer.plan.own().filter(|&(.., planned)| is_new(planned));
    let hooks =
        writer.plan.releases.iter().flat_map(Release::due).map(|(_, hook)| (&hook.identity, hook));
    let hooks = BTreeMap::from_iter(hooks).into_values().map(|hook| (hook, PlannedAction::Create));
    let written = Vec::from_iter(written.map(|(_, item, planned)| (item, planned)).chain(hooks));
    if written.is_empty() {
        return Ok(Vec::new());
    }
    let version = writer.api.version().await.unwrap_or(KubernetesVersion::OLDEST);
    let judge = &Judge { writer, webhooks: OnceCell::new() };
    let suspects = suspects(writer.plan, written, version)?.into_iter();
    let refusals = few_at_once(suspects.map(|suspect| judge.refusal(suspect))).await;
    Ok(refusals.into_iter().flatten().collect())
}

fn suspects<'a>(
    plan: &Plan,
    written: Vec<(&'a Item, PlannedAction)>,
    version: KubernetesVersion,
) -> Result<Vec<Suspect<'a>>> {
    let validator = Validator::new(version, plan.desired.items.iter().map(Item::subject));
    let validations =
        validator.validate_all(&Vec::from_iter(written.iter().map(|(item, _)| item.subject())))?;
    let all = written.into_iter().zip(validations).map(|((item, planned), validation)| Suspect {
        item,
        planned,
        validation,
    });
    Ok(all.filter(|suspect| !suspect.validation.faults.is_empty()).collect())
}

impl Judge<'_> {
    async fn refusal(&self, suspect: Suspect<'_>) -> Option<Outcome> {
        let Suspect { item, planned, validation: Validation { mut faults, may_be_mutated, .. } } =
            suspect;
        let plan = self.writer.plan;
        let has_new_crd =
            plan.desired.crd_of(item).is_some_and(|crd| plan.actions[crd].may_write());
        // A webhook may mend a value, and the server lets a live object keep one that is wrong.
        let is_in_doubt = may_be_mutated
            || has_new_crd && (planned != PlannedAction::Create || self.has_webhook(item).await);
        faults.retain(|fault| fault.kind.precedes_admission() || !is_in_doubt);
        if faults.is_empty() {
            return None;
        }
        let verdict = if has_new_crd { None } else { Some(self.ask_server(item, planned).await?) };
        let problem = self.problem(faults, verdict);
        Some(Outcome {
            origin: item.origin,
            ..Outcome::new(item.object_ref(), Action::Failed, Some(problem))
        })
    }

    async fn has_webhook(&self, item: &Item) -> bool {
        let list = async || {
            let plural = "mutatingwebhookconfigurations";
            let from = Resource::built_in("admissionregistration.k8s.io", plural, Scope::Cluster);
            Some(self.writer.api.list(&from.within(None), Filter::All).await.ok()?.items)
        };
        let (Some(all), Some(resource)) = (self.webhooks.get_or_init(list).await, &item.resource)
        else {
            return true;
        };
        all.iter().any(|webhooks| may_be_called(webhooks, &resource.group, &resource.plural))
    }

    async fn ask_server(&self, item: &Item, planned: PlannedAction) -> Option<ApiError> {
        let Writer { api, .. } = self.writer;
        let to = item.collection()?;
        let refusal = match planned {
            PlannedAction::Create => self.writer.apply(item, &to, &item.body, true).await.err()?,
            _ => self.writer.dry_run_write(item, planned).await.err()?,
        };
        let refusal = match refusal.reason {
            // Its namespace is yet to come, and validation is the same in any other.
            Reason::NotFound if to.namespace.is_some() => {
                let mut body = item.body.clone();
                body.get_mut("metadata")?.as_map_mut()?.remove("namespace");
                api.create(&to.resource.within(Some("default")), &body, true).await.err()?
            }
            _ => refusal,
        };
        matches!(refusal.reason, Reason::Invalid | Reason::Validation | Reason::Conversion)
            .then_some(refusal)
    }

    fn problem(&self, faults: Vec<Fault>, verdict: Option<ApiError>) -> Problem {
        let redacted =
            |fault: Fault| fault.diagnostic.map_text(|text| self.writer.api.redact(text.into()));
        let mut faults = Vec::from_iter(faults.into_iter().map(redacted));
        let messages = faults.iter().map(|fault| fault.message.clone());
        let message =
            Vec::from_iter(messages.chain(verdict.iter().map(ToString::to_string))).join("\n");
        if let Some((last, verdict)) = faults.last_mut().zip(verdict) {
            last.cause = Some(format!("the server says: {verdict}"));
        }
        let hint = faults.iter().find_map(|fault| fault.hint.clone());
        Problem { hint, faults, ..Problem::new(message) }
    }
}
