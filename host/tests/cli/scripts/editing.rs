//! What a script finds, and what becomes of its changes.

use serde_json::json;

use super::{OBJECTS, STEP_LINE, assert_has, build, config, printed, project, run};
use crate::support::find;

const NAMES: &str =
    "def names(**filter):\n    print(*[o['metadata']['name'] for o in objects(**filter)])\n";

#[test]
fn objects_are_chosen_by_kind_name_namespace_and_labels() {
    let script = "names()
names(kind = 'Secret')
names(kind = ['Secret', 'Deployment'], namespace = None)
names(name = 'settings')
names(namespace = 'shop')
names(group = '')
names(labels = {'app': 'web', 'tier': 'front'})
";
    // Only the first round sees objects that are not dicts yet.
    let expected = "db\nweb db\nsettings\nweb settings\nsettings db\nweb\n";
    let unseen = script.lines().skip(1).map(|call| printed(&format!("{NAMES}{call}"), ""));
    assert_eq!(unseen.collect::<String>(), expected);
    assert_eq!(printed(&format!("{NAMES}{script}"), ""), format!("web settings db\n{expected}"));
}

#[test]
fn a_later_call_sees_what_the_script_has_done() {
    let script = "objects(name = 'web')[0]['metadata']['name'] = 'shop'
remove(objects(kind = 'ConfigMap')[0])
add({'apiVersion': 'v1', 'kind': 'Pod', 'metadata': {'name': 'new'}, 'spec': {'containers': [{'name': 'c'}]}})
names()
names(name = 'shop')
print(len(pods()), [c['name'] for c in containers()])
";
    assert_eq!(
        printed(&format!("{NAMES}{script}"), ""),
        "shop db new\nshop\n2 [\"web\", \"proxy\", \"migrate\", \"c\"]\n"
    );
}

#[test]
fn only_readonly_shows_what_the_step_does_not_select() {
    let script = format!(
        "{NAMES}names()\nnames(readonly = True)\nprint(len(pods()), len(pods(readonly = True)))"
    );
    assert_eq!(printed(&script, "select: {kind: ConfigMap}"), "settings\nweb settings db\n0 1\n");
}

#[test]
fn pods_and_containers_are_found_in_custom_resources_and_not_in_other_kinds() {
    let project = project(
        "for pod in pods():\n    pod['seen'] = 'pod'\nfor c in containers():\n    c['seen'] = 'container'\n\
         print(pods(objects(kind = 'ConfigMap')[0]), len(containers(pods()[0])))",
        "",
    );
    let containers = json!([{"name": "a"}]);
    let spec = json!({
        "predictor": {"containers": containers, "workerSpec": {"containers": containers}},
        "templates": [{"container": {"image": "b"}}, {"script": {"source": "no image"}}],
        "pattern": {"containers": [{"name": "*"}]},
    });
    let custom =
        json!({"apiVersion": "a.example/v1", "kind": "A", "metadata": {"name": "a"}, "spec": spec});
    let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "m"}, "containers": containers});
    project.write("objects.yaml", format!("{custom}\n---\n{map}"));

    let objects = project.build(["config.yaml"]);
    let containers = json!([{"name": "a", "seen": "container"}]);
    let worker = json!({"containers": containers, "seen": "pod"});
    let expected = json!({
        "predictor": {"containers": containers, "seen": "pod", "workerSpec": worker},
        "templates": [{"container": {"image": "b", "seen": "container"}}, spec["templates"][1]],
        "pattern": spec["pattern"],
    });
    assert_eq!(find(&objects, "A", "a")["spec"], expected);
    assert_eq!(*find(&objects, "ConfigMap", "m"), map);
    assert_eq!(project.kfx(["build", "config.yaml"]).stderr, "edit.star: [] 2\n");
}

#[test]
fn untouched_values_keep_their_type_and_text_even_in_a_list_that_changed() {
    let values = r#"[9223372036854775807, -9223372036854775808, 18446744073709551615, 9007199254740993,
        "1.10", 1.10, 1.0, 1e3, 0x10, 0o17, 0644, "yes", yes, ~, "", 2001-02-03, "é\u2028\0", {}, []]"#;
    let object = |list: &str| {
        format!("{{apiVersion: a.example/v1, kind: A, metadata: {{name: a}}, list: {list}}}")
    };
    let project =
        project("list = objects()[0]['list']\nlist.insert(0, 1 << 62)\nlist.append('2.50')", "");
    project.write("objects.yaml", object(values));
    let edited = project.kfx(["build", "config.yaml"]).success().stdout;

    project.write("edit.star", "");
    let inner = &values[1..values.len() - 1];
    project.write("objects.yaml", object(&format!("[4611686018427387904, {inner}, '2.50']")));
    assert_eq!(edited, project.kfx(["build", "config.yaml"]).success().stdout);
}

