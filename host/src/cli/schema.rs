use std::process::ExitCode;

use anyhow::Result;
use schemars::Schema;
use schemars::transform::{RecursiveTransform, Transform};
use serde_json::{Value, json};

use super::Terminal;
use crate::config::pipeline::Document;
use crate::transform::{Description, built_ins};

/// Print the JSON Schema of a Pipeline, with the built-ins' settings, for an editor
#[derive(Clone, clap::Args)]
#[command(after_help = "Example:\n  kfx schema > pipeline.schema.json")]
pub struct Args {}

pub fn run(Args {}: Args, terminal: &Terminal) -> Result<ExitCode> {
    let built_ins = built_ins()?;
    let mut schema = schemars::schema_for!(Document).to_value();
    for built_in in &built_ins {
        schema["$defs"][&built_in.name] = settings(built_in)?;
    }
    let step = &mut schema["$defs"]["Transformer"];
    step["properties"]["use"]["examples"] = built_ins.iter().map(|b| b.name.as_str()).collect();
    step["allOf"] = built_ins.iter().map(|built_in| settings_when_used(&built_in.name)).collect();
    terminal.print_json(&schema)?;
    Ok(ExitCode::SUCCESS)
}

fn settings_when_used(name: &str) -> Value {
    json!({
        "if": {"properties": {"use": {"const": name}}, "required": ["use"]},
        "then": {"properties": {"with": {"$ref": format!("#/$defs/{name}")}}},
    })
}

/// A built-in's own schema, made to sit in the Pipeline's `$defs`.
fn settings(built_in: &Description) -> Result<Value> {
    let mut schema = Schema::try_from(built_in.settings.clone())?;
    schema.remove("$schema");
    let root = format!("#/$defs/{}", built_in.name);
    let mut nest = RecursiveTransform(|part: &mut Schema| {
        if let Some(Value::String(reference)) = part.get_mut("$ref") {
            *reference = reference.replacen('#', &root, 1);
        }
        admit_variables(part);
    });
    nest.transform(&mut schema);
    Ok(schema.to_value())
}

/// `${env:…}` may stand for a number or a boolean.
fn admit_variables(schema: &mut Schema) {
    let mut types = match schema.get("type") {
        Some(Value::Array(types)) => types.clone(),
        one => one.into_iter().cloned().collect(),
    };
    let has = |name: &str| types.contains(&name.into());
    if !has("string") && ["boolean", "integer", "number"].into_iter().any(has) {
        types.push("string".into());
        schema.insert("type".into(), types.into());
        schema.insert("pattern".into(), r"\$\{(env|file|var):".into());
    }
}
