//! Paths to fields as people type them: `spec.containers[0].image`, `spec.containers[name=dex]`,
//! `metadata.labels[app.kubernetes.io/name]`.

use std::fmt;
use std::str::FromStr;

use crate::diagnostic::Diagnostic;
use crate::resource::{Node, Text, Value};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Field(pub Vec<FieldSegment>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FieldSegment {
    Key(Text),
    Index(usize),
    /// The first item of a list that has this value under this key.
    Item(Text, Text),
}

impl FieldSegment {
    /// The child of `node` that this leads to, and the plain key or index of that child.
    pub(super) fn follow<'a>(&self, node: &'a Node) -> Option<(Self, &'a Node)> {
        match (self, &node.value) {
            (Self::Key(key), Value::Map(map)) => Some((self.clone(), map.get(key)?)),
            (Self::Key(key), Value::List(_)) => Self::Index(key.parse().ok()?).follow(node),
            (Self::Index(index), Value::List(list)) => Some((self.clone(), list.get(*index)?)),
            (Self::Item(key, value), Value::List(list)) => {
                let is_it = |item: &Node| item.get(key).and_then(Node::text) == Some(value);
                Self::Index(list.iter().position(is_it)?).follow(node)
            }
            _ => None,
        }
    }
}

impl Field {
    pub fn join(&self, step: FieldSegment) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }
}

impl FromStr for Field {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let mut steps = Vec::new();
        let mut rest = text;
        while !rest.is_empty() || steps.is_empty() {
            let (step, after) = first_step(rest).ok_or_else(|| {
                Diagnostic::new(format!("`{text}` is not the path of a field")).hint(
                    "write it as in spec.containers[0].image or metadata.labels[example.com/team]",
                )
            })?;
            steps.push(step);
            rest = after;
        }
        Ok(Self(steps))
    }
}

fn first_step(text: &str) -> Option<(FieldSegment, &str)> {
    let text = text.strip_prefix('.').unwrap_or(text);
    let Some(bracketed) = text.strip_prefix('[') else {
        let (key, rest) = text.split_at(text.find(['.', '[']).unwrap_or(text.len()));
        return (!key.is_empty()).then(|| (FieldSegment::Key(key.into()), rest));
    };
    if bracketed.starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(bracketed).into_iter();
        let key = strings.next()?.ok()?;
        return Some((
            FieldSegment::Key(key),
            bracketed[strings.byte_offset()..].strip_prefix(']')?,
        ));
    }
    let (inside, rest) = bracketed.split_once(']')?;
    let step = match (inside.parse(), inside.split_once('=')) {
        (Ok(index), _) => FieldSegment::Index(index),
        (_, Some((key, value))) => FieldSegment::Item(key.into(), value.into()),
        (_, None) => FieldSegment::Key(inside.into()),
    };
    Some((step, rest))
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_made_of = |key: &str, marks: &str| {
            !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || marks.contains(c))
        };
        self.0.iter().enumerate().try_for_each(|(place, step)| match step {
            FieldSegment::Key(key) if is_made_of(key, "-_") => {
                write!(f, "{}{key}", if place == 0 { "" } else { "." })
            }
            FieldSegment::Key(key) if is_made_of(key, "-_./") => write!(f, "[{key}]"),
            FieldSegment::Key(key) => write!(f, "[{}]", serde_json::Value::from(key.as_str())),
            FieldSegment::Index(index) => write!(f, "[{index}]"),
            FieldSegment::Item(key, value) => write!(f, "[{key}={value}]"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_prints_as_it_was_typed() {
        for path in [
            "spec.containers[0].image",
            "env[name=A].value",
            "data[config.yaml]",
            r#"a["b]=\"c"].d"#,
        ] {
            assert_eq!(path.parse::<Field>().unwrap().to_string(), path);
        }
    }

    #[test]
    fn malformed_paths_are_refused() {
        for path in ["", ".", "a..b", "a.", "a[0", r#"a["b]"#] {
            assert!(path.parse::<Field>().is_err(), "{path}");
        }
    }
}
