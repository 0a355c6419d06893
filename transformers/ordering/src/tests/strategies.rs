use super::*;

fn arrange(settings: &str) -> Outcome {
    let objects = [
        webhook("guard", "a/guard", "/none"),
        object("example.com/v1", "Widget", "a/w", ""),
        core("Service", "a/b"),
        core("Service", "a-b/a"),
        crd("example.com", "Widget", "widgets", "Namespaced"),
        core("Secret", "a/s"),
    ];
    test(objects).settings(settings).run_twice()
}

fn short_names(outcome: &Outcome) -> String {
    Vec::from_iter(outcome.objects.iter().map(|object| Ref::of(object).name)).join(" ")
}

#[test]
fn each_strategy_has_its_order() {
    for (settings, expected) in [
        ("", "widgets.example.com s b a w guard"),
        ("strategy: kind", "s widgets.example.com b a guard w"),
        ("strategy: legacy", "widgets.example.com s a b w guard"),
        ("strategy: as-is", "guard w b a widgets.example.com s"),
        ("{strategy: kind, kinds: [Service]}", "b a s widgets.example.com guard w"),
        ("kinds: [Widget, Service]", "b a widgets.example.com w s guard"),
    ] {
        assert_eq!(short_names(&arrange(settings)), expected, "{settings}");
    }
}

#[test]
fn in_list_order_each_object_waits_for_the_last_and_for_its_crd() {
    let outcome = arrange("strategy: legacy");
    assert_eq!(needs(&outcome, "Service/a/b"), ["Service/a-b/a exists"]);
    assert_eq!(
        needs(&outcome, "Widget/a/w"),
        ["CustomResourceDefinition/widgets.example.com ready", "Service/a/b exists"]
    );
    assert!(outcome.warnings().is_empty());
}

#[test]
fn a_list_order_that_cannot_install_is_kept_with_a_warning() {
    assert_eq!(
        arrange("strategy: as-is").warnings(),
        ["Widget/a/w: it comes before CustomResourceDefinition/widgets.example.com, \
          so a first install will fail\nhint: use `strategy: dependencies`"]
    );
}

#[test]
fn an_annotation_against_the_list_order_is_a_cycle() {
    let objects = [core("Secret", "a/x").after("/namespaces/a/Secret/y"), core("Secret", "a/y")];
    let error = test(objects).settings("strategy: as-is").error();
    assert!(error.contains("Secret/a/x -> Secret/a/y -> Secret/a/x"), "{error}");
}

#[test]
fn a_kind_that_matches_nothing_warns() {
    assert_eq!(
        arrange("kinds: [Secret, secrets]").warnings(),
        ["`kinds` names secrets, but no selected object is of that kind"]
    );
}
