//! The examples in the README and the manual are run as they are printed, and their links resolve.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::{Project, repository};

/// The README, and each page of the manual.
fn pages() -> Vec<PathBuf> {
    let entries = |folder| fs::read_dir(repository().join(folder)).unwrap();
    let paths = ["docs", "docs/built-ins"].into_iter().flat_map(entries);
    let paths = paths.map(|entry| entry.unwrap().path());
    let pages = paths.filter(|path| path.extension().is_some_and(|end| end == "md"));
    pages.chain([repository().join("README.md")]).collect()
}

/// Each fenced block in `language`, with the name of its page.
fn blocks(language: &str) -> Vec<(String, String)> {
    let mut blocks = Vec::new();
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let fenced =
            text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
        let wanted = fenced.filter(|(info, _)| *info == language);
        blocks.extend(wanted.map(|(_, body)| (page.display().to_string(), body.to_owned())));
    }
    blocks
}

/// In `expected`, `…` stands for any text.
fn matches(expected: &str, actual: &str) -> bool {
    let parts: Vec<String> = expected.trim_end().split('…').map(regex::escape).collect();
    Regex::new(&format!("(?s)^{}$", parts.join(".*"))).unwrap().is_match(actual.trim_end())
}

#[test]
fn transcripts_on_the_examples_are_what_kfx_prints() {
    let project = Project::new().with_examples();
    let mut count = 0;
    for (page, block) in blocks("console") {
        for command in format!("\n{block}").split("\n$ ").skip(1) {
            let (line, expected) = command.split_once('\n').unwrap_or((command, ""));
            let Some(args) = line.strip_prefix("kfx ").filter(|args| args.contains(" examples/"))
            else {
                continue;
            };
            let printed =
                project.kfx(args.split(' ').map(|word| word.trim_matches('\''))).success().stdout;
            assert!(matches(expected, &printed), "{page}: `{line}` printed\n{printed}");
            count += 1;
        }
    }
    assert!(count > 0);
}

#[test]
fn pipelines_on_the_examples_build() {
    let project = Project::new().with_examples();
    let mut pipelines = blocks("yaml");
    pipelines.retain(|(_, block)| block.contains("kind: Pipeline") && block.contains(" examples/"));
    assert!(!pipelines.is_empty());
    for (page, block) in pipelines {
        let outcome = project.kfx_with_stdin(["build", "-"], &block);
        assert!(
            outcome.exit == 0 && outcome.stdout.contains("kind: Deployment"),
            "{page}: {}",
            outcome.stderr
        );
    }
}

#[test]
fn each_built_ins_example_and_each_script_runs_on_dex() {
    let project = Project::new()
        .with_examples()
        .env("HTTP_PROXY", "http://proxy.example")
        .env("HTTPS_PROXY", "");
    project.write("corp-ca.crt", project.read("examples/corporate/corp-ca.crt"));
    let mut steps = blocks("yaml");
    steps.iter_mut().for_each(|(_, block)| *block = block.replacen("transformers:\n", "", 1));
    steps.retain(|(page, block)| {
        page.contains("/built-ins/") && block.starts_with("- use: ")
            || block.trim_start().starts_with("- script: ")
    });
    assert!(!steps.is_empty());
    for (page, block) in steps {
        let indented: String = block.lines().map(|line| format!("  {line}\n")).collect();
        let config = format!(
            "apiVersion: kfx/v1\nkind: Pipeline\nspec:\n  sources: [kfdef: examples/dex/kfdef.yaml]\n  transformers:\n{indented}"
        );
        let outcome = project.kfx_with_stdin(["build", "-"], &config);
        assert_eq!(outcome.exit, 0, "{page}:\n{block}\n{}", outcome.stderr);
    }
}

#[test]
fn each_built_in_has_a_page_that_the_index_links_to() {
    let index = fs::read_to_string(repository().join("docs/built-ins.md")).unwrap();
    let listed = Project::new().kfx(["transformer", "list", "--output", "json"]).success().json();
    let names = Vec::from_iter(listed.as_array().unwrap().iter().map(|entry| &entry["name"]));
    assert!(!names.is_empty());
    for name in names {
        let link = format!("(built-ins/{}.md)", name.as_str().unwrap());
        assert!(index.contains(&link), "docs/built-ins.md has no link {link}");
    }
}

/// The text of a page, without its fenced blocks.
fn prose(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let title = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        title.chars().filter(|&c| c.is_alphanumeric() || "-_".contains(c)).collect()
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn each_relative_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^):#]*)#?([^):]*)\)").unwrap();
    let mut count = 0;
    for page in pages() {
        for (whole, [path, anchor]) in link.captures_iter(&prose(&page)).map(|c| c.extract()) {
            let target = if path.is_empty() { page.clone() } else { page.with_file_name(path) };
            let resolves = target.exists()
                && (anchor.is_empty() || anchors(&target).iter().any(|found| found == anchor));
            assert!(resolves, "{}: {whole} leads nowhere", page.display());
            count += 1;
        }
    }
    assert!(count > 0);
}

#[test]
fn the_published_schema_is_the_one_that_the_types_give() {
    let published = fs::read_to_string(repository().join("docs/pipeline.schema.json")).unwrap();
    let generated = Project::new().kfx(["schema"]).success().stdout;
    assert!(published == generated, "run `cargo run -- schema > docs/pipeline.schema.json`");
}
