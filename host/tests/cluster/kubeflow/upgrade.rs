//! Kubeflow 1.10.0 to 26.03 and back, beside a fresh install of each.

use std::collections::BTreeMap;
use std::path::Path;
use std::thread;

use serde_json::{Value, json};
use testbed::{ControlPlane, corpus};

use crate::support::corpus::localized;
use crate::support::{Outcome, Project};

type Objects = BTreeMap<String, Value>;

struct Installation {
    plane: ControlPlane,
    project: Project,
}

impl Installation {
    fn of(tree: &Path) -> Self {
        let plane = ControlPlane::options().ample_memory().start().unwrap();
        let project = Project::new().env("KUBECONFIG", plane.kubeconfig());
        let installation = Self { plane, project };
        installation.configure(tree);
        installation.kfx("run config.yaml --wait none").success();
        installation
    }

    fn configure(&self, tree: &Path) {
        let metadata = json!({"name": "kubeflow", "namespace": "kubeflow"});
        let spec = json!({"sources": [{"kustomize": tree.join("example")}]});
        self.project.write(
            "config.yaml",
            json!({"apiVersion": "kfx/v1", "kind": "Pipeline", "metadata": metadata, "spec": spec})
                .to_string(),
        );
    }

    fn kfx(&self, line: &str) -> Outcome {
        self.project.kfx(line.split(' '))
    }

    /// All that the installation owns, of every kind, without what the server picks.
    fn objects(&self) -> Objects {
        let kinds = self.plane.kubectl(["api-resources", "--verbs=list", "--output=name"]).unwrap();
        let kinds = Vec::from_iter(kinds.lines()).join(",");
        let mut list = self.plane.get([&kinds, "--all-namespaces"]).unwrap();
        let all: Vec<Value> = serde_json::from_value(list["items"].take()).unwrap();
        let owned =
            all.into_iter().filter(|it| it["metadata"]["annotations"]["kfx/owner"].is_string());
        owned
            .map(|it| (name(&it["kind"], &it["metadata"]), testbed::kills::without_volatile(it)))
            .collect()
    }
}

fn name(kind: &Value, metadata: &Value) -> String {
    format!("{kind} {} {}", metadata["namespace"], metadata["name"]).replace('"', "")
}

/// The objects that are not as in a fresh install, each with what kfx has said of it.
fn deviations(live: &Objects, fresh: &Objects, report: &Value) -> Vec<String> {
    let mut differing = Vec::from_iter(
        live.keys().chain(fresh.keys()).filter(|&key| live.get(key) != fresh.get(key)),
    );
    differing.sort();
    differing.dedup();
    let said = |key: &String| {
        let mut outcomes = report["objects"].as_array().unwrap().iter();
        let outcome = outcomes
            .find(|it| name(&it["kind"], it) == *key)
            .filter(|it| it["message"].is_string());
        let outcome = outcome.unwrap_or_else(|| {
            panic!("{key} is {:?},\nand fresh {:?}", live.get(key), fresh.get(key))
        });
        format!("{} {key}: {}", outcome["action"], outcome["message"]).replace('"', "")
    };
    differing.into_iter().map(said).collect()
}

#[test]
#[ignore = "needs an API server and the corpus"]
fn v1_10_0_moves_to_26_03_and_back_and_what_cannot_is_named() {
    let copy = Project::new();
    let new = localized("kubeflow-26.03", &copy);
    let (live, fresh_new) = thread::scope(|scope| {
        let fresh_new = scope.spawn(|| Installation::of(&new).objects());
        (Installation::of(&corpus().unwrap().join("kubeflow-v1.10.0")), fresh_new.join().unwrap())
    });
    let fresh_old = live.objects();
    assert!(fresh_old.len() > 550 && fresh_new.len() > 650);

    live.configure(&new);
    let planned = live.kfx("plan config.yaml -o up.plan --stat --recreate").success().stdout;
    assert!(planned.lines().count() <= 120, "{planned}");
    let upgrade = live.kfx("run up.plan --wait none --output json").success().json();
    insta::assert_snapshot!(deviations(&live.objects(), &fresh_new, &upgrade).join("\n"), @r"
    kept CustomResourceDefinition null jaxjobs.kubeflow.org: it may hold data; --delete-data deletes it
    kept CustomResourceDefinition null mpijobs.kubeflow.org: it may hold data; --delete-data deletes it
    kept CustomResourceDefinition null paddlejobs.kubeflow.org: it may hold data; --delete-data deletes it
    kept CustomResourceDefinition null pytorchjobs.kubeflow.org: it may hold data; --delete-data deletes it
    kept CustomResourceDefinition null tfjobs.kubeflow.org: it may hold data; --delete-data deletes it
    kept CustomResourceDefinition null xgboostjobs.kubeflow.org: it may hold data; --delete-data deletes it
    kept PersistentVolumeClaim kubeflow minio-pvc: it may hold data; --delete-data deletes it
    ");

    let rollback = live
        .kfx("rollback --name kubeflow --namespace kubeflow --wait none --recreate --output json")
        .json();
    insta::assert_snapshot!(deviations(&live.objects(), &fresh_old, &rollback).join("\n"), @r"
    kept CustomResourceDefinition null clustertrainingruntimes.trainer.kubeflow.org: it may hold data; --delete-data deletes it
    kept CustomResourceDefinition null inferencemodels.inference.networking.x-k8s.io: it may hold data; --delete-data deletes it
    kept CustomResourceDefinition null inferencepools.inference.networking.x-k8s.io: it may hold data; --delete-data deletes it
    kept CustomResourceDefinition null jobsets.jobset.x-k8s.io: it may hold data; --delete-data deletes it
    kept CustomResourceDefinition null llminferenceserviceconfigs.serving.kserve.io: it may hold data; --delete-data deletes it
    kept CustomResourceDefinition null llminferenceservices.serving.kserve.io: it may hold data; --delete-data deletes it
    kept CustomResourceDefinition null scheduledsparkapplications.sparkoperator.k8s.io: it may hold data; --delete-data deletes it
    kept CustomResourceDefinition null sparkapplications.sparkoperator.k8s.io: it may hold data; --delete-data deletes it
    kept CustomResourceDefinition null sparkconnects.sparkoperator.k8s.io: it may hold data; --delete-data deletes it
    kept CustomResourceDefinition null trainingruntimes.trainer.kubeflow.org: it may hold data; --delete-data deletes it
    kept CustomResourceDefinition null trainjobs.trainer.kubeflow.org: it may hold data; --delete-data deletes it
    kept Namespace null kubeflow-system: it may hold data; --delete-data deletes it
    kept PersistentVolumeClaim kubeflow seaweedfs-pvc: it may hold data; --delete-data deletes it
    ");
}
