//! One field spec, and the walk along its path.

use std::sync::Arc;

use crate::diagnostic::Diagnostic;
use crate::limits::NESTING;
use crate::render::kustomize::Dialect;
use crate::render::kustomize::gvk::Gvk;
use crate::render::kustomize::kustomization::FieldSpec;
use crate::render::kustomize::model::rewrite::{self, Rewritten};
use crate::resource::{List, Map, Node, Text, Value};

/// A field, in the objects of the types that `of` selects.
#[derive(Clone, Debug)]
pub struct Spec {
    pub gvk: Gvk,
    pub path: Text,
    pub create: bool,
    steps: Arc<[SpecSegment]>,
}

#[derive(Debug)]
struct SpecSegment {
    key: Text,
    /// Written `key[]`. It is never created.
    is_list: bool,
    is_number: bool,
}

impl From<&FieldSpec> for Spec {
    fn from(spec: &FieldSpec) -> Self {
        Self::new(Gvk::new(&spec.group, &spec.version, &spec.kind), &spec.path, spec.create)
    }
}

impl Spec {
    pub fn new(gvk: Gvk, path: &str, create: bool) -> Self {
        let steps = split(path.strip_prefix('/').unwrap_or(path), '/').into_iter().map(|step| {
            SpecSegment {
                key: step.strip_suffix("[]").unwrap_or(&step).into(),
                is_list: step.ends_with("[]"),
                is_number: step.parse::<u32>().is_ok(),
            }
        });
        Self { gvk, path: path.into(), create, steps: steps.collect() }
    }

    pub fn for_gvk(&self, gvk: Gvk) -> Self {
        Self { gvk, ..self.clone() }
    }

    /// Rewrites each value at the path. One that is to be created is given to `change` as null.
    pub fn set(
        &self,
        body: &Node,
        dialect: Dialect,
        change: &mut dyn FnMut(&Node) -> Rewritten,
    ) -> Rewritten {
        if self.steps.len() > NESTING / 2 {
            return Err(Diagnostic::new(format!(
                "the path of a field spec has more than {} steps",
                NESTING / 2
            )));
        }
        Walk { spec: self, create: self.create, dialect, change }.node(body, &self.steps)
    }

    /// Rewrites each value that is at the path already, and is not null.
    pub fn update(
        &self,
        body: &Node,
        dialect: Dialect,
        change: &mut dyn FnMut(&Node) -> Rewritten,
    ) -> Rewritten {
        Walk { spec: self, create: false, dialect, change }.node(body, &self.steps)
    }
}

/// Splits at each `separator` that has no backslash before it.
pub fn split(path: &str, separator: char) -> Vec<String> {
    let mut steps: Vec<String> = Vec::new();
    for part in path.split(separator) {
        match steps.last_mut().filter(|last| last.ends_with('\\')) {
            Some(last) => {
                last.pop();
                last.push(separator);
                last.push_str(part);
            }
            None => steps.push(part.to_owned()),
        }
    }
    steps
}

struct Walk<'a> {
    spec: &'a Spec,
    create: bool,
    dialect: Dialect,
    change: &'a mut dyn FnMut(&Node) -> Rewritten,
}

impl Walk<'_> {
    fn node(&mut self, node: &Node, steps: &[SpecSegment]) -> Rewritten {
        let [step, rest @ ..] = steps else {
            return (self.change)(node);
        };
        match &node.value {
            Value::Map(_) => self.field(node, step, rest),
            Value::List(_) => rewrite::items(node, |_, item| self.node(item, steps)),
            Value::Scalar(_) if node.is_null() => Ok(None),
            Value::Scalar(_) => {
                Err(self
                    .fault(node, &format!("runs into {} before `{}`", node.describe(), step.key)))
            }
        }
    }

    fn field(&mut self, map: &Node, step: &SpecSegment, rest: &[SpecSegment]) -> Rewritten {
        if self.dialect == Dialect::V5 && (step.is_number || step.key.is_empty()) {
            return Err(self
                .fault(map, &format!("has the step `{}`, which is not a key", step.key))
                .hint("a field spec takes no index: it visits every item of a list"));
        }
        let changed = match map.get(&step.key) {
            Some(value) if !value.is_null() => self.node(value, rest)?,
            Some(null) if step.is_list && self.dialect == Dialect::V5 => {
                Some(Node::from(List::new()).at(null.origin))
            }
            _ if !self.create || step.is_list => None,
            _ if rest.is_empty() => (self.change)(&Node::NULL)?,
            _ => {
                let empty = Node::from(Map::new());
                Some(self.node(&empty, rest)?.unwrap_or(empty))
            }
        };
        Ok(changed.map(|value| rewrite::with(map, &step.key, value)))
    }

    fn fault(&self, node: &Node, what: &str) -> Diagnostic {
        Diagnostic::new(format!("the path `{}` {what}", self.spec.path)).at(node.origin)
    }
}
