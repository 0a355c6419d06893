//! What an unquoted scalar means, and which strings are safe to write as one.

use crate::Value;

pub(super) fn resolve(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        _ => number(text).unwrap_or_else(|| text.into()),
    }
}

fn number(text: &str) -> Option<Value> {
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    if !digits.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        return None;
    }
    let (radix, digits) = match digits.split_at_checked(2) {
        Some(("0x", hex)) => (16, hex),
        Some(("0o", octal)) => (8, octal),
        _ if digits.starts_with('0') => (8, digits),
        _ => (10, digits),
    };
    match u64::from_str_radix(digits, radix) {
        Ok(whole) if !text.starts_with('-') => Some(whole.into()),
        Ok(whole) if whole <= i64::MIN.unsigned_abs() => Some((whole as i64).wrapping_neg().into()),
        _ => serde_json::Number::from_f64(text.parse().ok()?).map(Value::Number),
    }
}

/// Whether every reader, of YAML 1.1 or 1.2, takes the unquoted text for that string.
pub(super) fn is_plain(text: &str) -> bool {
    const WORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    // Numbers and dates have many spellings, and none of them has a slash.
    let starts_well = text.starts_with(|c: char| c.is_ascii_alphabetic() || "/_$".contains(c))
        || text.starts_with(|c: char| c.is_ascii_digit()) && text.contains('/');
    starts_well
        && text.chars().all(|c| c.is_ascii_alphanumeric() || " -_./:@=+$()".contains(c))
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Whether the character may stand for itself inside quotes or a literal block.
pub(super) fn is_printable(c: char) -> bool {
    !c.is_control() && !matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}
