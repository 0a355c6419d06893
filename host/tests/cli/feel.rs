//! How kfx behaves towards shells, pipes and people.

use std::process::Stdio;

use crate::support::Project;

fn project() -> Project {
    let object = |n| format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: c{n}}}\n");
    let objects: String = (0..3000).map(object).collect();
    Project::new()
        .file("kustomization.yaml", "resources: [objects.yaml]")
        .file("objects.yaml", objects)
}

#[test]
fn a_reader_that_leaves_early_is_no_error() {
    let project = project();
    let mut kfx = project
        .command(["build", "."])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(kfx.stdout.take());
    let output = kfx.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    let project = project();
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let stderr = project.run(project.command(["build", "."]).stdout(full)).failure();
    assert!(stderr.contains("No space left on device"), "{stderr}");
}

#[test]
fn colour_is_for_terminals_and_gives_way_to_no_color() {
    let has_colour =
        |project: &Project| project.kfx(["build", "gone.yaml"]).failure().contains('\x1b');
    let piped = Project::new();
    assert!(!has_colour(&piped));
    let forced = piped.env("CLICOLOR_FORCE", "1");
    assert!(has_colour(&forced));
    assert!(!has_colour(&forced.env("NO_COLOR", "0")));
}

#[test]
fn verbose_logs_the_time_of_each_stage_to_stderr() {
    let outcome = project().kfx(["build", ".", "-v"]).success();
    assert!(outcome.stderr.contains("rendering a kustomization took "), "{}", outcome.stderr);
    assert!(!outcome.stdout.contains("took"));
}

#[test]
fn wrong_usage_exits_with_2() {
    let project = Project::new();
    for args in [&[][..], &["build"], &["build", ".", "--repo", "x"], &["explain", "."], &["biuld"]]
    {
        assert_eq!(project.kfx(args).exit, 2, "{args:?}");
    }
}

#[test]
fn version_completions_and_man_pages_are_printed() {
    let project = Project::new();
    let printed = |args: &[&str]| project.kfx(args).success().stdout;
    assert_eq!(printed(&["--version"]), concat!("kfx ", env!("CARGO_PKG_VERSION"), "\n"));
    for shell in ["bash", "zsh", "fish"] {
        assert!(printed(&["completion", shell]).contains("kustomize-version"));
    }
    assert!(printed(&["man"]).contains(".TH kfx 1"));
    printed(&["man", "-o", "man"]);
    assert!(project.read("man/kfx-build.1").contains("kustomize"));
}
