//! Compares the YAML and JSON that objects hold as text, such as a ConfigMap's files, by field.

use super::diff::Difference;
use crate::diagnostic::Origin;
use crate::explain::{Field, FieldSegment, changes};
use crate::resource::{Fields, List, Node, Value, align, yaml};

const PLACEHOLDER: &str = "(compared by field below)";

/// The map or the list that `node` spells, if it does.
pub fn parse(node: &Node) -> Option<Node> {
    let text = node.str().trim();
    // Many a single line, such as `Note: see below`, is a map by accident.
    let is_likely = text.starts_with(['{', '[']) || node.str().contains('\n');
    let parsed =
        yaml::read_config(Some(node.str()).filter(|_| is_likely)?, Origin::UNKNOWN).ok()?;
    parsed.as_scalar().is_none().then_some(parsed)
}

/// Takes each embedded document that differs in some field out of both sides, and gives those fields.
pub fn extract(field: &Field, before: &mut Node, after: &mut Node) -> Vec<Difference> {
    let mut found = Vec::new();
    if before == after {
        return found;
    }
    match (&mut before.value, &mut after.value) {
        (Value::Map(old), Value::Map(new)) => {
            for (key, new) in new.iter_mut() {
                let field = field.join(FieldSegment::Key(key.clone()));
                found
                    .extend(old.get_mut(key).into_iter().flat_map(|old| extract(&field, old, new)));
            }
        }
        (Value::List(old), Value::List(new)) => {
            for (index, was) in align(old, new).into_iter().enumerate() {
                let Some(was) = was else { continue };
                let field = field.join(FieldSegment::Index(index));
                found.extend(extract(&field, &mut old.make_mut()[was], &mut new.make_mut()[index]));
            }
        }
        _ => {
            // If only its comments or its layout differ, it is compared as text.
            if let Some((old, new)) =
                parse(before).zip(parse(after)).filter(|(old, new)| old != new)
            {
                found = differences(field, old, new);
                (*before, *after) = (PLACEHOLDER.into(), PLACEHOLDER.into());
            }
        }
    }
    found
}

/// Every field beneath `field` in which the two differ, embedded ones too.
pub fn differences(field: &Field, mut before: Node, mut after: Node) -> Vec<Difference> {
    let embedded = extract(field, &mut before, &mut after);
    let plain = changes(&before, &after).into_iter().map(|change| Difference {
        field: Field([field.0.clone(), change.field.0].concat()),
        before: change.before.cloned(),
        after: change.after.cloned(),
    });
    let mut found = Vec::from_iter(plain);
    add_subtle(field, &before, &after, &mut found);
    found.extend(embedded);
    found
}

/// What differs although every value is still there: the order of a list, and a number's spelling.
fn add_subtle(field: &Field, before: &Node, after: &Node, found: &mut Vec<Difference>) {
    let mut add = |before, after| {
        found.push(Difference { field: field.clone(), before: Some(before), after: Some(after) });
    };
    match (&before.value, &after.value) {
        (Value::Map(old), Value::Map(new)) => {
            for (key, old, new) in
                new.iter().filter_map(|(key, new)| Some((key, old.get(key)?, new)))
            {
                add_subtle(&field.join(FieldSegment::Key(key.clone())), old, new, found);
            }
        }
        (Value::List(old), Value::List(new)) => {
            let earlier = align(old, new);
            if !earlier.iter().flatten().is_sorted() {
                let names = |list: &List| {
                    List::from_iter(list.iter().map(|it| it.get("name").unwrap_or(it).clone()))
                        .into()
                };
                add(names(old), names(new));
            }
            for (index, was) in
                earlier.into_iter().enumerate().filter_map(|(i, was)| Some((i, was?)))
            {
                add_subtle(&field.join(FieldSegment::Index(index)), &old[was], &new[index], found);
            }
        }
        (Value::Scalar(old), Value::Scalar(new))
            if old == new && old.text != new.text && old.as_number().is_some() =>
        {
            add(old.text.clone().into(), new.text.clone().into());
        }
        _ => {}
    }
}
