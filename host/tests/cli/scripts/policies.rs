//! `deny` and `warn`.

use super::{assert_has, project, run};

const NO_LATEST: &str = "for container in containers():
    if container['image'].endswith(':latest'):
        deny(container, container['name'] + ' is not pinned')
";

#[test]
fn each_violation_has_its_object_the_manifests_line_and_the_scripts_line() {
    let script = format!(
        "{NO_LATEST}deny(objects(kind = 'ConfigMap')[0], 'too plain')\ndeny(None, 'no Namespace')"
    );
    assert_has(
        &run(&script, "").failure(),
        &[
            "edit.star failed: 4 violations",
            "objects.yaml:15: Deployment/shop/web: proxy is not pinned (edit.star:3)",
            "objects.yaml:8: Deployment/shop/web: migrate is not pinned (edit.star:3)",
            "objects.yaml:18: ConfigMap/shop/settings: too plain (edit.star:4)",
            " no Namespace (edit.star:5)",
        ],
    );
}

#[test]
fn every_violation_is_listed_however_many_there_are() {
    let message = run("for n in range(300):\n    deny(objects()[0], 'rule %d' % n)", "").failure();
    assert_eq!(message.matches("Deployment/shop/web: rule ").count(), 300);
}

#[test]
fn a_warning_does_not_fail_the_command() {
    let outcome = run(&NO_LATEST.replace("deny", "warn"), "").success();
    assert_has(&outcome.stdout, &["kind: Deployment"]);
    assert_eq!(outcome.stderr.matches("warning: edit.star: objects.yaml:").count(), 2, "{outcome}");
}

#[test]
fn a_policy_may_be_about_an_object_that_is_read_only_added_or_removed() {
    let script = "deny(objects(kind = 'Deployment', readonly = True)[0], 'a')
map = objects(kind = 'ConfigMap')[0]
map['new'] = {}
deny(map['new'], 'b')
remove(map)
deny(add({'apiVersion': 'v1', 'kind': 'Pod', 'metadata': {'name': 'p'}}), 'c')";
    assert_has(
        &run(script, "select: {kind: ConfigMap}").failure(),
        &["Deployment/shop/web: a", "objects.yaml:18: ConfigMap/shop/settings: b", "Pod/p: c"],
    );
}

#[test]
fn a_misspelt_kind_is_warned_of_and_an_absent_one_is_not() {
    let project = project(
        "objects(kind = 'Job')\nobjects(kind = 'deployments')\nobjects(kind = 'Secret', name = 'x')\nobjects(kind = 'pods')",
        "",
    );
    let messages = project.kfx(["build", "config.yaml"]).success().stderr;
    assert_has(
        &messages,
        &["no object has the kind `deployments`; is it `Deployment`? (edit.star:2)"],
    );
    assert_eq!(messages.matches("warning").count(), 2);
    assert_has(&messages, &["`pods` is no kind"]);
}
