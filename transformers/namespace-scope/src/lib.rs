//! Confines an operator to namespaces, with one copy of it in each.
//!
//! A copy gets the operator's account, configs and Services, and Roles where the operator had
//! ClusterRoles. No right is ever widened. Whatever must stay cluster-wide gets the namespace in its
//! name, so that two teams' installations have no object in common but the CRDs.

mod belongings;
mod operators;
mod rbac;
mod rules;
mod teams;
#[cfg(test)]
mod tests;
mod webhooks;

use kfx_sdk::prelude::*;

use crate::operators::{Operator, Switches};
use crate::teams::Teams;

transformer!(run, capabilities: [Secrets]);

/// Marks a copy of an operator with the namespace that it watches.
const CONFINED_TO: &str = "kfx/confined-to";

#[derive(Deserialize, JsonSchema)]
struct Settings {
    /// The names of the operators' Deployments. Default: each that this transformer knows.
    #[serde(default)]
    operators: Vec<String>,
    /// The namespaces. Each gets one copy of each operator.
    namespaces: Vec<String>,
    /// The flag that confines an operator that is not known, such as --watch-namespace.
    /// It is given the namespace, unless it is written with a value.
    flag: Option<String>,
    /// The variable that confines an operator that is not known, such as WATCH_NAMESPACE.
    env: Option<String>,
}

fn run(settings: Settings, items: &Items) -> Result<()> {
    let teams = Teams::new(items, &settings.namespaces)?;
    let switches = Switches { flag: settings.flag, env: settings.env };
    let operators = operators::find(items, &settings.operators, &switches, &teams)?;
    // A list that runs nothing else is one team's own installation, and another's may stand beside it.
    let is_operator = |workload: Object| operators.iter().any(|found| found.deployment == workload);
    let is_standalone = belongings::workloads(items).all(is_operator);

    let given = Vec::from_iter(items.iter());
    for operator in &operators {
        teams.ensure_namespaces(&operator.deployment);
        confine(operator, &given, &teams, is_standalone, items)?;
    }
    if is_standalone && !operators.is_empty() {
        belongings::claim_rest(&operators, &teams, items);
    }
    Ok(())
}

fn confine(
    operator: &Operator,
    given: &[Object],
    teams: &Teams,
    is_standalone: bool,
    items: &Items,
) -> Result<()> {
    let deployment = &operator.deployment;
    let copy_in = |namespace| items.find(&deployment.reference().clone().within(namespace));
    if let Some(namesake) = teams.iter().filter_map(copy_in).find(|found| found != deployment) {
        let error = anyhow!("the copy of {deployment} would take the place of {namesake}");
        return Err(error.hint("rename one of them with a patch"));
    }
    let own = belongings::of(deployment, items);
    let shared = belongings::of_others(deployment, items);
    let account = belongings::account(deployment);
    // An account that names no namespace also matches the copies made for an earlier operator.
    let mut bindings = rbac::bindings_of(&account, items);
    bindings.retain(|binding| given.contains(binding));

    bindings.iter().for_each(|binding| rbac::confine(binding, &account, deployment, teams, items));
    webhooks::confine(operator, &own, teams, is_standalone, items);
    if !teams.includes(deployment.namespace()) {
        webhooks::warn_of_conversions(&own, items);
    }
    own.iter().for_each(|object| teams.copy(object));
    teams.copy(deployment);
    for namespace in teams.iter() {
        let copy = copy_in(namespace).expect("just made");
        operator.watch_only(namespace, &copy, items)?;
    }

    let is_shared = belongings::neighbours(deployment, items)
        .any(|other| belongings::account(&other) == account);
    if !is_shared {
        bindings.iter().for_each(|binding| rbac::revoke(binding, &account, teams, items));
    } else if teams.includes(deployment.namespace()) {
        deployment.warn(format!(
            "keeps its cluster-wide rights, because other workloads run as {account} too\n\
             hint: give it a ServiceAccount of its own with a patch"
        ));
    }
    own.iter().filter(|object| !shared.contains(object)).for_each(|object| teams.vacate(object));
    teams.vacate(deployment);
    Ok(())
}
