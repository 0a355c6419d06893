//! `kfx transformer`, on a script.

use super::{assert_has, project};
use crate::support::{Outcome, Project};

fn started() -> Project {
    let project = Project::new().env("PATH", "");
    project.kfx(["transformer", "new", "team", "--lang", "starlark"]).success();
    project
}

fn transformer(project: &Project, args: &[&str]) -> Outcome {
    project.run(project.command(["transformer"]).args(args).current_dir(project.path("team")))
}

#[test]
fn a_new_script_passes_its_test_with_nothing_installed_and_fails_it_once_changed() {
    let project = started();
    assert!(!project.path("team/vendor").exists());
    assert_eq!(transformer(&project, &["test"]).success().stdout, "ok      tests/adds-the-label\n");
    assert_has(&transformer(&project, &["build"]).success().stderr, &["needs no build"]);
    assert_has(&transformer(&project, &["update"]).success().stderr, &["nothing to update"]);

    project.write("team/team.star", project.read("team/team.star").replace("platform", "ml"));
    assert_has(&transformer(&project, &["test"]).stderr, &["+    example.com/team: ml"]);
    transformer(&project, &["test", "--update"]).success();
    transformer(&project, &["test", "--module", "team.star"]).success();
}

#[test]
fn a_case_has_settings_live_objects_an_error_and_the_capabilities_that_the_script_asks_for() {
    let project = started();
    let script = "describe(capabilities = ['secrets', 'lookup'])
for secret in objects(kind = 'Secret'):
    if lookup(secret)['data'] != secret['data']:
        deny(secret, settings['text'])";
    let secret = |value| {
        format!("{{apiVersion: v1, kind: Secret, metadata: {{name: a}}, data: {{a: {value}}}}}")
    };
    project.write("team/team.star", script);
    project.write("team/tests/differs/input.yaml", secret("YQ=="));
    project.write("team/tests/differs/live.yaml", secret("Yg=="));
    project.write("team/tests/differs/settings.yaml", "text: would change");
    project.write("team/tests/differs/error.txt", "Secret/a: would change");
    transformer(&project, &["test", "tests/differs"]).success();
}

#[test]
fn a_case_can_expect_warnings() {
    let project = started();
    project
        .write("team/team.star", project.read("team/team.star") + "    warn(object, 'is unowned')");
    for (expected, exit) in
        [("ConfigMap/greeting: is unowned\r\n", 0), ("", 1), ("other", 1), ("is\nis", 1)]
    {
        project.write("team/tests/adds-the-label/warnings.txt", expected);
        assert_eq!(transformer(&project, &["test"]).exit, exit, "{expected}");
    }
}

#[test]
fn inspect_shows_what_a_script_says_of_itself_and_does_not_run_it() {
    insta::assert_snapshot!(transformer(&started(), &["inspect", "team.star"]).success().stdout, @r#"
    team 0.1.0
    Labels every object with the team that owns it.

    capabilities: none
    settings:
      team: string, default "platform"
          Who owns these objects.
    "#);

    let shadowed = project("def describe(x):\n    fail(x)\ndescribe(1)", "");
    let outline = shadowed.kfx(["transformer", "inspect", "edit.star"]).success().stdout;
    assert_has(&outline, &["capabilities: none", "settings: not described"]);
}

#[test]
fn a_script_that_does_not_parse_is_not_pushed() {
    let project = project("if True", "");
    let outcome = project.kfx(["transformer", "push", "edit.star", "oci://127.0.0.1:1/edit:1"]);
    assert_has(&outcome.failure(), &["edit.star:1: ", "Parse error"]);
}
