//! The checks of a plan that ask the server. None of them writes.

use anyhow::Result;
use futures::future::join_all;

use crate::cluster::desired::{Item, controllers};
use crate::cluster::engine::write::Writer;
use crate::cluster::installation::OWNER;
use crate::cluster::plan::PlannedAction;
use crate::cluster::plan::permissions::RequiredPermissions;
use crate::cluster::well_known::{RBAC, is_crd, is_namespace};
use crate::diagnostic::{Diagnostic, ErrorKind};
use crate::text::counted;

pub async fn check(writer: Writer<'_>) -> Result<()> {
    let Writer { plan, snapshot, .. } = writer;
    let mut required = RequiredPermissions::bookkeeping(writer.installation);
    required.add_plan(plan, writer.options);
    required.add_hooks(&plan.releases);
    required.add_removals(
        &plan.removals,
        &plan.metadata_cache,
        &snapshot.discovery,
        writer.options,
    );
    plan.implicit_namespaces.add_permissions(&plan.metadata_cache, &mut required);
    required.check(writer.api, escalations(writer)).await?;
    snapshot.check_access()?;
    check_ownership(writer).await
}

/// A role or binding may grant only what its writer holds, and only a dry run tells whether it does.
async fn escalations(writer: Writer<'_>) -> Vec<String> {
    let grants = writer
        .plan
        .own()
        .filter(|(_, item, planned)| item.identity.group == RBAC && planned.may_write());
    let attempts = grants.map(async |(_, item, _)| {
        let to = item.collection()?;
        let fault = writer.apply(item, &to, &item.body, true).await.err()?;
        let verb =
            if item.identity.kind.ends_with("Binding") { "bind the role of" } else { "escalate" };
        fault
            .is_privilege_escalation()
            .then(|| format!("{verb} {}, which grants rights that you do not hold", item.identity))
    });
    join_all(attempts).await.into_iter().flatten().collect()
}

/// Refuses the objects of other installations, except for equal CRDs and Namespaces.
pub async fn check_ownership(writer: Writer<'_>) -> Result<()> {
    let plan = writer.plan;
    let shared = plan.own().filter(|(.., planned)| *planned == PlannedAction::OwnedByOther);
    let refusals = join_all(shared.map(async |(_, item, _)| {
        let object = &item.identity;
        let other_owner = writer.installation.other_owner(plan.metadata_cache.metadata(object)?)?;
        if !is_crd(object) && !is_namespace(object) {
            return Some(format!("{object} belongs to {other_owner}"));
        }
        let differs = is_equal(writer, item, other_owner).await != Some(true);
        differs.then(|| format!("{object} belongs to {other_owner}, whose version differs"))
    }));
    let refusals: Vec<_> = refusals.await.into_iter().flatten().collect();
    if refusals.is_empty() {
        return Ok(());
    }
    Err(Diagnostic::new(format!("another installation owns {} of the config", counted(refusals.len(), "object")))
        .cause(refusals.join("\n"))
        .hint(format!("check the name and namespace; to take an object over, `kubectl annotate KIND NAME {OWNER}-`"))
        .of_kind(ErrorKind::Conflict)
        .into())
}

async fn is_equal(writer: Writer<'_>, item: &Item, other_owner: &str) -> Option<bool> {
    let to = item.collection()?;
    let current = writer.read(item, &to).await.ok()??;
    let mut body = controllers::defer(item, &current.body, &current.metadata);
    *body.find_mut(&["metadata", "annotations", OWNER])? = other_owner.into();
    let after = writer.apply(item, &to, &body, true).await.ok()?;
    Some(current.matches(&after.body))
}
