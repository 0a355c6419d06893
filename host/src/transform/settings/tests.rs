use schemars::{JsonSchema, schema_for};
use serde_json::json;

use super::*;
use crate::diagnostic::Origin;
use crate::limits::SCHEMA_DEPTH;
use crate::resource::yaml;

#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct Settings {
    version: Option<String>,
    port: Option<u16>,
    strict: Option<bool>,
    mode: Option<Mode>,
    rules: Option<Vec<Rule>>,
    labels: Option<std::collections::BTreeMap<String, String>>,
    anything: Option<Json>,
    nested: Option<Box<Settings>>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "lowercase")]
#[expect(dead_code, reason = "only its schema is used")]
enum Mode {
    /// With a description, schemars writes `oneOf`.
    Fast,
    Off,
}

#[derive(JsonSchema)]
#[schemars(tag = "kind", rename_all = "lowercase")]
#[expect(dead_code, reason = "only its schema is used")]
enum Rule {
    Count { limit: u32 },
    Name { limit: String },
}

fn with_schema(with: &str, schema: &Json) -> Result<Json> {
    let with = yaml::read_config(with, Origin::named("with")).unwrap();
    typed(&with, schema).map(|typed| serde_json::to_value(typed).unwrap())
}

fn settings(with: &str) -> Result<Json> {
    with_schema(with, schema_for!(Settings).as_value())
}

#[test]
fn an_unquoted_scalar_keeps_its_text_where_a_string_is_wanted() {
    assert_eq!(
        settings("{nested: {version: 1.10}, labels: {a: yes, b: 0644}, mode: off}").unwrap(),
        json!({"nested": {"version": "1.10"}, "labels": {"a": "yes", "b": "0644"}, "mode": "off"})
    );
}

#[test]
fn a_string_becomes_the_number_or_boolean_that_is_wanted() {
    assert_eq!(
        settings("{port: '8080', strict: 'true', version: '1', anything: ['1', 1]}").unwrap(),
        json!({"port": 8080, "strict": true, "version": "1", "anything": ["1", 1]})
    );
}

#[test]
fn a_tag_picks_the_alternative() {
    assert_eq!(
        settings("rules: [{kind: name, limit: 1}, {kind: count, limit: '1'}]").unwrap(),
        json!({"rules": [{"kind": "name", "limit": "1"}, {"kind": "count", "limit": 1}]})
    );
}

#[test]
fn a_fault_gives_its_line_and_never_the_value() {
    for (with, fault) in [
        ("\nrules: '[]'", "with:2: `rules` takes a list, not a string"),
        ("port: hunter2", "with:1: `port` takes a whole number, not a string"),
        ("port: 1.5", "with:1: `port` takes a whole number, not a number"),
        ("port: 70000", "with:1: `port` must be at most 65535"),
        ("mode: slow", "with:1: `mode` is not one of the choices"),
        ("rules:\n- kind: name", "with:2: the setting `rules[0].limit` is missing"),
    ] {
        assert_eq!(settings(with).unwrap_err().to_string(), fault);
    }
}

#[test]
fn an_unknown_setting_gets_the_nearest_key() {
    let expected = Diagnostic::new("unknown setting `nested.verison`")
        .at(Origin::named("with").at_line(2))
        .hint("did you mean `version`?");
    assert_eq!(settings("nested:\n  verison: a").unwrap_err(), expected);
}

#[test]
fn keys_may_be_spread_over_several_schemas_and_an_empty_one_is_absent() {
    let string = json!({"type": "string"});
    let schema = json!({"allOf": [{"properties": {"a": string}}, {"properties": {"b": string}}]});
    assert_eq!(with_schema("{a: 1, b: }", &schema).unwrap(), json!({"a": "1"}));
    assert!(with_schema("c: 1", &schema).is_err());
}

#[test]
fn a_schema_that_never_ends_is_refused() {
    let fault = with_schema("{}", &json!({"anyOf": [{"$ref": "#"}, {"$ref": "#"}]})).unwrap_err();
    assert_eq!(fault.to_string(), "the schema of its settings is too complex to check");
}

#[test]
fn a_schema_may_nest_up_to_the_limit() {
    let nested = |depth| (0..depth).fold(json!({}), |inner, _| json!({"allOf": [inner]}));
    assert!(with_schema("{}", &nested(SCHEMA_DEPTH)).is_ok());
    assert!(with_schema("{}", &nested(SCHEMA_DEPTH + 1)).is_err());
}

#[test]
fn a_shallow_schema_that_multiplies_its_alternatives_is_refused() {
    let doubling = |times, choices: usize| {
        let either = json!({"anyOf": [{}, {}]});
        json!({"allOf": vec![either; times], "enum": vec!["a"; choices]})
    };
    assert!(with_schema("a", &doubling(10, 1_000)).is_ok());
    for schema in [doubling(30, 1), doubling(10, 2_000)] {
        let fault = with_schema("a", &schema).unwrap_err().text();
        assert!(fault.contains("2000000 steps"), "{fault}");
    }
}
