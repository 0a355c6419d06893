//! Edits the JSON or YAML that a string holds.
//!
//! The YAML is some other program's, which may not type `yes` or `0644` as Kubernetes does. So each
//! scalar that is not edited keeps its spelling.

use crate::diagnostic::{Diagnostic, Origin};
use crate::render::kustomize::Dialect;
use crate::render::kustomize::go::escape_json;
use crate::render::kustomize::model::rewrite::{self, Rewritten, source_text};
use crate::resource::yaml::{self, Rules};
use crate::resource::{Node, Scalar, ScalarKind, Value};
use crate::ui::Warnings;

pub fn edit(string: &Node, change: impl FnOnce(&Node) -> Rewritten) -> Rewritten {
    let text = source_text(string);
    let unreadable = || {
        Diagnostic::new("the path goes on into a string that is not one JSON or YAML document")
            .at(string.origin)
    };
    let old =
        read(text).filter(|document| document.as_scalar().is_none()).ok_or_else(unreadable)?;
    let Some(new) = change(&old)? else {
        return Ok(None);
    };
    let written = if text.trim_start().starts_with(['{', '[']) {
        json(&new, text.contains('\n') && text.contains("  "))
    } else {
        let yaml = respell(text, &old, &new).unwrap_or_else(|| block(&new, Some(&old)));
        yaml.trim_start_matches('\n').trim_end().to_owned()
    };
    Ok(Some(rewrite::string_over(Some(string), &written, string.origin)))
}

fn read(text: &str) -> Option<Node> {
    yaml::read_one(text, Origin::named("a string"), Rules::KUSTOMIZE_5, &Warnings::default()).ok()
}

fn json(node: &Node, is_indented: bool) -> String {
    let json = if is_indented {
        serde_json::to_string_pretty(node).expect("every node has a JSON form")
    } else {
        node.to_json()
    };
    escape_json(&json, Dialect::V5)
}

/// Changes only the words that differ, which keeps the order of the keys and the comments.
/// `None` if that does not give `new`.
fn respell(text: &str, old: &Node, new: &Node) -> Option<String> {
    let mut lines: Vec<String> =
        text.split('\n').map(|line| line.trim_end_matches('\r').to_owned()).collect();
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

/// Block YAML. The keys that `old` has keep their order, and new ones follow them.
fn block(node: &Node, old: Option<&Node>) -> String {
    let indented = |node, old| block(node, old).replace('\n', "\n  ");
    let lines: Vec<String> = match &node.value {
        Value::Map(map) if !map.is_empty() => {
            let old = |key: &str| old?.get(key);
            let mut entries = Vec::from_iter(map.iter());
            entries.sort_by_key(|(key, _)| {
                old(key).and_then(|old| old.origin.line()).unwrap_or(usize::MAX)
            });
            let mut lines = Vec::new();
            for (key, value) in entries {
                let name = spelled(&Scalar::plain(ScalarKind::String, key.clone()));
                let gap = if value.as_scalar().is_some() { " " } else { "\n  " };
                lines.push(format!("{name}:{gap}{}", indented(value, old(key))));
            }
            lines
        }
        Value::List(list) if !list.is_empty() => {
            let item = |(index, item)| {
                format!("- {}", indented(item, old.and_then(|old| old.items().get(index))))
            };
            list.iter().enumerate().map(item).collect()
        }
        Value::Scalar(scalar) => return spelled(scalar),
        _ => return node.to_json(),
    };
    lines.join("\n")
}

/// As it was written, if that was without quotes and reads back as the same value.
fn spelled(scalar: &Scalar) -> String {
    let node = Node::from(scalar.clone());
    if !scalar.quoted && read(&scalar.text).as_ref() == Some(&node) {
        scalar.text.to_string()
    } else {
        node.to_json()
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
        assert_eq!(with_new_a("a: old # why\nb: |\n  text\n"), "a: new # why\nb: |\n  text");
        assert_eq!(with_new_a("a: [old]\nb: 1"), "a: new\nb: 1");
        assert_eq!(with_new_a("# top\nz: 1\na: a # why\n"), "# top\nz: 1\na: new # why");
    }

    #[test]
    fn indented_yaml_stays_valid() {
        assert_eq!(with_new_a("  a: old\n  b: 2\n"), "  a: new\n  b: 2");
    }

    #[test]
    fn a_new_key_leaves_the_other_values_as_they_were_spelled() {
        let text =
            "z: 1.10\nmode: 0644\non: yes\nday: 2020-01-01\nlist:\n  - q: \"5\"\n    p: \"x\\ny\"";
        assert_eq!(with_new_a(text), format!("{text}\na: new"));
    }

    #[test]
    fn json_stays_compact_or_indented() {
        assert_eq!(with_new_a(r#"{"z": "&", "a": 2}"#), r#"{"a":"new","z":"\u0026"}"#);
        assert_eq!(with_new_a("{\n    \"a\": 2\n}"), "{\n  \"a\": \"new\"\n}");
    }
}
