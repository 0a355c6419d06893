//! The rules for a CRD itself, and for the structural schemas in it.

use super::access::review_versions;
use super::check_value;
use crate::resource::{Fields, Node};
use crate::validation::faults::{FaultKind, Faults};
use crate::validation::formats::Format;

pub fn definition<'a>(crd: &'a Node, faults: &mut Faults<'a>) {
    let spec = crd.field("spec");
    check_names(crd, faults);
    if spec.field("preserveUnknownFields").boolean() == Some(true) {
        faults.invalid(spec.field("preserveUnknownFields"), "cannot be true in a new CRD");
    }
    let conversion = spec.field("conversion");
    match conversion.field("strategy").str() {
        "Webhook" => faults.require(conversion, "webhook"),
        _ if conversion.field("webhook").entries().next().is_none() => {}
        _ => faults.forbid(conversion, "webhook", "without `strategy: Webhook`"),
    }
    review_versions(conversion.field("webhook").field("conversionReviewVersions"), faults);

    let versions = spec.field("versions");
    faults.distinct_by(versions.items(), "name");
    let stored = versions.items().iter().filter(|it| it.field("storage").boolean() == Some(true));
    if versions.is_set() && stored.count() != 1 {
        faults.invalid(versions, "must have exactly one version with `storage: true`");
    }
    for version in versions.items() {
        let columns = version.field("additionalPrinterColumns").items().iter();
        let scale = version.field("subresources").field("scale").entries().map(|(_, path)| path);
        for path in columns.map(|column| column.field("jsonPath")).chain(scale) {
            if path.is_set() && !path.str().starts_with('.') {
                faults.invalid(path, "must start with `.`");
            }
        }
        let root = version.field("schema").field("openAPIV3Schema");
        faults.one_of(root.field("type"), ["object"]);
        check_schema(root, faults);
    }
}

fn check_names<'a>(crd: &'a Node, faults: &mut Faults<'a>) {
    const APPROVAL: &str = "api-approved.kubernetes.io";

    let (metadata, spec) = (crd.field("metadata"), crd.field("spec"));
    let (group, names) = (spec.field("group"), spec.field("names"));
    let expected = format!("{}.{}", names.field("plural").str(), group.str());
    if group.is_set() && !group.str().contains('.') {
        faults.invalid(group, "must be a domain with a dot");
    } else if metadata.field("name").str() != expected && names.field("plural").is_set() {
        faults
            .invalid(metadata.field("name"), "must be `spec.names.plural`, a dot and `spec.group`");
    }
    let dotted = format!(".{}", group.str());
    if dotted.ends_with(".k8s.io") || dotted.ends_with(".kubernetes.io") {
        faults.require(metadata.field("annotations"), APPROVAL);
    }
    for kind in ["kind", "listKind"].map(|key| names.field(key)) {
        if kind.is_set() && !Format::Dns1035Label.accepts(&kind.str().to_lowercase()) {
            faults
                .invalid(kind, "must be up to 63 letters, digits and `-`, starting with a letter");
        }
    }
}

/// A schema outside `allOf`, `anyOf`, `oneOf` and `not`.
fn check_schema<'a>(schema: &'a Node, faults: &mut Faults<'a>) {
    const TYPES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];

    if schema.as_map().is_none() {
        return;
    }
    let is_on = |key| schema.field(key).boolean() == Some(true);
    let kind = schema.field("type");
    if !kind.is_set() {
        if !is_on("x-kubernetes-int-or-string") && !is_on("x-kubernetes-preserve-unknown-fields") {
            faults.missing(schema, "type");
        }
    } else if !TYPES.contains(&kind.str()) {
        faults.one_of(kind, TYPES);
    } else if kind.str() == "array" {
        faults.require(schema, "items");
        check_list_type(schema, faults);
    }
    for (key, value) in schema.entries() {
        match key.as_str() {
            "properties" => value.entries().for_each(|(_, field)| check_schema(field, faults)),
            "additionalProperties" | "items" => {
                check_types(value, faults);
                check_schema(value, faults);
            }
            "$ref" | "definitions" | "dependencies" | "id" | "patternProperties" => {
                faults.forbid(schema, key, "in a CRD");
            }
            "uniqueItems" if is_on(key) => faults.forbid(schema, key, "in a CRD"),
            "x-kubernetes-map-type" => faults.one_of(value, ["atomic", "granular"]),
            "x-kubernetes-validations" => {
                value.items().iter().for_each(|rule| faults.require(rule, "rule"));
            }
            _ => {}
        }
    }
    if schema.field("additionalProperties").as_map().is_some()
        && schema.field("properties").entries().next().is_some()
    {
        faults.forbid(schema, "additionalProperties", "beside `properties`");
    }
}

/// The server takes any value for `items`, and then decodes it. That drops an unknown field in silence.
fn check_types<'a>(schema: &'a Node, faults: &mut Faults<'a>) {
    if schema.as_map().is_some() {
        let mut found = Faults::new(faults.version);
        check_value(schema, "apiextensions.v1.JSONSchemaProps", &mut found);
        faults.take(found, FaultKind::Malformed);
    }
}

fn check_list_type<'a>(list: &'a Node, faults: &mut Faults<'a>) {
    const KEYS: &str = "x-kubernetes-list-map-keys";

    let (list_type, item) = (list.field("x-kubernetes-list-type"), list.field("items"));
    faults.one_of(list_type, ["atomic", "map", "set"]);
    match list_type.str() {
        "map" => faults.require(list, KEYS),
        _ => faults.forbid(list, KEYS, "without `x-kubernetes-list-type: map`"),
    }
    for key in list.field(KEYS).items() {
        let field = item.field("properties").field(key.str());
        let is_required = item.field("required").items().contains(key);
        if !field.is_set() || !is_required && field.get("default").is_none() {
            faults.invalid(key, "must name a field of the items that is required or has a default");
        }
    }
}
