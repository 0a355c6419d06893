//! Gives a rule an object's fields with the types and names that its schema implies.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use cel::Value;

use super::cel::Interpreter;
use super::schema_of;
use crate::resource::{Fields, Node};

const RESERVED_WORDS: &str = "as break const continue else false for function if import in let loop \
    namespace null package return true var void while";

pub fn convert(node: &Node, schema: &Node, interpreter: &Interpreter) -> Value {
    if let Some(list) = node.as_list() {
        let items = list.iter().map(|item| convert(item, schema.field("items"), interpreter));
        return Vec::from_iter(items).into();
    }
    if let Some(map) = node.as_map() {
        let mut fields = HashMap::new();
        for (key, value) in map.iter() {
            let value = convert(value, schema_of(key, schema), interpreter);
            if schema.field("properties").get(key).is_some() {
                fields.insert(escaped(key), value.clone());
            }
            // Since Kubernetes 1.31, a reserved word needs no escape.
            fields.insert(key.to_string(), value);
        }
        return fields.into();
    }
    match (node.boolean(), node.integer(), node.number()) {
        _ if node.is_null() => Value::Null,
        (Some(value), ..) => Value::Bool(value),
        (_, Some(value), _) if schema.field("type").str() != "number" => Value::Int(value),
        (.., Some(value)) => Value::Float(value),
        _ => formatted(node.str(), schema.field("format").str(), interpreter),
    }
}

fn formatted(text: &str, format: &str, interpreter: &Interpreter) -> Value {
    // The server reads the parts of a time in UTC, and not in the time's own zone.
    let in_utc = text.parse::<jiff::Timestamp>().ok().filter(|_| format == "date-time");
    let text = &*in_utc.map_or_else(|| text.to_owned(), |time| time.to_string());
    let conversion = match format {
        "byte" => return BASE64_STANDARD.decode(text).map_or(text.into(), Value::from),
        "date" => "timestamp(self + 'T00:00:00Z')",
        "date-time" => "timestamp(self)",
        "duration" => "duration(self)",
        _ => return text.into(),
    };
    interpreter.evaluate(conversion, &text.into()).and_then(Result::ok).unwrap_or(text.into())
}

/// The name by which a rule selects a field.
fn escaped(key: &str) -> String {
    if RESERVED_WORDS.split(' ').any(|word| word == key) {
        return format!("__{key}__");
    }
    let escapes = [("__", "underscores"), (".", "dot"), ("-", "dash"), ("/", "slash")];
    escapes
        .iter()
        .fold(key.to_owned(), |key, (mark, name)| key.replace(mark, &format!("__{name}__")))
}
