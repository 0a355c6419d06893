//! Properties of the engine on generated trees. `cargo xtask overlays` tries more of them.

use super::kustomize;
use super::overlays::Dice;
use crate::support::Project;

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("KFX_SEEDS").map_or(40, |count| count.parse().expect("KFX_SEEDS is a number"))
}

/// Both programs print the same bytes, or both refuse.
fn agrees_with_kustomize(generate: fn(&mut Dice) -> Project) {
    let (mut built, mut disagreements) = (0, Vec::new());
    for seed in seeds() {
        let project = generate(&mut Dice::new(seed));
        let (theirs, ours) = (kustomize(&project, &["."]), project.kfx(["build", "."]));
        if (theirs.exit == 0, &theirs.stdout) != (ours.exit == 0, &ours.stdout) {
            let diff = similar::TextDiff::from_lines(&theirs.stdout, &ours.stdout)
                .unified_diff()
                .to_string();
            let folder = project.root().display();
            disagreements.push(format!(
                "seed {seed}, kept in {folder}:\n{diff}{}{}",
                theirs.stderr, ours.stderr
            ));
            std::mem::forget(project);
        }
        built += u64::from(ours.exit == 0);
    }
    assert!(disagreements.is_empty(), "{}", disagreements.concat());
    assert!(built * 2 > seeds().end, "only {built} of the trees build");
}

#[test]
#[ignore = "needs kustomize"]
fn strategic_merge_agrees_with_kustomize() {
    agrees_with_kustomize(Dice::merges);
}

#[test]
#[ignore = "needs kustomize"]
fn name_references_agree_with_kustomize() {
    agrees_with_kustomize(Dice::references);
}

#[test]
#[ignore = "needs the corpus"]
fn rendering_is_the_same_on_one_thread_and_on_many() {
    let assert_same = |project: &Project, folder: &str| {
        let on = |threads| {
            project
                .run(project.command(["build", folder]).env("RAYON_NUM_THREADS", threads))
                .to_string()
        };
        assert!(on("1") == on("8"), "{folder} differs");
    };
    assert_same(
        &Project::new(),
        testbed::corpus().unwrap().join("kubeflow-v1.10/example").to_str().unwrap(),
    );
    for seed in seeds() {
        assert_same(&Dice::new(seed).references(), ".");
    }

    // A long list is cut up among the threads, and its first error must still be the one told.
    let pods = |labels: &str| -> String {
        (0..2500)
            .map(|n| format!("---\n{{kind: Pod, metadata: {{name: p{n}, labels: {labels}}}}}\n"))
            .collect()
    };
    for labels in ["{}", "[]"] {
        let kustomization = "resources: [pods.yaml]\nnamePrefix: a-\ncommonLabels: {a: b}";
        assert_same(
            &Project::new()
                .file("pods.yaml", pods(labels))
                .file("kustomization.yaml", kustomization),
            ".",
        );
    }
}
