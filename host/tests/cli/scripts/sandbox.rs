//! Each rule and limit of the sandbox, met by a script.

use super::{assert_has, printed, run};
use crate::support::find;

const SECRET: &str = "secret = objects(kind = 'Secret')[0]\n";

#[test]
fn an_endless_loop_is_stopped() {
    let script = "for a in range(1 << 30):\n    for b in range(1 << 30):\n        pass";
    let message = run(script, "limits: {time: 1s}").failure();
    assert_has(&message, &["edit.star failed: it ran for more than 1s", "`limits.time`"]);
}

#[test]
fn deep_recursion_is_stopped() {
    let down = "def down(n):\n    return [down(n - 1) for _ in [1]] if n else 0\n";
    run(&format!("{down}down(150)"), "").success();
    assert_has(
        &run(&format!("{down}down(-1)"), "").failure(),
        &["edit.star:2: ", "recursed too deeply", "more calls"],
    );

    let nested = "x = []\nfor _ in range(1000000):\n    x = [x]\n";
    for script in [
        format!("{nested}repr(x)"),
        format!("x = {}1{}", "[".repeat(100_000), "]".repeat(100_000)),
        format!("x = 1{}", " + x".repeat(100_000)),
    ] {
        assert_has(&run(&script, "").failure(), &["recursed too deeply"]);
    }
}

#[test]
fn a_huge_value_is_stopped() {
    for script in [
        "x = 'x' * (1 << 30)",
        "x = 'xxx' * (1 << 30)",
        "x = 'xxxx' * (1 << 30)",
        "x = [1] * (1 << 30)",
        "x = list(range(1 << 30))",
        "x = 'x'\nfor _ in range(64):\n    x += x",
    ] {
        let message = run(script, "limits: {memory: 64Mi}").failure();
        assert_has(&message, &["edit.star failed: ", "memory"]);
        assert!(!message.contains("panicked") && !message.contains("crashed"), "{message}");
    }
}

#[test]
fn a_flood_of_messages_objects_or_output_is_stopped() {
    let map = "{'apiVersion': 'v1', 'kind': 'ConfigMap', 'metadata': {'name': str(n)}}";
    for (statement, limit) in [
        ("print('x' * 1000)", "logged more than 4 MiB"),
        ("deny(None, 'x' * 100)", "logged more than 4 MiB"),
        (&format!("add({map})"), "added more than 50000 objects"),
    ] {
        assert_has(
            &run(&format!("for n in range(50001):\n    {statement}"), "").failure(),
            &[limit],
        );
    }
    let message = run("objects()[0]['lists'] = [[]] * 1500000", "").failure();
    assert_has(&message, &["output takes more than 256 MiB"]);
}

#[test]
fn a_secrets_data_needs_the_capability() {
    let read =
        format!("{SECRET}print(base64.decode(secret['data']['password']) == 'sword' + 'fish')");
    assert_has(
        &run(&read, "").failure(),
        &["edit.star:2: ", "add `secrets` to the step's `allow`"],
    );
    assert_eq!(printed(&read, "allow: [secrets]"), "True\n");
    assert_eq!(printed(&format!("{SECRET}print(*secret)"), ""), "apiVersion kind metadata\n");
}

#[test]
fn a_secrets_value_is_masked_in_whatever_a_script_says() {
    for statement in
        ["print(word)", "warn(secret, word)", "deny(secret, word)", "fail(word)", "{}[word]"]
    {
        let script =
            format!("{SECRET}word = base64.decode(secret['data']['password'])\n{statement}");
        let message = run(&script, "allow: [secrets]").stderr;
        assert!(message.contains("***") && !message.contains("swordfish"), "{message}");
    }
}

