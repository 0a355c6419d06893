use super::*;

const OPEN: &str = "x-kubernetes-preserve-unknown-fields: true";

fn crd(spec: &str) -> Test {
    one("apiextensions.k8s.io/v1beta1", "CustomResourceDefinition", &format!("spec: {{{spec}}}"))
}

fn spec(given: &str) -> Value {
    crd(given).run_twice().objects[0]["spec"].clone()
}

/// What becomes of the schema of the root's field `name`, and the warnings.
fn field(name: &str, schema: &str) -> (Value, Vec<String>) {
    let root = format!("{{properties: {{{name}: {schema}}}}}");
    let outcome = crd(&format!("version: v1, validation: {{openAPIV3Schema: {root}}}")).run_twice();
    let root = &outcome.objects[0]["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    (root["properties"][name].clone(), outcome.warnings())
}

#[test]
fn one_with_no_schema_keeps_every_field() {
    let version = format!(
        "name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {{type: object, {OPEN}}}}}"
    );
    assert_eq!(
        spec("version: v1"),
        yaml(&format!("{{scope: Namespaced, versions: [{{{version}}}]}}"))
    );
}

#[test]
fn what_the_versions_shared_moves_into_each() {
    let spec = spec(
        "version: v1, versions: [{name: v1}, {name: v2}], subresources: {status: {}}, \
         additionalPrinterColumns: [{JSONPath: .a}], validation: {openAPIV3Schema: {required: [spec]}}",
    );
    assert_eq!(Vec::from_iter(spec.as_object().unwrap().keys()), ["scope", "versions"]);
    for version in spec["versions"].as_array().unwrap() {
        assert_eq!(version["subresources"], yaml("status: {}"));
        assert_eq!(version["additionalPrinterColumns"], yaml("[{jsonPath: .a}]"));
        assert_eq!(version["schema"]["openAPIV3Schema"]["required"], yaml("[spec]"));
    }
}

#[test]
fn one_that_pruned_goes_on_pruning() {
    let spec = spec(
        "version: v1, preserveUnknownFields: false, validation: {openAPIV3Schema: {type: object}}",
    );
    assert_eq!(spec["versions"][0]["schema"]["openAPIV3Schema"], yaml("type: object"));
}

#[test]
fn a_conversion_webhook_keeps_its_protocol() {
    assert_eq!(
        spec("conversion: {strategy: Webhook, webhookClientConfig: {url: u}}")["conversion"],
        yaml(
            "{strategy: Webhook, webhook: {clientConfig: {url: u}, conversionReviewVersions: [v1beta1]}}"
        )
    );
}

#[test]
fn only_kubernetes_own_groups_get_the_approval_annotation() {
    let annotations =
        |group| crd(&format!("group: {group}")).run().objects[0]["metadata"]["annotations"].clone();
    assert!(
        annotations("app.k8s.io")["api-approved.kubernetes.io"]
            .as_str()
            .unwrap()
            .starts_with("unapproved")
    );
    assert_eq!(annotations("cluster.x-k8s.io"), Value::Null);
}

#[test]
fn a_schema_becomes_structural_and_prunes_nothing() {
    for (old, new) in [
        (
            "{properties: {a: {minimum: 1}}}",
            "{type: object, OPEN, properties: {a: {minimum: 1, OPEN}}}",
        ),
        ("{type: array}", "{type: array, items: {OPEN}}"),
        ("{items: {type: object}}", "{type: array, items: {type: object, OPEN}}"),
        ("{type: object, additionalProperties: true}", "{type: object, OPEN}"),
        (
            "{additionalProperties: {type: object}}",
            "{type: object, additionalProperties: {type: object, OPEN}}",
        ),
        ("{type: int, descripton: typo}", "{OPEN}"),
        (
            "{anyOf: [{type: string}, {type: integer}]}",
            "{anyOf: [{type: integer}, {type: string}], x-kubernetes-int-or-string: true}",
        ),
        (
            "{type: object, oneOf: [{required: [a]}, {not: {required: [b]}}]}",
            "{type: object, oneOf: [{required: [a]}, {not: {required: [b]}}], OPEN}",
        ),
    ] {
        assert_eq!(field("spec", old), (yaml(&new.replace("OPEN", OPEN)), vec![]), "{old}");
    }
}

#[test]
fn the_roots_kind_is_a_string() {
    assert_eq!(field("kind", "{description: d}").0, yaml("{description: d, type: string}"));
}

#[test]
fn a_check_that_v1_cannot_express_goes_with_a_warning() {
    let keyed = "x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a]";
    for (name, old, new, lost) in [
        ("spec", "{oneOf: [{type: string}, {type: array}]}", "{OPEN}", "oneOf at .spec"),
        ("spec", "{allOf: [{properties: {a: {minimum: 1}}}]}", "{OPEN}", "allOf at .spec"),
        (
            "spec",
            &format!("{{type: array, {keyed}}}"),
            "{type: array, items: {OPEN}}",
            "keys at .spec",
        ),
        (
            "metadata",
            "{properties: {name: {type: string}, labels: {}}}",
            "{type: object, properties: {name: {type: string}}}",
            "properties at .metadata",
        ),
    ] {
        let (schema, warnings) = field(name, old);
        assert_eq!(schema, yaml(&new.replace("OPEN", OPEN)));
        assert!(matches!(&warnings[..], [only] if only.ends_with(lost)), "{warnings:?}");
    }
}
