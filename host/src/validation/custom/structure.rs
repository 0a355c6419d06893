//! What the server does with a custom resource before admission: it refuses unknown fields, wrong
//! types and repeated keys, and fills in defaults.

use super::{is_on, schema_of};
use crate::diagnostic::Origin;
use crate::resource::{Fields, Node};
use crate::validation::faults::{FaultKind, Faults};

/// Every resource has these, whatever its schema says.
const OWN_FIELDS: [&str; 3] = ["apiVersion", "kind", "metadata"];
const PRESERVES: &str = "x-kubernetes-preserve-unknown-fields";

pub fn fill_defaults(node: &mut Node, schema: &Node) {
    if let Some(map) = node.as_map_mut() {
        for (key, field) in schema.field("properties").entries() {
            if let (None, Some(default)) = (map.get(key), field.get("default")) {
                // A fault in it is reported where the field is missing.
                map.insert(key, default.clone().at(Origin::UNKNOWN));
            }
        }
        map.iter_mut().for_each(|(key, value)| fill_defaults(value, schema_of(key, schema)));
    } else if let Some(list) = node.as_list_mut() {
        list.make_mut().iter_mut().for_each(|item| fill_defaults(item, schema.field("items")));
    }
}

pub fn check_root<'a>(body: &'a Node, schema: &Node, prunes: bool, faults: &mut Faults<'a>) {
    check_fields(body, schema, &OWN_FIELDS, prunes && !is_on(schema, PRESERVES), faults);
}

/// `is_strict` ends beneath any schema that preserves unknown fields.
fn check<'a>(node: &'a Node, schema: &Node, is_strict: bool, faults: &mut Faults<'a>) {
    if node.is_null() {
        return;
    }
    if let Some(expected) = type_mismatch(node, schema) {
        return faults.wrong_type(node, expected);
    }
    let is_strict = is_strict && !is_on(schema, PRESERVES);
    let is_resource = is_on(schema, "x-kubernetes-embedded-resource");
    if is_resource {
        faults.require(node, "apiVersion");
        faults.require(node, "kind");
    }
    check_fields(node, schema, if is_resource { &OWN_FIELDS } else { &[] }, is_strict, faults);
    node.items().iter().for_each(|item| check(item, schema.field("items"), is_strict, faults));
    check_keys(node.items(), schema, faults);
}

/// What the schema expects, unless `node` is that.
pub fn type_mismatch(node: &Node, schema: &Node) -> Option<&'static str> {
    let (fits, expected) = match schema.field("type").str() {
        _ if is_on(schema, "x-kubernetes-int-or-string") => {
            (node.integer().is_some() || node.is_string(), "a whole number or a string")
        }
        "array" => (node.as_list().is_some(), "a list"),
        "boolean" => (node.boolean().is_some(), "a boolean"),
        "integer" => (node.number().is_some_and(|it| it.fract() == 0.0), "a whole number"),
        "number" => (node.number().is_some(), "a number"),
        "object" => (node.as_map().is_some(), "a map"),
        "string" => (node.is_string(), "a string"),
        _ => return None,
    };
    (!fits).then_some(expected)
}

fn check_fields<'a>(
    map: &'a Node,
    schema: &Node,
    exempt: &[&str],
    is_strict: bool,
    faults: &mut Faults<'a>,
) {
    // If a schema names no field at all, the server drops them in silence.
    let known = || schema.field("properties").entries().map(|(key, _)| key.as_str());
    for (key, value) in map.entries().filter(|(key, _)| !exempt.contains(&key.as_str())) {
        match schema_of(key, schema) {
            field if field.is_set() => check(value, field, is_strict, faults),
            _ if is_strict && known().next().is_some() => faults.unknown((key, value), known()),
            _ => {}
        }
    }
}

fn check_keys<'a>(items: &'a [Node], schema: &Node, faults: &mut Faults<'a>) {
    match schema.field("x-kubernetes-list-type").str() {
        "set" => {
            let keyed = items.iter().map(|item| (item, item.to_json()));
            faults.distinct(FaultKind::Repeated, keyed, "the value");
        }
        "map" => {
            let keys = schema.field("x-kubernetes-list-map-keys").items();
            let keys = Vec::from_iter(keys.iter().map(Node::str));
            let key =
                |item: &Node| Vec::from_iter(keys.iter().map(|key| item.field(key).to_json()));
            let what = format!("the `{}`", keys.join("` and `"));
            faults.distinct(FaultKind::Repeated, items.iter().map(|it| (it, key(it))), &what);
        }
        _ => {}
    }
}