#[test]
fn a_script_that_only_reads_changes_nothing() {
    let script = "for o in objects():\n    o['metadata'] = json.decode(json.encode(o['metadata']))";
    let report = project(script, "").kfx(["run", "--dry-run", "config.yaml"]).success().stdout;
    assert!(report.starts_with("edit.star: no object changed\n"), "{report}");
}

#[test]
fn an_object_that_is_not_asked_for_is_not_converted() {
    let large = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "large"}, "spec": {"notes": "x".repeat(12 << 20)}});
    let outcome = |script| {
        let project = project(script, "limits: {memory: 16Mi}");
        project.write("large.json", large.to_string());
        let config = project.read("config.yaml").replace("yaml]", "yaml, manifests: large.json]");
        project.file("config.yaml", config).kfx(["run", "--dry-run", "config.yaml"])
    };
    outcome("pods()\ncontainers()\nobjects(kind = 'ConfigMap')").success();
    assert_has(&outcome("objects(name = 'large')").failure(), &["more than 16 MiB of memory"]);
}

#[test]
fn explain_and_a_dry_run_name_the_script_for_the_fields_that_it_changed() {
    let steps = "- use: edit.star
- script: |
    env = containers()[0]['env']
    env.insert(0, {'name': 'FIRST', 'value': '1'})
    env.append({'name': 'LAST', 'value': '2'})
- script: pass";
    let project =
        project("containers()[1]['image'] = 'proxy:2'", "").file("config.yaml", config(steps));
    let explain = |field: &str| {
        let field = format!("spec.template.spec.containers{field}");
        project.kfx(["explain", "config.yaml", "Deployment/web", &field]).success().stdout
    };
    assert_has(
        &explain("[1].image"),
        &["1. objects.yaml:16", &format!("2. edit.star: config.yaml:{STEP_LINE}")],
    );
    assert_has(&explain("[0].env[name=LAST].value"), &["script: config.yaml:7"]);
    let moved = explain("[0].env[name=B].value");
    assert!(moved.contains("objects.yaml:14") && !moved.contains("script"), "{moved}");

    let report = project.kfx(["run", "--dry-run", "config.yaml"]).success().stdout;
    assert_has(
        &report,
        &[
            "edit.star: 1 changed",
            "script (config.yaml:7): 1 changed",
            "env[0]: + FIRST\n      spec.template.spec.containers[0].env[3]: + LAST\n\n",
        ],
    );
}

#[test]
fn add_takes_a_copy_and_returns_it() {
    let script = "map = {'apiVersion': 'v1', 'kind': 'ConfigMap', 'metadata': {}}
for name in ['a', 'b', 'c']:
    map['metadata']['name'] = name
    add(map)['data'] = {'owner': name}
remove(map)
web = objects(kind = 'Deployment')[0]
containers(add(dict(web, metadata = {'name': 'canary'})))[0]['image'] = 'web:2'
copy(web)['spec'].clear()
";
    let objects = build(script);
    assert_eq!(objects.len(), 6);
    assert_eq!(
        ["a", "b"].map(|name| &find(&objects, "ConfigMap", name)["data"]["owner"]),
        ["a", "b"]
    );
    let image = |name| {
        &find(&objects, "Deployment", name)["spec"]["template"]["spec"]["containers"][0]["image"]
    };
    assert_eq!([image("web"), image("canary")], ["web:1.10", "web:2"]);

    assert_eq!(printed(script, ""), "");
    assert_has(
        &printed(&format!("{script}map['data'] = {{}}"), ""),
        &["changed after `add`", "(edit.star:4)"],
    );
}

#[test]
fn ensure_fills_in_a_field_that_is_absent_or_null() {
    let script = "d = {'null': None, 'set': [0]}\nfor key in ['null', 'set', 'absent']:\n    ensure(d, key, []).append(1)\nprint(d)";
    assert_eq!(printed(script, ""), "{\"null\": [1], \"set\": [0, 1], \"absent\": [1]}\n");
}

#[test]
fn a_template_has_the_pods_metadata_and_a_part_has_an_owner() {
    let objects = build(
        "for t in templates():\n    t['metadata'] = {'name': owner(containers(t)[0])['kind']}",
    );
    assert_eq!(
        find(&objects, "Deployment", "web")["spec"]["template"]["metadata"]["name"],
        "Deployment"
    );
}

#[test]
fn an_item_with_no_name_keeps_its_author_when_it_is_moved_and_edited() {
    let script =
        "list = objects()[0]['list']\nlist.pop(0)\nfor item in list:\n    item['effect'] = 'new'";
    let object = "apiVersion: a.example/v1\nkind: A\nmetadata: {name: a}\nlist:\n- {key: a, op: x}\n- {key: b, op: x}\n- {key: c, op: x}";
    let project = project(script, "").file("objects.yaml", object);
    for (field, line) in [("list[0].key", 6), ("list[1].op", 7)] {
        let history = project.kfx(["explain", "config.yaml", "A/a", field]).success().stdout;
        assert!(
            history.contains(&format!("objects.yaml:{line}")) && !history.contains("edit.star"),
            "{history}"
        );
    }
}