#[test]
fn only_a_secrets_metadata_can_be_changed_without_the_capability() {
    let label = format!("{SECRET}secret['metadata']['labels'] = {{'a': 'b'}}\n");
    let objects = super::build(&label);
    let secret = find(&objects, "Secret", "db");
    assert_eq!(
        [&secret["metadata"]["labels"]["a"], &secret["data"]["password"]],
        ["b", "c3dvcmRmaXNo"]
    );

    for (statement, deed) in [
        ("secret['data'] = {}", "change `data` of Secret/data/db"),
        ("remove(secret)", "remove Secret/data/db"),
    ] {
        let script = format!("{label}{statement}");
        assert_has(&run(&script, "").failure(), &["edit.star:3: ", deed, "add `secrets`"]);
        run(&script, "allow: [secrets]").success();
    }
}

#[test]
fn a_forbidden_change_is_not_blamed_on_a_line_that_changed_nothing() {
    let script = format!("{SECRET}secret.setdefault('metadata', {{}})\nsecret['type'] = 'a'");
    assert_has(&run(&script, "").failure(), &["error: config.yaml:6: ", "change `type` of"]);
}

#[test]
fn a_copy_of_a_secret_that_has_lost_its_data_is_warned_of() {
    let script = format!("{SECRET}add(dict(secret, metadata = {{'name': 'copy'}}))");
    assert_has(&printed(&script, ""), &["adds a Secret with no data", "(edit.star:2)"]);
    assert_eq!(printed(&script, "allow: [secrets]"), "");
}

#[test]
fn a_secret_cannot_be_dropped_or_replaced_in_another_way() {
    for statement in [
        "secret['metadata']['annotations'] = {'config.kubernetes.io/local-config': 'true'}",
        "secret['metadata']['ownerReferences'] = [{'uid': 'gone'}]",
        "secret['kind'] = 'ConfigMap'",
        "secret.clear()",
        "add(dict(secret, metadata = dict(secret['metadata'])))\nsecret['metadata']['name'] = 'old'",
    ] {
        assert_has(
            &run(&format!("{SECRET}{statement}"), "").failure(),
            &["Secret/data/db", "`secrets`"],
        );
    }
}

#[test]
fn an_object_outside_select_cannot_be_touched() {
    let head = "web = objects(kind = 'Deployment', readonly = True)[0]\nprint('once')";
    for (statement, verb) in [
        ("web['spec']['replicas'] = 2", "change `spec.replicas` of"),
        ("web['metadata'].pop('labels')", "change `metadata.labels` of"),
        (
            "containers(web)[0]['env'][1]['value'] = 'yes'",
            "change `spec.template.spec.containers` of",
        ),
        ("containers(web)[0]['env'].pop()", "change `spec.template.spec.containers` of"),
        ("remove(web)", "remove"),
        ("depends_on(web, objects()[0])", "give a dependency to"),
    ] {
        for step in ["select: {kind: ConfigMap}", "exclude: {name: web}"] {
            let message = run(&format!("{head}\n{statement}\nx = 1"), step).failure();
            let deed =
                format!("edit.star:3: edit.star failed: it may not {verb} Deployment/shop/web");
            assert_has(&message, &[&deed, "have `select` take in {kind: Deployment, name: web}"]);
            assert_eq!(message.matches("once").count(), 1);
        }
    }
}

#[test]
fn lookup_needs_the_capability() {
    let script = "print(lookup({'apiVersion': 'v1', 'kind': 'Namespace', 'name': 'shop'}))";
    assert_has(&run(script, "").failure(), &["may not look up Namespace/shop without `lookup`"]);
    assert_eq!(printed(script, "allow: [lookup]"), "None\n");
}

#[test]
fn an_invalid_object_a_duplicate_and_a_cycle_are_refused() {
    for (statement, fault) in [
        ("web['metadata']['labels'] = []", "`metadata.labels` is not a map of strings"),
        ("add(dict(web))", "two objects named Deployment/shop/web"),
        ("depends_on(web, map)\ndepends_on(map, web)", "cycle"),
    ] {
        assert_has(&run(&format!("web, map, _ = objects()\n{statement}"), "").failure(), &[fault]);
    }
}

#[test]
fn a_script_cannot_control_the_terminal() {
    assert!(!printed("print('\\x1b[2J')\nwarn(None, '\\x1b[2J')", "").contains('\x1b'));
}
