//! What kfx makes of the JSON and the pointers that a transformer sends.

use crate::{Result, Value, ensure};

/// How deeply maps and lists may nest, and how many steps a pointer may have.
const MAX_DEPTH: usize = 120;

pub(super) fn parse(json: &str) -> Value {
    normalized(json.parse().expect("the SDK sends JSON of a readable depth"))
}

/// A whole number that fits 64 bits is an integer, however it was written.
pub(super) fn normalized(value: Value) -> Value {
    match value {
        Value::Number(ref number) if number.is_f64() => {
            let whole = number.as_f64().filter(|float| float.fract() == 0.0);
            let integer = whole.and_then(|whole| serde_json::Number::from_i128(whole as i128));
            integer.map_or(value, Value::Number)
        }
        Value::Array(list) => list.into_iter().map(normalized).collect(),
        Value::Object(map) => map.into_iter().map(|(key, v)| (key, normalized(v))).collect(),
        other => other,
    }
}

pub(super) fn is_pointer(text: &str) -> bool {
    text.is_empty() || text.starts_with('/')
}

pub(super) fn check_pointer(at: &str) {
    assert!(is_pointer(at), "`{at}` is not a JSON pointer, which starts with `/`");
    assert!(at.matches('/').count() <= MAX_DEPTH, "a pointer has more than {MAX_DEPTH} steps");
}

/// Fails if `value`, written at the pointer `at`, would nest too deeply.
pub(super) fn check_depth(at: &str, value: &Value) -> Result<()> {
    let depth = at.matches('/').count() + depth(value);
    ensure!(depth <= MAX_DEPTH, "the value is nested more than {MAX_DEPTH} levels deep");
    Ok(())
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(list) => 1 + list.iter().map(depth).max().unwrap_or(0),
        Value::Object(map) => 1 + map.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// The items of a list. Anything else has none.
pub(super) fn items_of(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
