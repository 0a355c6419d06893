//! Builds the Workflow for a job that has no faults.
//!
//! Each step is a template and a node of the DAG, of one name. The agent's steps for a resource
//! hand their results on as parameters, so they need no shared volume.

use kfx_sdk::Map;
use kfx_sdk::prelude::*;

use crate::job::{AutoWatch, Job, Resource, Spec, Task, mounts};

pub const ENTRYPOINT: &str = "kubebench";
const OUTPUT_FILE: &str = "/tmp/output";
const INPUT: &str = "{{inputs.parameters.input}}";
/// Argo's deadline counts the pod's start too, and should not pre-empt the agent's own message.
const START_SECONDS: u64 = 60;

pub fn build(job: &Job) -> Value {
    let spec = &job.spec;
    let nodes = Vec::from_iter(spec.tasks.iter().flat_map(|task| nodes(spec, task)));
    let mut templates = vec![json!({"name": ENTRYPOINT, "dag": {"tasks": nodes}})];
    for task in &spec.tasks {
        let bodies = match (&task.resource, &task.container) {
            (Some(resource), _) => agent_templates(spec, resource),
            (None, container) => Vec::from_iter(container.iter().map(|c| template(spec, c))),
        };
        for (name, mut template) in task.steps().into_iter().zip(bodies) {
            template["name"] = name.into();
            templates.push(template);
        }
    }
    let mut workflow = json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Workflow",
        "metadata": job.metadata,
        "spec": {
            "entrypoint": ENTRYPOINT,
            "volumes": Vec::from_iter(spec.all_volumes()),
            "templates": templates,
        },
    });
    if let Some(account) = &spec.service_account {
        workflow["spec"]["serviceAccountName"] = json!(account);
    }
    workflow
}

fn nodes(spec: &Spec, task: &Task) -> Vec<Value> {
    let steps = task.steps();
    let needed = task.dependencies.iter().filter_map(|name| spec.task(name)?.steps().pop());
    let first =
        json!({"name": steps[0], "template": steps[0], "dependencies": Vec::from_iter(needed)});
    let later = steps.array_windows().map(|[previous, step]| {
        let input = format!("{{{{tasks.{previous}.outputs.parameters.output}}}}");
        json!({
            "name": step,
            "template": step,
            "dependencies": [previous],
            "arguments": {"parameters": [{"name": "input", "value": input}]},
        })
    });
    [first].into_iter().chain(later).collect()
}

fn template(spec: &Spec, container: &Map<String, Value>) -> Value {
    let mut template = json!({"container": container});
    let all = mounts(container).iter().cloned().chain(spec.managed_mounts());
    template["container"]["volumeMounts"] = all.collect();
    template
}

fn agent_templates(spec: &Spec, resource: &Resource) -> Vec<Value> {
    let agent = |command: &[&str]| {
        let mut template = template(spec, &spec.workflow_agent.container);
        template["container"]["command"] =
            [command, &["--output-file", OUTPUT_FILE]].concat().into();
        template["outputs"] =
            json!({"parameters": [{"name": "output", "valueFrom": {"path": OUTPUT_FILE}}]});
        template
    };
    let manager = |action, flag, value: String| {
        let mut template =
            agent(&["resource-manager", "--action", action, flag, &value, "--input-data", INPUT]);
        template["inputs"] = json!({"parameters": [{"name": "input"}]});
        template
    };
    let copies = resource.options.num_copies.unwrap_or(1);
    let mut templates = vec![
        agent(&["configurator", "--input-params", &configuration(spec, resource).to_string()]),
        manager("create", "--num-copies", copies.to_string()),
    ];
    if let Some(seconds) = resource.options.auto_watch.as_ref().and_then(AutoWatch::seconds) {
        let mut watch = manager("auto-watch", "--timeout", format!("{seconds}s"));
        watch["activeDeadlineSeconds"] = seconds.saturating_add(START_SECONDS).into();
        templates.push(watch);
    }
    templates
}

/// Where the agent finds the manifest, and what it adds to it.
fn configuration(spec: &Spec, resource: &Resource) -> Value {
    let mut mounts = resource.volume_mounts.clone();
    mounts.extend(spec.managed_mounts().filter(|_| resource.options.mount_managed_volumes));
    let is_mounted = |volume: &&Value| mounts.iter().any(|mount| mount["name"] == volume["name"]);
    let mut configuration = json!({
        "namespace": "{{workflow.namespace}}",
        "volumes": Vec::from_iter(spec.all_volumes().filter(is_mounted)),
        "volumeMounts": mounts,
    });
    match &resource.manifest_from {
        Some(from) => configuration["manifestFrom"] = json!({"path": from.path}),
        None => configuration["manifest"] = json!(resource.manifest),
    }
    if resource.options.auto_delete {
        configuration["ownerReferences"] = json!([{
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "Workflow",
            "name": "{{workflow.name}}",
            "uid": "{{workflow.uid}}",
        }]);
    }
    configuration
}
