//! The command lines in the help and in the manual are ones that kfx takes.

use std::fs;
use std::path::Path;

use clap::{CommandFactory, Parser};

use super::Cli;

/// The kfx commands in `text`, up to any pipe, redirection or comment.
fn command_lines(text: &str) -> Vec<Vec<String>> {
    let text = text.replace("\\\n", " ");
    let lines = text.lines().map(|line| line.trim().trim_start_matches("$ "));
    let words = |line: &str| {
        let words =
            line.split_whitespace().take_while(|word| !word.starts_with(['|', '>', '<', '#', '&']));
        words.map(|word| word.trim_matches(['\'', '"']).to_owned()).collect()
    };
    lines.filter(|line| line.starts_with("kfx ")).map(words).collect()
}

#[track_caller]
fn assert_accepted(lines: Vec<Vec<String>>) {
    for line in lines {
        match Cli::try_parse_from(&line) {
            Err(error) if error.use_stderr() => panic!("{}\n{error}", line.join(" ")),
            _ => {}
        }
    }
}

#[test]
fn each_command_has_an_example_that_parses() {
    let mut commands = vec![Cli::command()];
    while let Some(command) = commands.pop() {
        let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        assert!(examples.contains("kfx ") && examples.contains(command.get_name()), "{command}");
        assert_accepted(command_lines(&examples));
        commands.extend(command.get_subcommands().cloned());
    }
}

#[test]
fn each_command_line_in_the_manual_parses() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let entries =
        |folder| fs::read_dir(root.join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let pages =
        entries(".").chain(entries("docs")).chain(entries("examples").map(|e| e.join("README.md")));
    let mut lines = Vec::new();
    for page in
        pages.filter(|page| page.is_file() && page.extension().is_some_and(|end| end == "md"))
    {
        let text = fs::read_to_string(page).unwrap();
        let blocks = text.split("```").skip(1).step_by(2);
        lines.extend(blocks.filter(|block| block.starts_with("sh")).flat_map(command_lines));
    }
    assert!(!lines.is_empty());
    assert_accepted(lines);
}
