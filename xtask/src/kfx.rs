//! Runs cargo for the chores that need the kfx binary or its tests.

use std::env;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use serde_json::Value;
use testbed::{project_root, stdout_of};

/// Returns the binary's path. `--workspace` picks the features that the tests' build has.
pub fn build(profile: &str) -> Result<PathBuf> {
    let mut cargo = cargo();
    cargo.args(["build", "--workspace", "--bin=kfx", "--profile", profile]);
    cargo.arg("--message-format=json-render-diagnostics");
    let messages = stdout_of(cargo.stderr(Stdio::inherit()))?;
    let mut messages = messages.lines().filter_map(|line| line.parse::<Value>().ok());
    let binary = messages.find_map(|message| message["executable"].as_str().map(PathBuf::from));
    binary.context("cargo built no binary")
}

pub fn cargo() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(project_root());
    // Cargo describes xtask in these. Build scripts that watch them would all run again.
    let variables = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let is_xtasks = |name: &String| {
        ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|start| name.starts_with(start))
    };
    for variable in variables.filter(is_xtasks) {
        cargo.env_remove(variable);
    }
    cargo
}
