//! An error or a warning points at the line that it is about.
//!
//! Each line of a config that builds is spoiled in turn. If a message then quotes what was planted,
//! it must point at that line. A message about a whole target or object may point at its start.

use kfx::{Config, LoadOptions};
use regex::Regex;

use crate::support::{Project, copy_folder, repository};

const PLANTED: &str = "planted";

/// The line with its key misspelt, and with values that few fields can take.
fn spoil(line: &str) -> Vec<String> {
    let parts = Regex::new(r"^(?<indent>[ -]*)(?:(?<key>[\w$.]+):(?: |$))?(?<value>.*)$").unwrap();
    let parts = parts.captures(line).unwrap();
    let (indent, value) = (&parts["indent"], &parts["value"]);
    let key = parts.name("key").map(|key| key.as_str());
    let mut lines = Vec::from_iter(key.map(|_| format!("{indent}{PLANTED}: {value}")));
    if !matches!(value, "" | "|") {
        let start = key.map_or(indent.to_owned(), |key| format!("{indent}{key}: "));
        let values = [PLANTED.to_owned(), format!("({PLANTED}"), format!("{{{PLANTED}: 1}}")];
        lines.extend(values.map(|value| format!("{start}{value}")));
    }
    lines
}

/// Each message as its first line, which has the place, and its whole text.
fn messages(project: &Project, config: &str) -> Vec<(String, String)> {
    let build = Config::load(project.path(config), LoadOptions::default());
    match build.and_then(|config| config.build()) {
        Ok(build) => build
            .warnings()
            .iter()
            .map(|warning| (warning.to_string(), warning.to_string()))
            .collect(),
        Err(error) => vec![(error.to_string(), format!("{:#}", anyhow::Error::from(error)))],
    }
}

/// Whether the map that starts on the first of `lines` goes on to the last.
fn encloses(lines: &[&str]) -> bool {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '-']).len();
    lines.iter().all(|line| indent(line) >= indent(lines[0]))
}

/// Spoils `file`, which is part of `config`. At least `quoted` messages must quote the mistake.
#[track_caller]
fn check(config: &str, file: &str, quoted: usize) {
    let project = Project::new();
    copy_folder(&repository().join("host/tests/cli/carets/sample"), project.root());
    Config::load(project.path(config), LoadOptions::default()).unwrap().build().unwrap();
    let text = project.read(file);
    let names_a_whole =
        Regex::new(r"the target \{|there is no .* to patch|which is not in the build").unwrap();
    let (mut checked, mut misplaced) = (0, Vec::new());
    for (index, line) in text.lines().enumerate() {
        for spoiled in spoil(line) {
            let mut lines = Vec::from_iter(text.lines());
            lines[index] = &spoiled;
            project.write(file, lines.join("\n"));
            for (headline, text) in messages(&project, config) {
                let planted = index + 1;
                let is_at = |line: usize| headline.contains(&format!("{file}:{line}: "));
                let is_right = match names_a_whole.is_match(&headline) {
                    true => {
                        (1..=planted).any(|line| is_at(line) && encloses(&lines[line - 1..planted]))
                    }
                    false => is_at(planted),
                };
                checked += usize::from(text.contains(PLANTED));
                if text.contains(PLANTED) && !is_right {
                    misplaced.push(format!("line {planted} `{}`: {headline}", spoiled.trim()));
                }
            }
        }
    }
    assert!(misplaced.is_empty(), "{}", misplaced.join("\n"));
    assert!(checked >= quoted, "only {checked} messages quote the mistake");
}

#[test]
fn in_a_kustomization() {
    check("overlay", "overlay/kustomization.yaml", 100);
}

#[test]
fn in_a_kfdef() {
    check("kfdef.yaml", "kfdef.yaml", 10);
}

#[test]
fn in_a_pipeline() {
    check("pipeline.yaml", "pipeline.yaml", 40);
}