#[test]
fn a_number_that_loses_its_spelling_in_the_settings_is_warned_of() {
    assert_has(&printed("", "with: {tags: [1.10]}"), &["config.yaml:6: this setting is a number"]);
    assert_eq!(printed("", "with: {a: 1.5, b: 10, c: '1.10'}"), "");
}

#[test]
fn depends_on_takes_an_object_or_a_name() {
    let script = "map, web = objects(kind = 'ConfigMap')[0], objects(kind = 'Deployment')[0]
depends_on(map, web)
web['metadata']['name'] = 'renamed'
job = add({'apiVersion': 'batch/v1', 'kind': 'Job', 'metadata': {'name': 'j', 'namespace': 'shop'}}, beside = web)
depends_on(job, {'apiVersion': 'v1', 'kind': 'Service', 'name': 's', 'namespace': 'x'}, until = 'exists')";
    let outcome = project(script, "").kfx(["run", "--dry-run", "config.yaml", "--output", "json"]);
    let waves = outcome.success().json()["waves"].take();
    let needs = |kind: &str| {
        let mut all = waves.as_array().unwrap().iter().flat_map(|wave| wave.as_array().unwrap());
        let need = &all.find(|it| it["object"]["kind"] == kind).unwrap()["needs"][0];
        json!([need["object"]["name"], need["until"]])
    };
    assert_eq!(
        [needs("ConfigMap"), needs("Job")],
        [json!(["renamed", "ready"]), json!(["s", "exists"])]
    );
}

#[test]
fn text_is_encoded_and_decoded() {
    let script = r#"print(json.encode({"b": (1, 2.5), "a": [None, True, 1 << 63]}), json.decode("[9007199254740993, 1e999]"))
print(base64.encode("é"), base64.decode("w6k="), yaml.decode("a: [1, '1', on]"))
print(repr(yaml.encode({"a": ["1.10", 2], "b": {"c": "no"}})), repr(json.encode([1], pretty = True)))"#;
    let expected = r#"{"a":[null,true,9223372036854775808],"b":[1,2.5]} [9007199254740993, +inf]
w6k= é {"a": [1, "1", "on"]}
"a:\n- \"1.10\"\n- 2\nb:\n  c: \"no\"\n" "[\n  1\n]"
"#;
    assert_eq!(printed(script, ""), expected);
}

#[test]
fn yaml_keeps_the_comments_of_the_text_that_it_is_to_be_like() {
    let objects = build(
        "data = objects(kind = 'ConfigMap')[0]['data']
config = yaml.decode(data['config.yaml'])
config['timeout'] += 1
data['config.yaml'] = yaml.encode(config, like = data['config.yaml'])",
    );
    let text = &find(&objects, "ConfigMap", "settings")["data"]["config.yaml"];
    assert_eq!(text, "# How long to wait.\ntimeout: 6\nname: 'web'\n");
}

#[test]
fn variables_are_filled_in_the_settings_and_never_in_the_script() {
    let steps =
        "- script: print('${env:POOL} $${x}', settings)\n  with: {script: '${env:POOL}', n: 3}";
    let project = project("", "").file("config.yaml", config(steps)).env("POOL", "gpu");
    assert_eq!(
        project.kfx(["build", "config.yaml"]).success().stderr,
        "script: ${env:POOL} $${x} {\"n\": 3, \"script\": \"gpu\"}\n"
    );
}

#[test]
fn described_settings_are_typed_checked_and_given_their_defaults() {
    let script = "describe(settings = {
    'tag': {'type': 'string'},
    'replicas': {'type': 'integer', 'default': 2},
})
print(repr(settings['tag']), settings['replicas'] + 1)";
    assert_eq!(printed(script, "with: {tag: 1.10}"), "\"1.10\" 3\n");
    assert_eq!(printed(script, "with: {tag: a, replicas: '5'}"), "\"a\" 6\n");
    assert_has(&run(script, "").failure(), &["the setting `tag` is missing"]);
    assert_has(&run(script, "with: {tga: a}").failure(), &["unknown setting `tga`"]);
}

#[test]
fn kfx_fn_runs_a_script() {
    let project = project("objects(name = 'settings')[0]['data']['new'] = 'yes'", "");
    let output = project.kfx_with_stdin(["fn", "config.yaml"], OBJECTS).success().stdout;
    assert_has(&output, &["  new: \"yes\"\n", "- {name: migrate, image: \"migrate:latest\"}"]);
}
