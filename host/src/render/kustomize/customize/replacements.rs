//! Copies a field of one object into fields of others.

use anyhow::Result;

use super::field_path::FieldPath;
use super::selector::{ObjectSelector, remove_rejected};
use crate::diagnostic::Diagnostic;
use crate::limits::NESTING;
use crate::render::kustomize::context::KustomizationContext;
use crate::render::kustomize::gvk::Gvk;
use crate::render::kustomize::kustomization::{
    AS_GO, FieldOptions, Replacement, ReplacementSource, ReplacementTarget,
};
use crate::render::kustomize::load::Content;
use crate::render::kustomize::model::rewrite::{self, source_text};
use crate::render::kustomize::model::{Id, Key, Query, Resources};
use crate::render::kustomize::patch::warn_unmatched;
use crate::resource::yaml::Rules;
use crate::resource::{
    Cause, Decoding, Located, Node, Scalar, ScalarKind, UnknownKeys, Value, decode,
};

pub fn apply(
    context: KustomizationContext<'_>,
    entries: &[Located<Replacement>],
    resources: &mut Resources,
) -> Result<()> {
    for entry in entries {
        for replacement in &read(context, entry)? {
            let value = source_value(replacement, resources)
                .map_err(|fault| fault.at(replacement.origin).at(entry.origin))?;
            if replacement.targets.is_empty() {
                return Err(Diagnostic::new("this replacement has no `targets`")
                    .at(replacement.origin)
                    .into());
            }
            for target in &replacement.targets {
                write_target(context, &value, target, resources)?;
            }
        }
    }
    Ok(())
}

fn read(
    context: KustomizationContext<'_>,
    entry: &Located<Replacement>,
) -> Result<Vec<Located<Replacement>>> {
    if entry.path.is_empty() {
        return Ok(vec![entry.clone()]);
    }
    if entry.source.is_some() || !entry.targets.is_empty() {
        return Err(Diagnostic::new("a replacement is in a file or here, not both")
            .at(entry.origin)
            .into());
    }
    let file = context.documents(&entry.path, entry.path.origin, Content::Settings)?;
    let document = file.only(context.warnings());
    let nodes = document.as_list().map_or(std::slice::from_ref(document), |list| list);
    // kustomize ignores an unknown key here, so a misspelt `fieldPaths` renames the targets.
    let decoding = Decoding { unknown_keys: UnknownKeys::Warn(context.warnings()), ..AS_GO };
    let replacements: Result<_, _> = nodes.iter().map(|node| decode(node, decoding)).collect();
    Ok(replacements.map_err(|fault| fault.at(entry.origin))?)
}

fn source_value(replacement: &Replacement, resources: &Resources) -> Result<Node, Diagnostic> {
    match (&replacement.source, &replacement.source_value) {
        (Some(source), None) => {
            read_source(source, resources).map_err(|fault| fault.at(source.origin))
        }
        (None, Some(text)) => {
            Ok(Node::from(Scalar::plain(Rules::KUSTOMIZE_5.kind_of(text), text.as_str()))
                .at(text.origin))
        }
        _ => Err(Diagnostic::new("a replacement takes either a `source` or a `sourceValue`")),
    }
}

fn read_source(source: &ReplacementSource, resources: &Resources) -> Result<Node, Diagnostic> {
    let gvk = Gvk::new(&source.group, &source.version, &source.kind);
    let agrees = |wanted: &str, actual: &str| wanted.is_empty() || wanted == actual;
    let is_meant = |id: &Id| {
        gvk.selects(&id.gvk)
            && agrees(&source.name, &id.name)
            && (id.is_cluster_scoped() || agrees(&source.namespace, &id.namespace))
    };
    let query = Query::named(&source.name).with(&source.kind, Key::Kind);
    let positions = resources.find(&query, |tracked| tracked.ids().any(is_meant));
    let object = match resources.at(&positions)[..] {
        [only] => only,
        [] => {
            let names = resources
                .iter()
                .filter(|other| gvk.selects(&other.id().gvk))
                .map(|other| other.id().name.as_str());
            return Err(
                Diagnostic::new("this source matches no object").suggest(&source.name, names)
            );
        }
        [first, second, ..] => {
            return Err(Diagnostic::new(format!("this source matches both {first} and {second}"))
                .hint("add its `kind`, `name` or `namespace`"));
        }
    };
    let at_path = |fault: Diagnostic| fault.at(source.field_path.origin);
    let path = FieldPath::parse(&source.field_path).map_err(at_path)?;
    let is_empty = |node: &Node| match &node.value {
        Value::Map(map) => map.is_empty(),
        Value::List(list) => list.is_empty(),
        Value::Scalar(_) => node.is_null(),
    };
    let value = path.get(object.body()).filter(|value| !is_empty(value));
    let value = value.ok_or_else(|| {
        at_path(Diagnostic::new(format!("{object} has nothing at `{}`", path.as_str())))
    })?;
    let FieldOptions { delimiter, index, .. } = &source.options;
    if delimiter.is_empty() {
        return Ok(value.clone());
    }
    let text = value.text().ok_or_else(|| rewrite::expected("a string to split", value))?;
    let part = usize::try_from(*index).ok().and_then(|index| text.split(delimiter).nth(index));
    let part = part.ok_or_else(|| {
        Diagnostic::new(format!("`{}` of {object} has no part {index}", path.as_str()))
    })?;
    Ok(Node::from(part).at(value.origin))
}

