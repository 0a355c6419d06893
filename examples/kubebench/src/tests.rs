use kfx_sdk::Value;
use kfx_sdk::testing::{Test, yaml};

use crate::TRANSFORMER;

const JOB: &str = include_str!("../job.yaml");
const MANAGED_MOUNTS: &str = "{name: experiments, mountPath: /kubebench/experiments},
                              {name: scratch, mountPath: /kubebench/workflow}";

fn test(job: &str) -> Test {
    let agent = "workflowAgent: {container: {image: agent, volumeMounts: []}}";
    Test::new(TRANSFORMER).settings(agent).objects(job)
}

fn spec() -> Value {
    test(JOB).run().objects[0]["spec"].clone()
}

fn template(name: &str) -> Value {
    let spec = spec();
    spec["templates"].as_array().unwrap().iter().find(|t| t["name"] == name).unwrap().clone()
}

fn configuration(task: &str) -> Value {
    yaml(template(&format!("{task}-config"))["container"]["command"][2].as_str().unwrap())
}

#[test]
fn the_workflow_takes_the_jobs_place_account_and_volumes() {
    let outcome = test(JOB).run_twice();
    assert_eq!(outcome.names(), ["Workflow/kubeflow/resnet"]);
    let workflow = &outcome.objects[0];
    assert_eq!(workflow["apiVersion"], "argoproj.io/v1alpha1");
    assert_eq!(workflow["metadata"], yaml(JOB)["metadata"]);
    assert_eq!(workflow["spec"]["serviceAccountName"], "benchmarks");
    let volumes = "
        - {name: config, configMap: {name: resnet-manifests}}
        - {name: images, persistentVolumeClaim: {claimName: imagenet}}
        - {name: experiments, persistentVolumeClaim: {claimName: experiments}}
        - {name: scratch, emptyDir: {}}";
    assert_eq!(workflow["spec"]["volumes"], yaml(volumes));
}

#[test]
fn a_task_waits_for_the_last_step_of_each_dependency() {
    let expected = "
        - {name: serve-config, template: serve-config, dependencies: []}
        - name: serve-create
          template: serve-create
          dependencies: [serve-config]
          arguments: {parameters: [{name: input, value: '{{tasks.serve-config.outputs.parameters.output}}'}]}
        - {name: train-config, template: train-config, dependencies: [serve-create]}
        - name: train-create
          template: train-create
          dependencies: [train-config]
          arguments: {parameters: [{name: input, value: '{{tasks.train-config.outputs.parameters.output}}'}]}
        - name: train-watch
          template: train-watch
          dependencies: [train-create]
          arguments: {parameters: [{name: input, value: '{{tasks.train-create.outputs.parameters.output}}'}]}
        - {name: report, template: report, dependencies: [train-watch]}";
    let entrypoint = template(spec()["entrypoint"].as_str().unwrap());
    assert_eq!(entrypoint["dag"]["tasks"], yaml(expected));
    assert_eq!(spec()["templates"].as_array().unwrap().len(), 7);
}

#[test]
fn a_container_task_gains_the_managed_volumes() {
    let expected = format!(
        "{{name: report, container: {{image: 'busybox:1.37', command: [ls, /kubebench/experiments],
                                     volumeMounts: [{MANAGED_MOUNTS}]}}}}"
    );
    assert_eq!(template("report"), yaml(&expected));
}

#[test]
fn the_watch_runs_in_the_agent_with_the_time_out() {
    let expected = "
        name: train-watch
        activeDeadlineSeconds: 360
        inputs: {parameters: [name: input]}
        outputs: {parameters: [{name: output, valueFrom: {path: /tmp/output}}]}
        container:
          image: agent
          command: [resource-manager, --action, auto-watch, --timeout, 300s,
                    --input-data, '{{inputs.parameters.input}}', --output-file, /tmp/output]
          volumeMounts: [{name: config, mountPath: /config}, MANAGED]";
    assert_eq!(template("train-watch"), yaml(&expected.replace("MANAGED", MANAGED_MOUNTS)));
}

#[test]
fn one_copy_is_made_unless_more_are_asked_for() {
    for (step, copies) in [("serve-create", "1"), ("train-create", "2")] {
        let command = &template(step)["container"]["command"];
        let start = ["resource-manager", "--action", "create", "--num-copies", copies];
        assert_eq!(command.as_array().unwrap()[..5], start);
    }
}

#[test]
fn a_resource_gets_only_the_volumes_and_the_owner_that_it_asks_for() {
    let train = "
        namespace: '{{workflow.namespace}}'
        manifestFrom: {path: /config/tfjob.yaml}
        volumeMounts: [{name: images, mountPath: /data}, MANAGED]
        volumes:
        - {name: images, persistentVolumeClaim: {claimName: imagenet}}
        - {name: experiments, persistentVolumeClaim: {claimName: experiments}}
        - {name: scratch, emptyDir: {}}
        ownerReferences:
        - {apiVersion: argoproj.io/v1alpha1, kind: Workflow, name: '{{workflow.name}}', uid: '{{workflow.uid}}'}";
    assert_eq!(configuration("train"), yaml(&train.replace("MANAGED", MANAGED_MOUNTS)));

    let mut serve = yaml("{namespace: '{{workflow.namespace}}', volumes: [], volumeMounts: []}");
    serve["manifest"] = yaml(JOB)["spec"]["tasks"][0]["resource"]["manifest"].clone();
    assert_eq!(configuration("serve"), serve);
}

#[test]
fn a_fault_names_its_task() {
    let cases = [
        ("[serve]", "[report]", "task `train` is in a cycle: train -> report -> train"),
        ("[train]", "[trian]", "task `report` depends on the unknown task `trian`"),
        ("{name: images,", "{name: imgs,", "task `train` mounts the unknown volume `imgs`"),
        (
            "/config/tf",
            "/configs/tf",
            "task `train` reads /configs/tfjob.yaml, which the agent does not mount",
        ),
        ("5m", "soon", "task `train` needs a time-out such as `5m`"),
        (
            "name: report",
            "name: train-watch",
            "task `train-watch` needs the name `train-watch`, which is taken",
        ),
    ];
    for (right, wrong, fault) in cases {
        let error = test(&JOB.replace(right, wrong)).error();
        assert_eq!(error.lines().next(), Some(&*format!("KubebenchJob/kubeflow/resnet: {fault}")));
    }
}
