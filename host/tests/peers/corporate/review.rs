//! `check` and `diff --base` on whole releases.

use testbed::corpus;

use super::tree::{RECENT_TREES, V1_2};
use crate::support::Project;
use crate::support::corpus::localized;

#[test]
#[ignore = "needs the corpus"]
fn no_release_that_its_server_accepts_has_an_error() {
    let recent = RECENT_TREES.map(|tree| (tree, "1.34"));
    for (tree, version) in recent.into_iter().chain([(&V1_2, "1.21")]) {
        let report = tree
            .checkout()
            .kfx("check", &["--kubernetes", version, "--output=json"])
            .success()
            .json();
        assert!(report["objects"].as_u64() > Some(550) && report["skippedRules"] == 0, "{report}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn an_upgrade_of_kubeflow_fits_two_screens_and_a_comment() {
    let project = Project::new();
    let [old, new] =
        [corpus().unwrap().join("kubeflow-v1.10.0"), localized("kubeflow-26.03", &project)];
    let [old, new] = [old, new].map(|tree| tree.join("example").display().to_string());
    let diff = |flag| project.kfx(["diff", &new, "--base", &old, flag]).stdout;
    let summary = diff("--stat");
    assert!(summary.lines().count() <= 120, "{summary}");
    for line in [
        "pilot:1.24.3 -> 1.28.0",
        "PersistentVolumeClaim/kubeflow/minio-pvc",
        "Deployment/auth/dex",
    ] {
        assert!(summary.contains(line), "no {line} in {summary}");
    }
    assert!((50_000..=65_536).contains(&diff("--output=markdown").chars().count()));
}
