//! A Pipeline's `vars`: their values, who set each, and where they are used.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use crate::diagnostic::{Diagnostic, Origin};
use crate::resource::{Fields, Node, Scalar, ScalarKind, Text, Value, yaml};

/// A value for a variable, from a flag, a target or a `pipeline` source. Its origin says which.
pub type Assignment = (Text, Node);

#[derive(Clone, Default)]
pub(super) struct Variables(BTreeMap<Text, Node>);

/// A `${var:…}` in one source, patch, generator or transformer.
#[derive(Clone, Debug)]
pub struct VariableUse {
    pub name: Text,
    /// Its origin is where the variable was set.
    pub value: Node,
    pub(super) file: Origin,
    pub(super) lines: RangeInclusive<usize>,
}

impl VariableUse {
    pub fn is_in_entry_at(&self, origin: Origin) -> bool {
        origin.is_beside(self.file) && origin.line().is_some_and(|line| self.lines.contains(&line))
    }
}

impl Variables {
    pub fn declare(defaults: &Node) -> Self {
        Self(defaults.entries().map(|(name, value)| (name.clone(), value.clone())).collect())
    }

    pub fn assign(&mut self, (name, given): &Assignment) -> Result<(), Diagnostic> {
        let typed = self.get(name).and_then(|default| as_type_of(default, given, name));
        self.0
            .insert(name.clone(), typed.map_err(|fault| fault.at(given.origin))?.at(given.origin));
        Ok(())
    }

    pub fn get(&self, name: &str) -> Result<&Node, Diagnostic> {
        self.0.get(name).ok_or_else(|| {
            Diagnostic::new(format!("the Pipeline has no variable `{name}`"))
                .hint("declare it under `spec.vars`, with its default")
                .suggest(name, self.0.keys().map(Text::as_str))
        })
    }
}

fn as_type_of(default: &Node, given: &Node, name: &str) -> Result<Node, Diagnostic> {
    let value = match given.text() {
        _ if default.is_null() => return Ok(given.clone()),
        Some(text) if default.is_string() => text.into(),
        Some(text) if given.is_string() => {
            yaml::read_config(text, given.origin).unwrap_or(given.clone())
        }
        _ => given.clone(),
    };
    if value.describe() != default.describe() {
        let (expected, found) = (default.describe(), value.describe());
        return Err(Diagnostic::new(format!(
            "the variable `{name}` takes {expected}, not {found}"
        ))
        .hint(format!("it has the type of its default, at {}", default.origin)));
    }
    Ok(value)
}

/// What a variable becomes inside a longer string.
pub(super) fn as_text(name: &str, value: &Node) -> Result<String, Diagnostic> {
    if value.is_null() {
        return Err(Diagnostic::new(format!("the variable `{name}` has no value"))
            .hint(format!("set it in a target, or pass --var {name}=VALUE")));
    }
    Ok(value.text().map_or_else(|| value.to_json(), String::from))
}

/// `value` in the place of a whole scalar. kustomize types a patch anew, so no scalar may be in doubt.
pub(super) fn as_value(value: &Node, used_at: Origin) -> Node {
    let mut value = value.clone().at(used_at);
    match &mut value.value {
        Value::Map(map) => map.iter_mut().for_each(|(_, it)| *it = as_value(it, used_at)),
        Value::List(list) => list.make_mut().iter_mut().for_each(|it| *it = as_value(it, used_at)),
        Value::Scalar(scalar) if scalar.is_string() => scalar.quoted = true,
        Value::Scalar(scalar) if scalar.kind == ScalarKind::Bool => {
            *scalar = Scalar::plain(scalar.kind, scalar.canonical());
        }
        Value::Scalar(_) => {}
    }
    value
}
