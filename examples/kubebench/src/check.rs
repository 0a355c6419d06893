//! Finds all that is wrong with a job, so that one run lists it.

use std::collections::BTreeSet;

use kfx_sdk::Value;

use crate::job::{Resource, Spec, Task, mounts};
use crate::workflow::ENTRYPOINT;

pub fn faults(spec: &Spec) -> Vec<String> {
    let agent = unknown_volumes(spec, mounts(&spec.workflow_agent.container));
    let mut faults = Vec::from_iter(agent.map(|fault| format!("the workflow agent {fault}")));
    if spec.tasks.is_empty() {
        faults.push("has no tasks".into());
    }
    let mut steps = BTreeSet::from([ENTRYPOINT.to_owned()]);
    for task in &spec.tasks {
        let taken = task.steps().into_iter().find(|step| !steps.insert(step.clone()));
        let taken = taken.map(|step| format!("needs the name `{step}`, which is taken"));
        let own = taken.into_iter().chain(task_faults(spec, task));
        faults.extend(own.map(|fault| format!("task `{}` {fault}", task.name)));
    }
    faults
}

fn task_faults(spec: &Spec, task: &Task) -> Vec<String> {
    let unknown = task.dependencies.iter().filter(|name| spec.task(name).is_none());
    let mut faults =
        Vec::from_iter(unknown.map(|name| format!("depends on the unknown task `{name}`")));
    if let Some(way) = way_back(spec, task, &task.name, &mut BTreeSet::new()) {
        faults.push(format!("is in a cycle: {way}"));
    }
    match (&task.container, &task.resource) {
        (Some(container), None) => faults.extend(unknown_volumes(spec, mounts(container))),
        (None, Some(resource)) => faults.extend(resource_faults(spec, resource)),
        _ => faults.push("needs either `container` or `resource`".into()),
    }
    faults
}

fn resource_faults(spec: &Spec, resource: &Resource) -> Vec<String> {
    let mut faults = Vec::from_iter(unknown_volumes(spec, &resource.volume_mounts));
    match (&resource.manifest, &resource.manifest_from) {
        (Some(_), None) => {}
        (None, Some(from)) if agent_can_read(spec, &from.path) => {}
        (None, Some(from)) => {
            faults.push(format!("reads {}, which the agent does not mount", from.path))
        }
        _ => faults.push("needs either `manifest` or `manifestFrom`".into()),
    }
    if !spec.workflow_agent.container.contains_key("image") {
        faults.push("needs an agent, but `workflowAgent.container` has no image".into());
    }
    if resource.options.auto_watch.as_ref().is_some_and(|watch| watch.seconds().is_none()) {
        faults.push("needs a time-out such as `5m`".into());
    }
    if resource.options.num_copies == Some(0) {
        faults.push("needs at least one copy".into());
    }
    faults
}

fn agent_can_read(spec: &Spec, path: &str) -> bool {
    let own = mounts(&spec.workflow_agent.container).iter().cloned();
    own.chain(spec.managed_mounts()).any(|mount| {
        mount["mountPath"].as_str().is_some_and(|dir| std::path::Path::new(path).starts_with(dir))
    })
}

fn unknown_volumes(spec: &Spec, mounts: &[Value]) -> impl Iterator<Item = String> {
    let names = mounts.iter().map(|mount| mount["name"].as_str().unwrap_or_default());
    let unknown = names.filter(|name| spec.all_volumes().all(|volume| volume["name"] != *name));
    unknown.map(|name| format!("mounts the unknown volume `{name}`"))
}

/// The chain of dependencies from `task` to the task named `goal`, if there is one.
fn way_back<'a>(
    spec: &'a Spec,
    task: &'a Task,
    goal: &str,
    seen: &mut BTreeSet<&'a str>,
) -> Option<String> {
    let rest = task.dependencies.iter().find_map(|name| match name {
        name if name == goal => Some(name.clone()),
        name if seen.insert(name) => way_back(spec, spec.task(name)?, goal, seen),
        _ => None,
    });
    Some(format!("{} -> {}", task.name, rest?))
}
