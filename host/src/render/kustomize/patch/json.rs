//! JSON patches (RFC 6902), with the liberties of the library that kustomize uses: `replace` adds
//! a missing key, and a negative index counts from the end.

use serde::Deserialize;

use crate::context::History;
use crate::diagnostic::{Diagnostic, Origin};
use crate::limits::NESTING;
use crate::render::kustomize::Dialect;
use crate::render::kustomize::context::KustomizationContext;
use crate::render::kustomize::kustomization::AS_GO_LENIENT;
use crate::render::kustomize::model::rewrite::{self, Rewritten};
use crate::resource::key::quotable;
use crate::resource::{Located, Map, Node, Pointer, Scalar, ScalarKind, Text, Value, decode, yaml};
use crate::ui::Warnings;

pub struct Operations(Vec<Located<Operation>>);

#[derive(Deserialize)]
struct Operation {
    op: Verb,
    path: Located<String>,
    from: Option<Located<String>>,
    #[serde(default)]
    value: Node,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Verb {
    Add,
    Remove,
    Replace,
    Move,
    Copy,
    Test,
}

impl Operations {
    pub fn read(list: &Node) -> Result<Self, Diagnostic> {
        decode(list, AS_GO_LENIENT).map(Self)
    }

    /// The result, with the line that gave it. For `explain`, each earlier state comes before it.
    pub fn apply(
        &self,
        object: &Node,
        context: KustomizationContext<'_>,
    ) -> Result<Vec<(Origin, Node)>, Diagnostic> {
        let mut object = object.clone();
        // kustomize 5 has its own annotations there, so patches count on the map.
        let lends_annotations = context.dialect() == Dialect::V5
            && object.find(&["metadata", "annotations"]).is_none_or(Node::is_null);
        if lends_annotations
            && let Some(metadata) = object.get_mut("metadata").and_then(Node::as_map_mut)
        {
            metadata.insert("annotations", Map::new());
        }
        let mut states = Vec::new();
        for (number, operation) in (1..).zip(&self.0) {
            let origin = operation.origin;
            operation.apply(&mut object, origin, context).map_err(|fault| fault.at(origin))?;
            if number == self.0.len() || context.build().history == History::Keep {
                states.push((origin, object.clone()));
            }
        }
        for (_, state) in states.iter_mut().filter(|_| lends_annotations) {
            if let Some(metadata) = state.get_mut("metadata").and_then(Node::as_map_mut)
                && metadata.get("annotations").and_then(Node::as_map).is_some_and(Map::is_empty)
            {
                metadata.remove("annotations");
            }
        }
        if let Some((origin, result)) = states.last_mut()
            && let Some(normal) = through_json(result).map_err(|fault| fault.at(*origin))?
        {
            *result = normal;
        }
        Ok(states)
    }
}

impl Operation {
    fn apply(
        &self,
        root: &mut Node,
        origin: Origin,
        context: KustomizationContext<'_>,
    ) -> Result<(), Diagnostic> {
        let path = pointer(&self.path, context.warnings())?;
        let from = || {
            pointer(
                self.from.as_ref().ok_or_else(|| Diagnostic::new("`from` is missing"))?,
                context.warnings(),
            )
        };
        let value = match self.op {
            Verb::Remove => return remove(root, &path).map(drop),
            Verb::Test if get(root, &path).unwrap_or(&Node::NULL) == &self.value => return Ok(()),
            Verb::Test => {
                let path = quotable_path(&path.0);
                return Err(Diagnostic::new(format!("the test of {path} fails")));
            }
            Verb::Add | Verb::Replace => self.value.clone().at(self.value.origin.or(origin)),
            Verb::Move => remove(root, &from()?)?,
            Verb::Copy => get(root, &from()?)?.clone(),
        };
        context.budget.spend_on(&value)?;
        if path.0.len() + value.depth() > NESTING {
            return Err(Node::too_deep());
        }
        let Some((last, parents)) = path.0.split_last() else {
            if value.as_map().is_none() {
                return Err(rewrite::expected("an object", &value));
            }
            *root = value;
            return Ok(());
        };
        match &mut descend(root, parents)?.value {
            Value::Map(map) => map.insert(last, value),
            Value::List(list) if self.op == Verb::Replace => {
                let index = index(last, list.len()).ok_or_else(|| missing(&path.0))?;
                list.make_mut()[index] = value;
            }
            Value::List(list) if last == "-" => list.push(value),
            Value::List(list) => {
                list.insert(index(last, list.len() + 1).ok_or_else(|| missing(&path.0))?, value)
            }
            Value::Scalar(_) => return Err(missing(parents)),
        }
        Ok(())
    }
}

fn pointer(text: &Located<String>, warnings: &Warnings) -> Result<Pointer, Diagnostic> {
    let (ignored, path) = text.split_at(text.find('/').unwrap_or(0));
    if !ignored.is_empty() {
        Diagnostic::new(format!("as in kustomize, `{text}` stands for `{path}`"))
            .at(text.origin)
            .hint("start the path with `/`")
            .warn(warnings);
    }
    path.parse().map_err(|fault: Diagnostic| fault.at(text.origin))
}

fn missing(steps: &[Text]) -> Diagnostic {
    Diagnostic::new(format!("the object has no {}", quotable_path(steps)))
}

fn quotable_path(steps: &[Text]) -> Pointer {
    Pointer(steps.iter().map(|step| quotable(step, Origin::UNKNOWN).as_ref().into()).collect())
}

fn index(step: &str, length: usize) -> Option<usize> {
    match step.parse::<isize>().ok()? {
        from_end @ ..0 => length.checked_add_signed(from_end),
        index => usize::try_from(index).ok().filter(|&index| index < length),
    }
}

fn get<'a>(root: &'a Node, path: &Pointer) -> Result<&'a Node, Diagnostic> {
    let child = |node: &'a Node, step: &Text| match &node.value {
        Value::List(list) => list.get(index(step, list.len())?),
        _ => node.get(step),
    };
    path.0.iter().try_fold(root, child).ok_or_else(|| missing(&path.0))
}

