//! The habits of Go's standard library that show in kustomize's output.

use std::path::{Component, Path, PathBuf};

use super::Dialect;

/// `path` without `.` and `..`, going by its text alone.
pub fn clean(path: &Path) -> PathBuf {
    let mut cleaned = PathBuf::new();
    for component in path.components() {
        match (component, cleaned.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => drop(cleaned.pop()),
            _ => cleaned.push(component),
        }
    }
    cleaned
}

/// Go escapes what is unsafe in HTML, and used not to know `\b` and `\f`.
pub fn escape_json(json: &str, dialect: Dialect) -> String {
    let mut escaped = String::with_capacity(json.len());
    let mut follows_backslash = false;
    for c in json.chars() {
        match c {
            'b' if follows_backslash && dialect == Dialect::V3 => escaped.push_str("u0008"),
            'f' if follows_backslash && dialect == Dialect::V3 => escaped.push_str("u000c"),
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                escaped.push_str(&format!("\\u{:04x}", u32::from(c)))
            }
            _ => escaped.push(c),
        }
        follows_backslash = c == '\\' && !follows_backslash;
    }
    escaped
}
