//! The private transformers under `examples/`, as committed, in the real sandbox.

use serde_json::{Value, json};

use crate::support::{Project, find, repository};

fn build(example: &str) -> Vec<Value> {
    Project::new().build([repository().join("examples").join(example).join("config.yaml")])
}

#[test]
fn the_labels_example_labels_the_selected_objects_and_their_pods() {
    let objects = build("labels");
    let web = find(&objects, "Deployment", "web");
    assert_eq!(web["metadata"]["labels"], json!({"corp.example/cost-centre": "4711"}));
    assert_eq!(web["spec"]["template"]["metadata"]["labels"]["corp.example/cost-centre"], "4711");
    assert_eq!(web["spec"]["selector"]["matchLabels"], json!({"app": "web"}));
    assert_eq!(find(&objects, "Namespace", "shop")["metadata"], json!({"name": "shop"}));
}

#[test]
fn the_kubebench_example_replaces_its_job_with_a_workflow() {
    let objects = build("kubebench");
    assert_eq!(objects.len(), 1);
    assert_eq!(find(&objects, "Workflow", "resnet")["spec"]["entrypoint"], "kubebench");
}