fn descend<'a>(root: &'a mut Node, steps: &[Text]) -> Result<&'a mut Node, Diagnostic> {
    steps.iter().enumerate().try_fold(root, |node, (depth, step)| {
        let child = match &mut node.value {
            Value::List(list) => index(step, list.len()).map(|index| &mut list.make_mut()[index]),
            Value::Map(map) => map.get_mut(step),
            Value::Scalar(_) => None,
        };
        child.ok_or_else(|| missing(&steps[..=depth]))
    })
}

fn remove(root: &mut Node, path: &Pointer) -> Result<Node, Diagnostic> {
    let (last, parents) = path.0.split_last().ok_or_else(|| {
        Diagnostic::new("a JSON patch cannot remove the whole object")
            .hint("use a merge patch with `$patch: delete`")
    })?;
    let removed = match &mut descend(root, parents)?.value {
        Value::Map(map) => map.remove(last),
        Value::List(list) => index(last, list.len()).map(|index| list.remove(index)),
        Value::Scalar(_) => None,
    };
    removed.ok_or_else(|| missing(&path.0))
}

/// kustomize patches the object's JSON, so each scalar forgets how it was written.
fn through_json(node: &Node) -> Rewritten {
    let Some(old) = node.as_scalar() else {
        // Most of a CRD, which no later step can tell from its JSON.
        let is_schema = node.get("openAPIV3Schema").is_some();
        return if is_schema { Ok(None) } else { rewrite::children(node, through_json) };
    };
    let text = old.canonical();
    let (kind, quoted) = if old.is_string() {
        (ScalarKind::String, yaml::needs_quotes(&text))
    } else {
        (old.kind, false)
    };
    let is_same = (kind, quoted, &text) == (old.kind, old.quoted, &old.text);
    Ok((!is_same).then(|| Node::from(Scalar { text, kind, quoted }).at(node.origin)))
}
