//! What writing one object would change, by the server's dry run.
//!
//! A dry run stores nothing, so the server cannot judge an object whose Namespace, CRD or webhook
//! is yet to come or to change, or whose node port another has yet to give up. Such an object is
//! taken to end as it would be sent.

use super::write::Writer;
use crate::cluster::api::{ApiError, Collection, Reason};
use crate::cluster::desired::Item;
use crate::cluster::live::current::Current;
use crate::cluster::plan::PlannedAction;
use crate::cluster::report::Action;
use crate::resource::Node;

pub struct DryRunResult {
    pub action: Action,
    pub before: Option<Node>,
    pub after: Option<Node>,
}

impl Writer<'_> {
    pub async fn dry_run_write(
        self,
        item: &Item,
        planned: PlannedAction,
    ) -> Result<DryRunResult, ApiError> {
        self.plan.scale_downs.check(&item.identity, self.options)?;
        let created = |action, after| Ok(DryRunResult { action, before: None, after: Some(after) });
        let Some(to) = item.collection() else {
            return created(Action::Created, item.body.clone());
        };
        if planned != PlannedAction::Create
            && let Some(current) = self.read(item, &to).await?
        {
            let (action, after) = self.rehearse_change(item, planned, &to, &current).await?;
            return Ok(DryRunResult { action, before: Some(current.body), after: Some(after) });
        }
        match self.apply(item, &to, &item.body, true).await {
            Ok(after) => created(Action::Created, after.body),
            Err(fault) if !self.cannot_judge(item, &fault).await? => Err(fault),
            Err(_) if planned == PlannedAction::Create => {
                created(Action::Created, item.body.clone())
            }
            // It exists, in a version of its CRD that the run would replace.
            Err(_) => created(Action::Configured, item.body.clone()),
        }
    }

    async fn rehearse_change(
        self,
        item: &Item,
        planned: PlannedAction,
        to: &Collection,
        current: &Current,
    ) -> Result<(Action, Node), ApiError> {
        let refusal = match self.rehearse_update(item, planned, to, current).await {
            Ok(update) if current.matches(&update.after) => {
                return Ok((Action::Unchanged, update.after));
            }
            Ok(update) => return Ok((Action::Configured, update.after)),
            Err(refusal) => refusal,
        };
        if self.cannot_judge(item, &refusal).await? {
            return Ok((Action::Configured, item.body.clone()));
        }
        match self.replacement(item, to, current, refusal).await {
            Ok(replacement) => Ok((Action::Recreated, replacement.body)),
            Err(fault) if self.options.recreate && self.cannot_judge(item, &fault).await? => {
                Ok((Action::Recreated, item.body.clone()))
            }
            Err(fault) => Err(fault),
        }
    }

    async fn cannot_judge(self, item: &Item, fault: &ApiError) -> Result<bool, ApiError> {
        Ok(match fault.reason {
            Reason::NotFound | Reason::NotReady | Reason::NoDryRun => true,
            Reason::Invalid | Reason::Validation => self.plan.changes_crd_of(item),
            Reason::Allocated if self.is_given_up(item).await? => true,
            _ => !self.holders(item, fault).await?.is_empty(),
        })
    }
}
