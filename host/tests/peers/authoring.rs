//! Transformers built with the real compilers, outside the checkout.

use std::fs;

use testbed::{Registry, Tool, dev_dir};

use crate::shell::Shell;
use crate::support::repository;

/// Compiling a module that holds an interpreter is slow, so of a new project only the build is
/// tried. The example, which has the same shape, is run too.
fn check_language(shell: Shell, language: &str, linters: &str) -> String {
    let shell = shell.in_copy_of(language);
    let report = shell.run("kfx transformer test");
    shell.run(linters);
    shell.run(&format!(
        "kfx transformer new fresh --lang {language}; cd fresh; kfx transformer build; {linters}"
    ));
    assert!(shell.project.path("fresh/fresh.wasm").exists());
    report
}

#[test]
#[ignore = "needs the guest compiler and docker-registry"]
fn the_commands_of_the_authors_guide_go_from_nothing_to_a_pinned_script_and_a_module() {
    let guide = fs::read_to_string(repository().join("docs/transformers.md")).unwrap();
    let blocks = guide.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
    let registry = Registry::public().unwrap();
    let shell = Shell::new(Tool::GUEST_RUST)
        .env("REGISTRY", &registry.host)
        .env("CARGO_TARGET_DIR", dev_dir().join("authoring"));
    let output = shell.run(&blocks.collect::<String>());

    assert!(output.starts_with("ok      tests/adds-the-label\n"), "{output}");
    assert!(
        output.contains("    pool: general\n") && output.contains("    pool: gpu\n"),
        "{output}"
    );
    assert_eq!(output.matches("ok      tests/adds-the-label\n").count(), 2, "{output}");
    let digests = Vec::from_iter(output.lines().filter(|line| line.starts_with("sha256:")));
    assert_eq!(digests.len(), 2, "{output}");
    assert!(shell.project.read("node-pool/kfx.lock").contains(digests[0]));
}

#[test]
#[ignore = "needs componentize-py, ruff and mypy"]
fn python_transformers_build_run_and_pass_their_linters() {
    let report = check_language(
        Shell::new(Tool::PYTHON),
        "python",
        "ruff check app.py; ruff format --check app.py; mypy",
    );
    assert_eq!(report, "ok      tests/fills-the-gaps\n");
}

#[test]
#[ignore = "needs jco, eslint and tsc"]
fn js_transformers_build_run_and_pass_their_linters() {
    let modules = Tool::JS.bin().unwrap().join("../lib/node_modules");
    let report = check_language(
        Shell::new(Tool::JS).env("NODE_PATH", modules),
        "js",
        "eslint index.js; tsc",
    );
    assert_eq!(report, "ok      tests/no-selector\nok      tests/replicated-only\n");
}
