//! What a script's author is told of a mistake.

use super::{STEP_LINE, assert_has, config, project, run};

#[test]
fn a_mistake_has_its_line_and_the_calls_that_led_there() {
    let script = "def inner(pod):
    return pod['contianers']

def outer(pod):
    print('looking')
    return [inner(pod)]

outer(pods()[0])
";
    insta::assert_snapshot!(run(script, "").failure(), @r#"
    edit.star: looking
    error: edit.star:2: edit.star failed: Key `"contianers"` was not found
      |
    2 |     return pod['contianers']
      |     ^^^^^^^^^^^^^^^^^^^^^^^^
      |
      = cause: in `inner`, called at edit.star:6
               in `outer`, called at edit.star:8
      = hint: did you mean `containers`?
    "#);
}

#[test]
fn a_mistake_in_an_inline_script_has_the_configs_line() {
    for (step, below) in [
        ("- script: pds()", 0),
        ("- script: 'pds()'", 0),
        ("- script: |-\n    pds()", 1),
        ("- script: |\n    x = 1\n    pds()", 2),
        ("- script: |\n\n\n    # Blank lines come first.\n    pds()", 4),
        ("- with: {a: 1}\n  script: |-  # a comment\n    x = 1\n\n    pds()", 4),
    ] {
        let project = project("", "").file("config.yaml", config(step));
        let place = format!("error: config.yaml:{}: script failed", STEP_LINE + below);
        assert_has(
            &project.kfx(["build", "config.yaml"]).failure(),
            &[&place, "did you mean `pods`?"],
        );
    }
}

#[test]
fn a_script_with_several_lines_in_quotes_counts_its_own() {
    let project = project("", "").file("config.yaml", config(r#"- script: "x = 1\npds()""#));
    assert_has(&project.kfx(["build", "config.yaml"]).failure(), &["config.yaml:6: script:2: "]);
}

#[test]
fn each_kind_of_mistake_is_named_on_its_line() {
    for (statement, parts) in [
        ("if True", &["Parse error"][..]),
        ("load('other.star', 'x')", &["`load` is not allowed"]),
        ("fail('no pool')", &["no pool"]),
        ("pods()[0].setdefalt('a', 1)", &["did you mean `setdefault`?"]),
        ("json.encod(1)", &["did you mean `encode`?"]),
        ("settings['pol']", &["did you mean `pool`?"]),
        ("pods()[0]['tolerations']", &["use `.get(\"tolerations\")`"]),
        ("objects(lables = {})", &["no parameter `lables`", "did you mean `labels`?"]),
        ("objects(labels = 'app=web')", &["`labels` takes a dict"]),
        ("objects(kind = 1)", &["`kind` takes a string"]),
        ("settings['size']", &["add it under the step's `with`"]),
        ("settings.pool", &["write `[\"pool\"]`"]),
        ("{'a': None}['a']['b'] = 1", &["such as None", "`ensure("]),
        ("{'a': None}['a'].get('b')", &["None has no `get`", "`ensure("]),
        ("x is None", &["use `==`"]),
        ("isinstance(x, int)", &["`type(x)`"]),
        ("describe(settings = {'a': {'type': 'str'}})", &["the `type` of `a`"]),
        ("(lambda: [describe()])()", &["at the top level"]),
        ("containers(objects()[1].get('spec'))", &["an object is a dict"]),
        ("pods('web')", &["an object is a dict"]),
        ("deny({'a': 1}, 'x')", &["not part of any object"]),
        ("remove(pods()[0])", &["takes a whole object"]),
        ("add({'apiVersion': 'v1', 'kind': 'Pod'})", &["`metadata.name`"]),
        ("add(objects()[0])", &["Deployment/shop/web, which is in the list already"]),
        ("depends_on(objects()[0], objects()[1], until = 'done')", &["`until` is `ready`"]),
        ("json.decode('{')", &["not valid JSON"]),
        ("json.encode({'a': [1 << 64]})", &["`a[0]` is an integer of more than 64 bits"]),
        ("yaml.decode('a: [')", &["cannot decode this YAML"]),
        ("base64.decode('/w==')", &["not text"]),
        ("describe(settings = x)", &["only values that are written out"]),
        ("describe(capabilities = ['root'])", &["`secrets` or `lookup`"]),
    ] {
        let message = run(&format!("x = 1\n{statement}\n"), "with: {pool: a}").failure();
        assert_has(&message, &["error: edit.star:2: edit.star failed: "]);
        assert_has(&message, parts);
    }
}

#[test]
fn a_value_that_no_object_can_hold_is_named_with_its_field() {
    for (value, reason) in [
        ("[len]", "`spec.a[0]` is a function"),
        ("{1: 2}", "`spec.a` has a key of type int"),
        ("float('nan')", "`spec.a` is not a finite number"),
        ("web", "holds itself"),
        ("{'metadata': {'labels': {'a/b': 1}}}", "`a/b` in its labels is not a string"),
    ] {
        let message = run(&format!("web = objects()[0]\nweb['spec']['a'] = {value}"), "").failure();
        assert_has(&message, &["Deployment/shop/web: ", reason]);
    }
}

#[test]
fn a_step_has_use_or_script_and_each_says_when_the_other_was_meant() {
    for (step, advice) in [
        ("- {use: edit.star, script: pass}", "exactly one of `use` and `script`"),
        ("- {with: {}}", "exactly one of `use` and `script`"),
        ("- script: ./edit.star", "write `use: ./edit.star`"),
        ("- use: script", "write the script under `script`"),
    ] {
        let project = project("", "").file("config.yaml", config(step));
        let place = format!("config.yaml:{STEP_LINE}: ");
        assert_has(&project.kfx(["build", "config.yaml"]).failure(), &[&place, advice]);
    }
}
