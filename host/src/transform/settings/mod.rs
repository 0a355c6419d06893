//! Checks a step's `with` against the schema that its guest describes, and types its scalars.
//!
//! YAML cannot know that `1.10` is a version, nor `${env:PORT}` a number; the schema does. A schema
//! that lists `properties` is closed unless it says otherwise. Keywords that are not checked here,
//! such as `pattern`, are left to the guest. No message quotes a value, which may be a secret.

mod scalar;
mod shape;
#[cfg(test)]
mod tests;

use serde_json::Value as Json;

use self::shape::{Expander, Shape};
use crate::diagnostic::Diagnostic;
use crate::resource::key::quotable;
use crate::resource::{List, Map, Node, Scalar, Value};
use crate::ui::Warnings;

type Result<T> = std::result::Result<T, Diagnostic>;

pub fn typed(with: &Node, schema: &Json) -> Result<Node> {
    fit(with, &[schema], "", &mut Expander::new(schema))
}

/// With no schema to say that it is text, `1.10` is the number 1.1.
pub fn warn_of_respelt_numbers(with: &Node, warnings: &Warnings) {
    let is_respelt =
        |scalar: &Scalar| scalar.as_number().is_some() && with.to_json() != scalar.text.as_str();
    if with.as_scalar().is_some_and(is_respelt) {
        Diagnostic::new("this setting is a number, so it loses its spelling")
            .at(with.origin)
            .hint("if it is text, such as a version, put it in quotes")
            .warn(warnings);
    }
    let inner = with.entries().map(|(_, value)| value).chain(with.items());
    inner.for_each(|inner| warn_of_respelt_numbers(inner, warnings));
}

/// `node`, typed so that it satisfies all of `schemas`.
fn fit<'a>(
    node: &Node,
    schemas: &[&'a Json],
    path: &str,
    expander: &mut Expander<'a>,
) -> Result<Node> {
    let shapes = expander.expand(schemas)?;
    let fitted = match &node.value {
        Value::Scalar(scalar) => scalar::fit(scalar, &shapes, path),
        Value::List(list) => {
            let lists = shapes.iter().filter(|shape| shape.admits("array"));
            first_fit(lists, |shape| fit_list(list, shape, path, expander))
        }
        Value::Map(map) => {
            let mut maps: Vec<&Shape> =
                shapes.iter().filter(|shape| shape.admits("object")).collect();
            maps.sort_by_cached_key(|shape| std::cmp::Reverse(shape.likeness(map)));
            first_fit(maps, |shape| fit_map(map, shape, path, expander))
        }
    };
    let fitted = fitted.unwrap_or_else(|| Err(mismatch(node, &shapes, path)));
    fitted.map(|fitted| fitted.at(node.origin)).map_err(|fault| fault.at(node.origin))
}

/// The first success, or else the first failure. None if there are no shapes to try.
fn first_fit<S>(
    shapes: impl IntoIterator<Item = S>,
    mut fit: impl FnMut(S) -> Result<Node>,
) -> Option<Result<Node>> {
    let mut shapes = shapes.into_iter();
    let first = fit(shapes.next()?);
    Some(first.or_else(|fault| shapes.find_map(|shape| fit(shape).ok()).ok_or(fault)))
}

fn fit_list<'a>(
    list: &List,
    shape: &Shape<'a>,
    path: &str,
    expander: &mut Expander<'a>,
) -> Result<Node> {
    let items = list.iter().enumerate();
    let items = items
        .map(|(index, item)| fit(item, &shape.item(index), &format!("{path}[{index}]"), expander));
    Ok(items.collect::<Result<List>>()?.into())
}

fn fit_map<'a>(
    map: &Map,
    shape: &Shape<'a>,
    path: &str,
    expander: &mut Expander<'a>,
) -> Result<Node> {
    let path_of =
        |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
    let mut typed = Vec::new();
    for (key, value) in map.iter() {
        let Some(schemas) = shape.property(key) else {
            let path = path_of(&quotable(key, value.origin));
            let fault = Diagnostic::new(format!("unknown setting `{path}`")).at(value.origin);
            return Err(fault.hint("it takes none here").suggest(key, shape.keys()));
        };
        match fit(value, &schemas, &path_of(key), expander) {
            Ok(value) => typed.push((key.clone(), value)),
            // As everywhere in a config, a key with nothing after it is as good as absent.
            Err(_) if value.is_null() => {}
            Err(fault) => return Err(fault),
        }
    }
    let typed = Map::from_iter(typed);
    match shape.required().find(|key| typed.get(key).is_none()) {
        Some(key) => Err(Diagnostic::new(format!("the setting `{}` is missing", path_of(key)))
            .hint("add it under the step's `with`")),
        None => Ok(typed.into()),
    }
}

fn mismatch(node: &Node, shapes: &[Shape], path: &str) -> Diagnostic {
    const TYPES: [(&str, &str); 6] = [
        ("string", "a string"),
        ("number", "a number"),
        ("integer", "a whole number"),
        ("boolean", "true or false"),
        ("array", "a list"),
        ("object", "a map"),
    ];

    let admits = |name| shapes.iter().any(|shape| shape.admits(name));
    let wanted =
        TYPES.iter().filter(|(name, _)| admits(name) && !(*name == "integer" && admits("number")));
    let wanted: Vec<&str> = wanted.map(|(_, words)| *words).collect();
    let wanted = if wanted.is_empty() { "nothing".to_owned() } else { wanted.join(" or ") };
    let name = if path.is_empty() { "with" } else { path };
    Diagnostic::new(format!("`{name}` takes {wanted}, not {}", node.describe()))
}