fn write_target(
    context: KustomizationContext<'_>,
    value: &Node,
    target: &Located<ReplacementTarget>,
    resources: &mut Resources,
) -> Result<()> {
    let located = |fault: Diagnostic| fault.at(target.origin);
    let select = target
        .select
        .as_ref()
        .ok_or_else(|| located(Diagnostic::new("this target has no `select`")))?;
    let selector = ObjectSelector::new(select).map_err(located)?;
    let rejected: Vec<_> =
        target.reject.iter().map(ObjectSelector::new).collect::<Result<_, _>>().map_err(located)?;
    let mut positions = resources.find(&selector.query(), |tracked| {
        selector.has_id(tracked) && selector.has_labels(tracked)
    });
    if positions.is_empty() {
        warn_unmatched(select, resources, context.warnings());
    }
    remove_rejected(&mut positions, &rejected, resources);
    context.lint(selector.check_former_names(&resources.at(&positions), target.origin));

    let default = [Located { value: String::new(), origin: target.origin }];
    for path in if target.field_paths.is_empty() { &default[..] } else { &target.field_paths } {
        let cause = Cause::new("replacements", path.origin);
        let path = FieldPath::parse(path).map_err(|fault| fault.at(cause.origin))?;
        if path.length() + value.depth() > NESTING {
            return Err(Node::too_deep().at(cause.origin).into());
        }
        let write = |old: Option<&Node>| {
            let written = written(value, old, &target.options)?;
            context.budget.spend_on(&written).map(|()| written)
        };
        for &position in &positions {
            resources.edit(position, |tracked| {
                tracked.stringify_annotations(&cause)?;
                tracked
                    .rewrite(&cause, |body| path.set(body, target.options.create, &write).map(Some))
            })?;
        }
    }
    Ok(())
}

/// A scalar keeps its type and takes the value's text. A new one is typed by that text.
fn written(value: &Node, old: Option<&Node>, options: &FieldOptions) -> Result<Node, Diagnostic> {
    let shape = old.unwrap_or(value);
    if shape.as_scalar().is_none() {
        return match options.delimiter.as_str() {
            "" => Ok(value.clone()),
            _ => Err(rewrite::expected("a string to split", shape)),
        };
    }
    let text = splice(old.map_or("", source_text), source_text(value), options);
    let kind = Rules::KUSTOMIZE_5.kind_of(&text);
    let scalar = match old.and_then(Node::as_scalar) {
        Some(old) if old.kind == ScalarKind::String => Scalar { text: text.into(), ..old.clone() },
        Some(old) if old.kind != kind => {
            return Err(Diagnostic::new(format!(
                "the field holds {}, and the value does not",
                shape.describe()
            ))
            .cause(format!("the field is at {}", shape.origin))
            .hint(
                "a field keeps its type: write it as a string, or leave it out and set `create`",
            ));
        }
        _ => Scalar::plain(kind, text),
    };
    Ok(Node::from(scalar).at(value.origin))
}

fn splice(old: &str, new: &str, options: &FieldOptions) -> String {
    if options.delimiter.is_empty() {
        return new.to_owned();
    }
    let mut parts: Vec<&str> = old.split(&options.delimiter).collect();
    match usize::try_from(options.index) {
        Err(_) => parts.insert(0, new),
        Ok(index) if index >= parts.len() => parts.push(new),
        Ok(index) => parts[index] = new,
    }
    parts.join(&options.delimiter)
}
