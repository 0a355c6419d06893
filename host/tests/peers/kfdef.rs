//! The stock KfDefs of Kubeflow 1.0 and 1.2. They name GitHub, so each is given its repo.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use testbed::{Tool, corpus, stdout_of};

use crate::support::Project;

fn arguments(kfdef: &Path, tree: &Path) -> [String; 3] {
    [
        kfdef.display().to_string(),
        format!("--repo=manifests={}", tree.display()),
        "--offline".to_owned(),
    ]
}

/// The faults are a GCP plugin with no project, and an older release's folder that the tree lacks.
#[test]
#[ignore = "needs the corpus"]
fn every_stock_kfdef_builds_or_is_refused_for_its_fault() {
    let project = Project::new();
    let build = |kfdef: &Path, tree: &Path| {
        project.run(project.command(["build"]).args(arguments(kfdef, tree)))
    };
    for (version, release) in [("kubeflow-v1.0", "v1.0"), ("kubeflow-v1.2", "v1.2")] {
        let tree = corpus().unwrap().join(version);
        let files = tree.join("kfdef").read_dir().unwrap().map(|entry| entry.unwrap().path());
        let kfdefs: Vec<_> = files.filter(|path| path.is_file()).collect();
        assert!(kfdefs.len() > 30);
        for kfdef in kfdefs {
            let mut outcome = build(&kfdef, &tree);
            if outcome.stderr.contains("the GCP plugin has no `project`") {
                let filled = "      project: p\n      email: e@example.com\n      skipInitProject:";
                let text = std::fs::read_to_string(&kfdef).unwrap();
                project.write("gcp.yaml", text.replace("      skipInitProject:", filled));
                outcome = build(&project.path("gcp.yaml"), &tree);
            }
            let name = kfdef.file_name().unwrap().to_str().unwrap();
            match outcome
                .stderr
                .split_once("has no folder `")
                .and_then(|(_, rest)| rest.split_once('`'))
            {
                Some((folder, _)) => {
                    assert!(!tree.join(folder).exists() && !name.contains(release), "{name}")
                }
                None => {
                    assert!(outcome.success().stdout.contains("\nkind: Deployment\n"), "{name}")
                }
            }
        }
    }
}

#[test]
#[ignore = "needs the corpus and kustomize"]
fn the_real_kustomize_builds_an_ejected_kfdef_to_the_same_objects() {
    let kustomize = Tool::KUSTOMIZE_5_8.program("kustomize").unwrap();
    for (version, name) in [("kubeflow-v1.0", "v1.0.2"), ("kubeflow-v1.2", "v1.2.0")] {
        let (project, tree) = (Project::new(), corpus().unwrap().join(version));
        let arguments = arguments(&tree.join(format!("kfdef/kfctl_istio_dex.{name}.yaml")), &tree);
        let ejected =
            project.run(project.command(["eject", "-o", "out"]).args(&arguments)).success();
        assert!(!ejected.stderr.contains("finished objects"), "{}", ejected.stderr);

        project.write(
            "theirs/objects.yaml",
            stdout_of(Command::new(&kustomize).arg("build").arg(project.path("out"))).unwrap(),
        );
        project.write("theirs/kustomization.yaml", "resources: [objects.yaml]");
        let (ours, theirs) =
            (by_identity(project.build(&arguments)), by_identity(project.build(["theirs"])));
        assert!(ours.len() > 200 && ours.keys().eq(theirs.keys()));
        for (identity, object) in &ours {
            assert_eq!(*object, theirs[identity], "{identity}");
        }
    }
}

/// Without empty `annotations`, which kustomize 5 cannot print.
fn by_identity(objects: Vec<Value>) -> BTreeMap<String, Value> {
    let keyed = |mut object: Value| {
        let metadata = object["metadata"].as_object_mut().unwrap();
        metadata.retain(|key, value| {
            key != "annotations" || value.as_object().is_some_and(|map| !map.is_empty())
        });
        let metadata = &object["metadata"];
        (
            format!(
                "{} {} {} {}",
                object["apiVersion"], object["kind"], metadata["namespace"], metadata["name"]
            ),
            object,
        )
    };
    objects.into_iter().map(keyed).collect()
}
