//! The examples in the README and the manual are run as they are printed.

use std::fs;

use crate::support::{Project, repository};

/// Each fenced block in `language`, with the name of its page.
fn blocks(language: &str) -> Vec<(String, String)> {
    let docs = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs
        .filter(|page| page.extension().unwrap() == "md")
        .chain([repository().join("README.md")]);
    let mut blocks = Vec::new();
    for page in pages {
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
    regex::Regex::new(&format!("(?s)^{}$", parts.join(".*"))).unwrap().is_match(actual.trim_end())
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
fn each_built_ins_example_runs_on_dex() {
    let project = Project::new()
        .with_examples()
        .env("HTTP_PROXY", "http://proxy.example")
        .env("HTTPS_PROXY", "");
    project.write("corp-ca.crt", project.read("examples/corporate/corp-ca.crt"));
    let mut steps = blocks("yaml");
    steps.retain(|(page, block)| page.ends_with("built-ins.md") && block.starts_with("- use: "));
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
fn the_published_schema_is_the_one_that_the_types_give() {
    let published = fs::read_to_string(repository().join("docs/pipeline.schema.json")).unwrap();
    let generated = Project::new().kfx(["schema"]).success().stdout;
    assert!(published == generated, "run `cargo run -- schema > docs/pipeline.schema.json`");
}
