//! Edits that copy nothing until something changes.
//!
//! Each takes a node and answers with its replacement, or with `None` to leave it shared.

use crate::diagnostic::{Diagnostic, Origin};
use crate::resource::yaml::Rules;
use crate::resource::{Node, Scalar, ScalarKind, Text, Value};

pub type Rewritten = Result<Option<Node>, Diagnostic>;

/// Rewrites each item of a list.
pub fn items(node: &Node, mut rewrite: impl FnMut(usize, &Node) -> Rewritten) -> Rewritten {
    let mut changed = None;
    for (index, item) in node.items().iter().enumerate() {
        if let Some(item) = rewrite(index, item)?
            && let Some(list) = changed.get_or_insert_with(|| node.clone()).as_list_mut()
        {
            list.make_mut()[index] = item;
        }
    }
    Ok(changed)
}

/// Rewrites each value of a map.
pub fn values(node: &Node, mut rewrite: impl FnMut(&Text, &Node) -> Rewritten) -> Rewritten {
    let mut changed = None;
    for (key, value) in node.entries() {
        if let Some(value) = rewrite(key, value)?
            && let Some(map) = changed.get_or_insert_with(|| node.clone()).as_map_mut()
        {
            map.insert(key, value);
        }
    }
    Ok(changed)
}

/// Rewrites each item or value. A scalar has none.
pub fn children(node: &Node, mut rewrite: impl FnMut(&Node) -> Rewritten) -> Rewritten {
    match node.value {
        Value::Scalar(_) => Ok(None),
        Value::List(_) => items(node, |_, item| rewrite(item)),
        Value::Map(_) => values(node, |_, value| rewrite(value)),
    }
}

/// `node` with one more key. Anything but a map counts as an empty one.
pub fn with(node: &Node, key: &str, value: Node) -> Node {
    let mut map = node.as_map().cloned().unwrap_or_default();
    let origin = node.origin.or(value.origin);
    map.insert(key, value);
    Node::from(map).at(origin)
}

/// `text` as a string, to stand where `old` does.
///
/// It is in quotes if `old` was or if it needs them, which decides how a later patch is typed.
pub fn string_over(old: Option<&Node>, text: &str, origin: Origin) -> Node {
    let was_quoted = old.and_then(Node::as_scalar).is_some_and(|old| old.quoted);
    let quoted = was_quoted || Rules::KUBECTL.kind_of(text) != ScalarKind::String;
    Node::from(Scalar { quoted, ..Scalar::string(text) }).at(origin)
}

/// What kustomize takes any value for when it wants a string: the text as written.
pub fn source_text(node: &Node) -> &str {
    node.as_scalar().map_or("", |scalar| &scalar.text)
}

/// Makes a string of each value of a map.
pub fn values_as_strings(map: &Node) -> Rewritten {
    values(map, |_, value| {
        let is_string = value.as_scalar().is_some_and(|scalar| scalar.kind == ScalarKind::String);
        Ok((!is_string).then(|| string_over(None, source_text(value), value.origin)))
    })
}

pub fn expected(what: &str, found: &Node) -> Diagnostic {
    Diagnostic::new(format!("expected {what}, not {}", found.describe())).at(found.origin)
}
