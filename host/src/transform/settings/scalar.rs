//! Picks the reading of a scalar that its schema wants.

use serde_json::Value as Json;

use super::{Result, Shape, first_fit};
use crate::diagnostic::Diagnostic;
use crate::resource::{Node, Number, Scalar, ScalarKind};

/// None if no reading has a type that any of `shapes` admits.
pub fn fit(scalar: &Scalar, shapes: &[Shape], path: &str) -> Option<Result<Node>> {
    let mut fitting = Vec::new();
    for reading in [Some(scalar.clone()), other_reading(scalar)].into_iter().flatten() {
        let admitting = shapes.iter().filter(|shape| shape.admits(type_of(&reading)));
        fitting.extend(admitting.map(|shape| (Node::from(reading.clone()), shape)));
    }
    if fitting.is_empty() {
        return None;
    }
    let json = |node: &Node| serde_json::to_value(node).unwrap_or_default();
    fitting.retain(|(node, shape)| shape.choices().all(|choices| choices.contains(&json(node))));
    let in_range =
        |(node, shape): (Node, &Shape)| check_range(&json(&node), shape, path).map(|()| node);
    first_fit(fitting, in_range).or_else(|| {
        let choices = shapes.iter().flat_map(Shape::choices).flatten();
        Some(Err(Diagnostic::new(format!("`{path}` is not one of the choices"))
            .suggest(&scalar.text, choices.filter_map(Json::as_str))))
    })
}

/// A number or boolean as the text that was written, or a string as what it spells.
fn other_reading(scalar: &Scalar) -> Option<Scalar> {
    let kind = match (scalar.kind, scalar.text.as_str()) {
        (ScalarKind::Null, _) => return None,
        (ScalarKind::String, "true" | "false") => ScalarKind::Bool,
        (ScalarKind::String, text) => Number::parse(text).map(|_| ScalarKind::Number)?,
        _ => ScalarKind::String,
    };
    Some(Scalar::plain(kind, scalar.text.clone()))
}

fn type_of(scalar: &Scalar) -> &'static str {
    match (scalar.kind, scalar.as_number()) {
        (_, Some(Number::Float(_))) => "number",
        (_, Some(_)) => "integer",
        (ScalarKind::Null, _) => "null",
        (ScalarKind::Bool, _) => "boolean",
        _ => "string",
    }
}

fn check_range(value: &Json, shape: &Shape, path: &str) -> Result<()> {
    let Some(number) = value.as_f64() else {
        return Ok(());
    };
    let bounds = |keyword| shape.keyword(keyword).filter_map(Json::as_f64);
    let fault = if let Some(least) = bounds("minimum").find(|least| number < *least) {
        format!("`{path}` must be at least {least}")
    } else if let Some(most) = bounds("maximum").find(|most| number > *most) {
        format!("`{path}` must be at most {most}")
    } else {
        return Ok(());
    };
    Err(Diagnostic::new(fault))
}
