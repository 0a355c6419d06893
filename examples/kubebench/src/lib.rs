//! Replaces each KubebenchJob with the Argo Workflow that runs it.

mod check;
mod job;
#[cfg(test)]
mod tests;
mod workflow;

use kfx_sdk::prelude::*;

use crate::job::{Agent, Job};

transformer!(run);

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Settings {
    /// Defaults for each job's `workflowAgent`.
    workflow_agent: Agent,
}

fn run(settings: Settings, items: &Items) -> Result<()> {
    for object in items.writable() {
        if object.api_version() != "kubeflow.org/v1alpha2" || object.kind() != "KubebenchJob" {
            continue;
        }
        let mut job: Job = object.parse()?;
        for (field, default) in &settings.workflow_agent.container {
            job.spec.workflow_agent.container.entry(field).or_insert(default.clone());
        }
        let faults = check::faults(&job.spec);
        faults.iter().for_each(|fault| object.error(fault));
        if faults.is_empty() {
            items.add(workflow::build(&job), Some(&object));
            object.remove();
        }
    }
    Ok(())
}
