//! OpenAPI's rules for values: bounds, patterns, formats, required fields and alternatives.

use std::net::Ipv6Addr;

use super::structure::type_mismatch;
use super::{Evaluators, children, is_on};
use crate::resource::{Fields, Node, compile_regex};
use crate::validation::faults::Faults;
use crate::validation::formats::Format;

pub fn check<'a>(node: &'a Node, schema: &Node, evaluators: &Evaluators, faults: &mut Faults<'a>) {
    if node.is_null() {
        return;
    }
    if let Some(expected) = type_mismatch(node, schema) {
        return faults.wrong_type(node, expected);
    }
    check_choices(node, schema.field("enum").items(), faults);
    if let Some(number) = node.number() {
        check_number(node, number, schema, faults);
    } else if node.is_string() {
        check_size(node, node.str().chars().count(), ("Length", "characters"), schema, faults);
        check_text(node, schema, evaluators, faults);
    } else if let Some(list) = node.as_list() {
        check_size(node, list.len(), ("Items", "items"), schema, faults);
    } else if let Some(map) = node.as_map() {
        check_size(node, map.len(), ("Properties", "fields"), schema, faults);
        let required = schema.field("required").items().iter().map(Node::str);
        required.filter(|key| map.get(key).is_none()).for_each(|key| faults.missing(node, key));
    }
    check_alternatives(node, schema, evaluators, faults);
    for (child, schema) in children(node, schema) {
        check(child, schema, evaluators, faults);
    }
}

fn check_choices<'a>(node: &'a Node, choices: &[Node], faults: &mut Faults<'a>) {
    if choices.is_empty() || choices.contains(node) {
        return;
    }
    match node.is_set() && node.is_string() && choices.iter().all(Node::is_string) {
        true => faults.one_of(node, choices.iter().map(Node::str)),
        false => {
            let choices = Vec::from_iter(choices.iter().map(Node::to_json)).join(", ");
            faults.invalid(node, format_args!("must be one of {choices}"));
        }
    }
}

fn check_number<'a>(node: &'a Node, number: f64, schema: &Node, faults: &mut Faults<'a>) {
    for (bound, exclusive, sign, words) in [
        ("minimum", "exclusiveMinimum", 1.0, ["at least", "more than"]),
        ("maximum", "exclusiveMaximum", -1.0, ["at most", "less than"]),
    ] {
        let Some(limit) = schema.field(bound).number() else { continue };
        let (margin, is_exclusive) = ((number - limit) * sign, is_on(schema, exclusive));
        if margin < 0.0 || is_exclusive && margin == 0.0 {
            faults.invalid(
                node,
                format_args!("must be {} {limit}", words[usize::from(is_exclusive)]),
            );
        }
    }
    if let (Some(value), Some(factor @ 1..)) =
        (node.integer(), schema.field("multipleOf").integer())
        && value % factor != 0
    {
        faults.invalid(node, format_args!("must be a multiple of {factor}"));
    }
}

/// `suffix` ends the names of the bounds, as in `minItems`.
fn check_size<'a>(
    node: &'a Node,
    size: usize,
    (suffix, unit): (&str, &str),
    schema: &Node,
    faults: &mut Faults<'a>,
) {
    let bound = |end| schema.field(&format!("{end}{suffix}")).integer();
    if let Some(min) = bound("min").filter(|&min| min > size as i64) {
        faults.invalid(node, format_args!("has too few {unit}: the least is {min}"));
    }
    if let Some(max) = bound("max").filter(|&max| max < size as i64) {
        faults.invalid(node, format_args!("has too many {unit}: the most is {max}"));
    }
}

fn check_text<'a>(node: &'a Node, schema: &Node, evaluators: &Evaluators, faults: &mut Faults<'a>) {
    let (text, pattern) = (node.str(), schema.field("pattern").str());
    // Rust's classes, such as `\w`, go beyond ASCII and Go's do not.
    if !pattern.is_empty() && (text.is_ascii() || !pattern.contains('\\')) {
        let regex = evaluators.patterns.get(pattern.into(), |pattern| compile_regex(pattern).ok());
        if regex.as_ref().as_ref().is_some_and(|regex| !regex.is_match(text)) {
            faults.invalid(node, format_args!("must match `{pattern}`"));
        }
    }
    let format = schema.field("format").str();
    let fits = match format {
        "byte" => Format::Base64.accepts(text),
        "cidr" => Format::Cidr.accepts(text),
        "date" => text.parse::<jiff::civil::Date>().is_ok(),
        "date-time" | "datetime" => Format::DateTime.accepts(text),
        "ipv4" => Format::Ip.accepts(text) && text.contains('.'),
        "ipv6" => text.parse::<Ipv6Addr>().is_ok(),
        "uuid" => {
            let digits = text.replace('-', "");
            digits.len() == 32 && digits.chars().all(|c| c.is_ascii_hexdigit())
        }
        _ => true,
    };
    if !fits {
        faults.invalid(node, format_args!("must have the format `{format}`"));
    }
}

fn check_alternatives<'a>(
    node: &'a Node,
    schema: &Node,
    evaluators: &Evaluators,
    faults: &mut Faults<'a>,
) {
    for part in schema.field("allOf").items() {
        check(node, part, evaluators, faults);
    }
    let version = faults.version;
    let fits = |alternative: &&Node| {
        let mut trial = Faults::new(version);
        check(node, alternative, evaluators, &mut trial);
        trial.is_empty()
    };
    let (any, one) = (schema.field("anyOf").items(), schema.field("oneOf").items());
    if !any.is_empty() && !any.iter().any(|alternative| fits(&alternative)) {
        faults.invalid(node, format_args!("must fit one of its CRD's alternatives{}", named(any)));
    }
    if !one.is_empty() && one.iter().filter(fits).count() != 1 {
        let alternatives = named(one);
        faults.invalid(
            node,
            format_args!("must fit exactly one of its CRD's alternatives{alternatives}"),
        );
    }
    if schema.get("not").as_ref().is_some_and(fits) {
        faults.invalid(node, "has a form that its CRD rules out");
    }
}

/// Alternatives nearly always differ in the fields that they require.
fn named(alternatives: &[Node]) -> String {
    let required = alternatives.iter().flat_map(|it| it.field("required").items());
    match Vec::from_iter(required.map(Node::str)).join("`, `") {
        keys if keys.is_empty() => keys,
        keys => format!(", which are about `{keys}`"),
    }
}
