//! Where kustomize silently does what nobody meant, kfx warns, and nowhere else.

use crate::support::lints::{self, Case};

#[track_caller]
fn assert_warnings(cases: Vec<Case>) {
    let mut failures = String::new();
    for case in cases {
        let outcome = case.project().kfx(["build", "."]);
        let said = &outcome.stderr;
        let is_right = match case.warning {
            [] => said.is_empty(),
            [place, words @ ..] => {
                said.starts_with(&format!("warning: {place}"))
                    && said.matches("warning: ").count() == 1
                    && words.iter().chain(&["hint: "]).all(|words| said.contains(words))
            }
        };
        if outcome.exit != 0 || !is_right || said.contains("hunter2") {
            let Case { bases, fields, file, warning } = case;
            failures += &format!("[{bases}] {fields} {file:?}: wanted {warning:?}, got:\n{said}\n");
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn a_reference_that_is_left_behind() {
    assert_warnings(lints::references());
}

#[test]
fn a_target_that_also_matches_a_former_name() {
    assert_warnings(lints::former_names());
}

#[test]
fn a_patch_that_does_not_do_what_it_says() {
    assert_warnings(lints::patches());
}

#[test]
fn shell_habits_in_an_env_file() {
    assert_warnings(lints::env_files());
}

#[test]
fn an_image_that_is_missed_or_damaged() {
    assert_warnings(lints::images());
}

#[test]
fn a_setting_that_is_missing_or_misplaced() {
    assert_warnings(lints::settings());
}

#[test]
fn a_pipelines_generator_that_misses_its_namespace() {
    let spec = "{sources: [kustomize: shop], configMapGenerator: [name: settings]}";
    let project = lints::references()[0].project();
    project.write("config.yaml", format!("{{apiVersion: kfx/v1, kind: Pipeline, spec: {spec}}}"));
    let said = project.kfx(["build", "config.yaml"]).success().stderr;
    assert!(said.contains("Deployment/shop/web still refers to `settings`"), "{said}");
}
