//! Checks an object of one of Kubernetes' own kinds.
//!
//! The server's schemas give only fields and types. Its other rules are written by hand in Go, so
//! the common ones are restated here: the simple ones in `rules.yaml`, and the rest as functions.

mod access;
mod crds;
mod data;
mod kinds;
mod metadata;
mod networking;
mod pods;
mod quotas;
mod rules;
mod schemas;
mod workloads;

pub use self::kinds::{has_group, kinds};
pub use self::metadata::check_metadata;
use self::schemas::{Field, SCHEMAS};
use super::faults::{FaultKind, Faults};
use super::formats::{Format, quantity_of};
use crate::diagnostic::Diagnostic;
use crate::resource::{Fields, Node};

/// Gives the plural of the object's kind, if Kubernetes has that kind.
pub fn check<'a>(body: &'a Node, faults: &mut Faults<'a>) -> Option<&'static str> {
    let kind = kinds::find(body, faults)?;
    check_value(body, kind.type_name, faults);
    Some(kind.plural)
}

fn check_value<'a>(node: &'a Node, notation: &str, faults: &mut Faults<'a>) {
    if node.is_null() {
        return;
    }
    if let Some((keys, item)) = notation.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        return check_list(node, keys, item, faults);
    }
    let expected = match notation {
        "any" => return,
        "string" | "byte" | "date-time" if !node.is_string() => "a string",
        "string" => return,
        "byte" => return Format::Base64.check(node, faults),
        "date-time" => return Format::DateTime.check(node, faults),
        "boolean" if node.boolean().is_none() => "a boolean",
        "integer" if node.integer().is_none() => "a whole number",
        "number" if node.number().is_none() => "a number",
        "int-or-string" if node.integer().is_none() && !node.is_string() => {
            "a whole number or a string"
        }
        "quantity" if quantity_of(node).is_none() => {
            let fault = Diagnostic::new("is not a quantity")
                .hint("write it as in `500m`, `2`, `128Mi` or `1.5G`");
            return faults.add(FaultKind::Malformed, node, fault);
        }
        "boolean" | "integer" | "number" | "int-or-string" | "quantity" => return,
        _ if node.as_map().is_none() => "a map",
        _ => return check_map(node, notation, faults),
    };
    faults.wrong_type(node, expected);
}

fn check_list<'a>(list: &'a Node, keys: &str, item_type: &str, faults: &mut Faults<'a>) {
    if list.as_list().is_none() {
        return faults.wrong_type(list, "a list");
    }
    list.items().iter().for_each(|item| check_value(item, item_type, faults));
    let key = |item: &Node| match keys {
        "=" => item.to_json(),
        _ => String::from_iter(keys.split(',').map(|key| match item.field(key) {
            absent if key == "protocol" && absent.is_null() => r#""TCP""#.to_owned(),
            value => value.to_json(),
        })),
    };
    if !keys.is_empty() && list.items().len() > 1 {
        let what = match keys {
            "=" => "the value".to_owned(),
            _ => format!("the `{}`", keys.replace(',', "` and `")),
        };
        let keyed = list.items().iter().map(|item| (item, key(item)));
        faults.distinct(FaultKind::Repeated, keyed, &what);
    }
}

fn check_map<'a>(map: &'a Node, notation: &str, faults: &mut Faults<'a>) {
    if let Some(value_type) = notation.strip_prefix("{}") {
        return map.entries().for_each(|(_, value)| check_value(value, value_type, faults));
    }
    let fields = &SCHEMAS.types[notation];
    for (key, value) in map.entries() {
        match fields.binary_search_by_key(&key.as_str(), |field| field.name).map(|i| &fields[i]) {
            Ok(field) if field.versions.contains(&faults.version) => {
                check_value(value, field.notation, faults);
            }
            Ok(field) => faults.add(FaultKind::Unknown, value, of_another_version(field, faults)),
            Err(_) => faults.unknown((key, value), fields.iter().map(|field| field.name)),
        }
    }
    rules::check(map, notation, faults);
}

fn of_another_version(field: &Field, faults: &Faults<'_>) -> Diagnostic {
    let fault = Diagnostic::new(format!("is not a field in Kubernetes {}", faults.version));
    fault.hint(match faults.version < field.versions.start {
        true => "it needs a later version of Kubernetes",
        false => "Kubernetes has dropped it; remove it",
    })
}
