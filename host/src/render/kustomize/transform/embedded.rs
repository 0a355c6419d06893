//! Edits the JSON or YAML that a string holds.

use crate::diagnostic::{Diagnostic, Origin};
use crate::render::kustomize::model::rewrite::{self, Rewritten, source_text};
use crate::resource::yaml::{self, Rules};
use crate::resource::{Node, Value};

pub fn edit(string: &Node, change: impl FnOnce(&Node) -> Rewritten) -> Rewritten {
    let text = source_text(string);
    let old = read(text).filter(|document| document.as_scalar().is_none()).ok_or_else(|| {
        Diagnostic::new("the path goes on into a string that is neither JSON nor YAML")
            .at(string.origin)
    })?;
    let Some(new) = change(&old)? else {
        return Ok(None);
    };
    let written = if !text.trim_start().starts_with(['{', '[']) {
        respell(text, &old, &new).unwrap_or_else(|| yaml::write(&new)).trim().to_owned()
    } else if text.contains('\n') && text.contains("  ") {
        serde_json::to_string_pretty(&new).expect("every node has a JSON form")
    } else {
        new.to_json()
    };
    Ok(Some(rewrite::string_over(Some(string), &written, string.origin)))
}

fn read(text: &str) -> Option<Node> {
    yaml::read_one(text, Origin::named("a string"), Rules::KUSTOMIZE_5).ok()
}

/// Changes only the words that differ, which keeps the order of the keys and the comments.
/// `None` if that does not give `new`.
fn respell(text: &str, old: &Node, new: &Node) -> Option<String> {
    let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
    respell_lines(&mut lines, old, new)?;
    Some(lines.join("\n")).filter(|text| read(text).as_ref() == Some(new))
}

fn respell_lines(lines: &mut [String], old: &Node, new: &Node) -> Option<()> {
    match (&old.value, &new.value) {
        _ if old == new => Some(()),
        (Value::Map(map), _) => {
            map.iter().try_for_each(|(key, value)| respell_lines(lines, value, new.get(key)?))
        }
        (Value::List(list), _) => {
            list.iter().zip(new.items()).try_for_each(|(old, new)| respell_lines(lines, old, new))
        }
        (Value::Scalar(scalar), _) => {
            let line = lines.get_mut(old.origin.line()? - 1)?;
            let start = line.find(": ").unwrap_or(0);
            let at = start + line[start..].find(scalar.text.as_str())?;
            let word = if scalar.quoted { source_text(new).to_owned() } else { yaml::write(new) };
            line.replace_range(at..at + scalar.text.len(), word.trim_end());
            Some(())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_new_a(text: &str) -> String {
        let edited = edit(&text.into(), |old| Ok(Some(rewrite::with(old, "a", "new".into()))));
        source_text(&edited.unwrap().unwrap()).to_owned()
    }

    #[test]
    fn yaml_keeps_its_order_and_comments() {
        assert_eq!(with_new_a("# top\nz: 1\na: a # why\n"), "# top\nz: 1\na: new # why");
    }

    #[test]
    fn json_stays_compact_or_indented() {
        assert_eq!(with_new_a(r#"{"z": 1, "a": 2}"#), r#"{"a":"new","z":1}"#);
        assert_eq!(with_new_a("{\n    \"a\": 2\n}"), "{\n  \"a\": \"new\"\n}");
    }
}
