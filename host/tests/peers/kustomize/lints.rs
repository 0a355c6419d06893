//! The lints of kustomizations change no byte, and add no noise to Kubeflow.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use testbed::corpus;

use super::assert_same;
use crate::support::{Project, lints};

/// What stock Kubeflow is known to draw, none of it from a lint.
const KNOWN: [&str; 5] = [
    "matches no object",
    "has no effect, since no params.env has that key",
    "kfx creates no cloud resources",
    "sets it first",
    "` is repeated",
];

#[test]
#[ignore = "needs kustomize"]
fn kustomize_builds_each_trap_to_the_same_bytes() {
    for case in lints::all() {
        assert_same(&case.project(), &["."]);
    }
}

fn folders_with_a_kustomization(folder: &Path) -> Vec<PathBuf> {
    let children = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let below =
        children.filter(|path| path.is_dir()).flat_map(|it| folders_with_a_kustomization(&it));
    below.chain(folder.join("kustomization.yaml").is_file().then(|| folder.to_owned())).collect()
}

/// The warnings of `kfx build CONFIG FLAGS` that are not known. None if it does not build.
fn news(project: &Project, config: &Path, flags: &[&str]) -> Option<Vec<String>> {
    let outcome = project.run(project.command(["build", "--offline"]).arg(config).args(flags));
    let is_news =
        |line: &&str| line.starts_with("warning: ") && !KNOWN.iter().any(|it| line.contains(it));
    (outcome.exit == 0).then(|| outcome.stderr.lines().filter(is_news).map(Into::into).collect())
}

/// Only the folders in `broken` draw a new warning.
#[track_caller]
fn assert_quiet(tree: &str, dialect: &str, broken: &[&str]) {
    let (project, tree) = (Project::new(), corpus().unwrap().join(tree));
    let (mut built, mut noisy, mut said) = (0, BTreeSet::new(), Vec::new());
    for folder in folders_with_a_kustomization(&tree) {
        let Some(news) = news(&project, &folder, &["--kustomize-version", dialect]) else {
            continue;
        };
        built += 1;
        if !news.is_empty() {
            noisy.insert(folder.strip_prefix(&tree).unwrap().display().to_string());
            said.extend(news);
        }
    }
    assert!(built > 150, "only {built} folders build");
    assert_eq!(noisy, broken.iter().map(ToString::to_string).collect(), "{said:#?}");
}

/// Built without their overlays, these bases give pods that name a ConfigMap that is not there.
const BROKEN_ALONE: [&str; 2] = [
    "applications/profiles/upstream/base",
    "applications/tensorboard/tensorboard-controller/upstream/base",
];

#[test]
#[ignore = "needs the corpus"]
fn kubeflow_1_10_draws_a_warning_only_where_it_is_broken() {
    assert_quiet("kubeflow-v1.10", "5", &BROKEN_ALONE);
}

#[test]
#[ignore = "needs the corpus"]
fn kubeflow_26_03_draws_a_warning_only_where_it_is_broken() {
    assert_quiet("kubeflow-26.03", "5", &BROKEN_ALONE);
}

/// The two overlays mean to pin the operator's image, and name it wrongly.
#[test]
#[ignore = "needs the corpus"]
fn kubeflow_1_10_0_draws_a_warning_only_where_it_is_broken() {
    let broken = [
        "apps/profiles/upstream/base",
        "apps/tensorboard/tensorboard-controller/upstream/base",
        "apps/training-operator/upstream/overlays/kubeflow",
        "apps/training-operator/upstream/overlays/standalone",
    ];
    assert_quiet("kubeflow-v1.10.0", "5", &broken);
}

/// These generate their ConfigMap and Secret outside the namespace of the pods.
#[test]
#[ignore = "needs the corpus"]
fn kubeflow_1_0_and_1_2_draw_a_warning_only_where_they_are_broken() {
    let overlay = "metadata/overlays/external-mysql";
    assert_quiet("kubeflow-v1.0", "3", &[overlay]);
    assert_quiet("kubeflow-v1.2", "3", &[overlay, "stacks/azure/metadata"]);
}

#[test]
#[ignore = "needs the corpus"]
fn no_stock_kfdef_draws_a_new_warning() {
    let project = Project::new();
    let filled = "      project: p\n      email: e@example.com\n      skipInitProject:";
    let mut built = 0;
    for tree in ["kubeflow-v1.0", "kubeflow-v1.2"].map(|name| corpus().unwrap().join(name)) {
        let repo = format!("--repo=manifests={}", tree.display());
        let files = tree.join("kfdef").read_dir().unwrap().map(|entry| entry.unwrap().path());
        for kfdef in files.filter(|path| path.is_file()) {
            let text = std::fs::read_to_string(&kfdef).unwrap();
            project.write("kfdef.yaml", text.replace("      skipInitProject:", filled));
            let Some(news) = news(&project, &project.path("kfdef.yaml"), &[&repo]) else {
                continue;
            };
            assert!(news.is_empty(), "{}: {news:#?}", kfdef.display());
            built += 1;
        }
    }
    assert!(built > 50, "only {built} KfDefs build");
}

#[test]
#[ignore = "needs the corpus"]
fn no_example_draws_a_warning_about_its_kustomizations() {
    let project = Project::new().with_examples().env("CORP_CLIENT_SECRET", "correct-horse");
    let repo = format!("--repo=manifests={}", corpus().unwrap().join("kubeflow-v1.10").display());
    for (config, flags) in [
        ("dex/kfdef.yaml", &[][..]),
        ("dex/config.yaml", &[]),
        ("private-overlay/config.yaml", &[repo.as_str()]),
        ("corporate/config.yaml", &[&repo]),
    ] {
        let mut news = news(&project, &project.path("examples").join(config), flags).unwrap();
        news.retain(|warning| !warning.starts_with("warning: self-signed-cert: "));
        assert!(news.is_empty(), "{config}: {news:#?}");
    }
}
