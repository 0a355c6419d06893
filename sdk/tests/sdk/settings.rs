use std::collections::BTreeMap;

use kfx_sdk::prelude::*;
use kfx_sdk::testing::{Test, yaml};

#[derive(Deserialize, JsonSchema)]
struct Settings {
    /// Who pays.
    team: String,
    #[serde(default)]
    rules: Vec<Rule>,
    #[serde(default)]
    labels: BTreeMap<String, String>,
}

#[derive(Deserialize, JsonSchema)]
struct Rule {
    kind: String,
}

fn run(settings: Settings, _: &Items) -> Result<()> {
    let kinds = Vec::from_iter(settings.rules.iter().map(|rule| &rule.kind));
    let error = anyhow!("{} {kinds:?} {:?}", settings.team, settings.labels);
    Err(error.hint("try less")).context("outer")
}

transformer!(run, capabilities: [Lookup]);

#[test]
fn the_description_has_a_schema_that_refuses_unknown_keys_in_structs_only() {
    let description = TRANSFORMER.describe();
    assert_eq!(
        (&description["name"], &description["capabilities"]),
        (&json!("kfx-sdk"), &json!(["lookup"]))
    );
    let schema = &description["settings"];
    assert_eq!(schema["required"], json!(["team"]));
    assert_eq!(schema["properties"]["team"], yaml("{type: string, description: Who pays.}"));
    assert_eq!(schema["additionalProperties"], false);
    assert_eq!(schema["properties"]["rules"]["items"]["additionalProperties"], false);
    assert_eq!(schema["properties"]["labels"]["additionalProperties"], yaml("type: string"));
}

#[test]
fn a_transformer_without_settings_refuses_any() {
    let test = crate::test_of!(|items| items.info("ran"));
    assert_eq!(test.settings("a: 1").error(), "unknown setting `a`");
}

#[test]
fn a_misspelt_setting_is_named_rather_than_the_one_that_is_missing() {
    let test = Test::new(TRANSFORMER).settings("{team: a, rules: [knd: Pod]}");
    assert_eq!(test.error(), "unknown setting `rules.0.knd`");
}

#[test]
fn an_error_has_its_causes_on_one_line_and_its_hint_on_the_next() {
    let test = Test::new(TRANSFORMER).settings("{team: ml, rules: [kind: Pod]}");
    assert_eq!(test.error(), "outer: ml [\"Pod\"] {}\nhint: try less");
}
