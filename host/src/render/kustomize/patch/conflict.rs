//! Dialect 3 refuses two patches of one kustomization that set a field to different values.

use rustc_hash::FxHashMap;

use super::kubernetes::Key;
use crate::diagnostic::Diagnostic;
use crate::render::kustomize::model::Id;
use crate::render::kustomize::schema::{Schema, Shape};
use crate::resource::{Node, Object, Value};

pub fn check(patches: &[Object], api: &Schema) -> Result<(), Diagnostic> {
    let mut by_target: FxHashMap<Id, Vec<&Node>> = FxHashMap::default();
    for patch in patches {
        let earlier = by_target.entry(Id::of(patch, api)).or_default();
        let shape = api.shape_of(patch.body());
        if let Some((first, second)) =
            earlier.iter().find_map(|first| conflict(first, patch.body(), shape))
        {
            return Err(Diagnostic::new(format!(
                "two patches of {patch} set this field to different values"
            ))
            .at(second.origin)
            .cause(format!("the other is at {}", first.origin))
            .hint(
                "keep one of them, or pass `--kustomize-version 5`, in which the later one wins",
            ));
        }
        earlier.push(patch.body());
    }
    Ok(())
}

fn conflict<'a>(
    a: &'a Node,
    b: &'a Node,
    shape: Option<Shape<'_>>,
) -> Option<(&'a Node, &'a Node)> {
    match (&a.value, &b.value) {
        (Value::Map(map), Value::Map(_)) => map.iter().find_map(|(key, value)| {
            conflict(value, b.get(key)?, shape.and_then(|shape| shape.field(key)))
        }),
        (Value::List(items), Value::List(others))
            if shape.and_then(Shape::merge_keys).is_some() =>
        {
            let key = Key::of(shape);
            let others: FxHashMap<_, _> =
                others.iter().map(|other| (key.value(other), other)).collect();
            items.iter().find_map(|item| {
                conflict(item, others.get(&key.value(item))?, shape.and_then(Shape::item))
            })
        }
        _ => (a != b).then_some((a, b)),
    }
}
