//! The kustomize engine beside the real kustomize, Helm and git.

mod generated;
mod helm;
mod indexes;
mod lints;
mod overlays;
mod remote;

use std::process::Command;

use testbed::Tool;

use crate::support::{Outcome, Project};

/// `kustomize build ARGS`, with none of the user's settings.
fn kustomize(project: &Project, args: &[&str]) -> Outcome {
    let mut command = Command::new(Tool::KUSTOMIZE_5_8.program("kustomize").unwrap());
    command.arg("build").args(args).current_dir(project.root()).env_clear();
    project.run(command.env("HOME", project.root()).env("PATH", std::env::var_os("PATH").unwrap()))
}

/// Builds with both programs, which must print the same bytes. Answers with them.
#[track_caller]
fn assert_same(project: &Project, args: &[&str]) -> String {
    let theirs = kustomize(project, args).success().stdout;
    let ours = project.run(project.command(["build"]).args(args)).success().stdout;
    assert!(ours == theirs, "{}", similar::TextDiff::from_lines(&theirs, &ours).unified_diff());
    ours
}
