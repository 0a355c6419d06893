//! Follows `docs/tutorial.md` as a reader would: in one shell, from an empty folder.
//!
//! An `sh` block must print nothing. A `console` block holds commands after `$ `, each with what it
//! prints. A command must succeed, unless the page goes on to show its exit code.

use std::fs;
use std::path::Path;
use std::process::Command;

use regex::Regex;
use testbed::{ControlPlane, Tool};

use crate::standin::StandIn;
use crate::support::{Project, repository};

const SHOW_EXIT_CODE: &str = "echo $?";

/// Something that the reader types, and the output that the page shows for it.
struct Example {
    command: String,
    output: String,
}

fn examples(page: &str) -> Vec<Example> {
    let example = |command: &str, output: &str| Example {
        command: command.to_owned(),
        output: output.trim_end().to_owned(),
    };
    let mut examples = Vec::new();
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", script) => examples.push(example(script, "")),
            ("console", transcript) => {
                for entry in transcript.strip_prefix("$ ").unwrap().split("\n$ ") {
                    let (command, output) = entry.split_once('\n').unwrap_or((entry, ""));
                    examples.push(example(command, output));
                }
            }
            (language, _) => panic!("nothing would check a `{language}` block"),
        }
    }
    examples
}

/// Runs the examples in one shell. Returns the output and the exit code of each.
fn run(examples: &[Example], plane: &ControlPlane) -> Vec<(String, String)> {
    // A NUL ends each output and each exit code. The subshell restores `$?` for the next command.
    let report = r#"code=$?; printf '\000%s\000' $code; (exit $code)"#;
    let commands = examples.iter().map(|example| format!("{}\n{report}\n", example.command));
    let script = format!("exec 2>&1\n{}", String::from_iter(commands));

    let kfx = Path::new(env!("CARGO_BIN_EXE_kfx")).parent().unwrap().to_owned();
    let others = Tool::KUBERNETES_1_34.search_path().unwrap();
    let path = std::env::join_paths([kfx].into_iter().chain(std::env::split_paths(&others)));
    let project = Project::new().env("KUBECONFIG", plane.kubeconfig()).env("PATH", path.unwrap());
    let usual = project.command([""; 0]);
    let environment = usual.get_envs().filter_map(|(name, value)| Some((name, value?)));
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &script]).current_dir(project.root()).env_clear().envs(environment);

    let printed = project.run(&mut shell).stdout;
    let parts = Vec::from_iter(printed.split('\0'));
    let results = parts.chunks_exact(2).map(|pair| (pair[0].to_owned(), pair[1].to_owned()));
    let results = Vec::from_iter(results);
    assert_eq!(results.len(), examples.len(), "the shell stopped early:\n{printed}");
    results
}

/// The page shows a terminal, where progress leaves no trace. In a pipe it is a line for each
/// change and each long wait, in an order that varies.
fn without_progress(output: &str) -> String {
    let progress = Regex::new(r"(?m)^(created|configured|deleted|waiting for) \w+/.*\n").unwrap();
    progress.replace_all(output, "").trim_end().to_owned()
}

/// A `…` on a line of its own stands for any lines, and otherwise for any text within its line.
fn matches(shown: &str, printed: &str) -> bool {
    let lines = shown.lines().map(|line| match line {
        "…" => r"(.*\n)*".to_owned(),
        _ => regex::escape(line).replace('…', ".*") + r"\n",
    });
    let printed = String::from_iter(printed.lines().flat_map(|line| [line, "\n"]));
    Regex::new(&format!("^{}$", String::from_iter(lines))).unwrap().is_match(&printed)
}

#[test]
#[ignore = "needs an API server"]
fn each_command_of_the_tutorial_prints_what_the_page_shows() {
    let page = fs::read_to_string(repository().join("docs/tutorial.md")).unwrap();
    let examples = examples(&page);
    assert!(examples.iter().any(|example| example.command.starts_with("kfx run")));
    let plane = ControlPlane::start().unwrap();
    let _stand_in = StandIn::start(&plane);

    for (index, (printed, code)) in run(&examples, &plane).into_iter().enumerate() {
        let Example { command, output } = &examples[index];
        assert!(
            matches(output, &without_progress(&printed)),
            "for `{command}` the page shows\n{output}\n\nbut it printed\n{printed}"
        );
        let may_fail = examples.get(index + 1).is_some_and(|next| next.command == SHOW_EXIT_CODE);
        assert!(code == "0" || may_fail, "`{command}` exited with {code}");
    }
}
