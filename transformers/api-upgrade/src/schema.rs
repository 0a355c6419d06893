//! Makes a CRD's schema structural, as `v1` demands, without refusing or pruning anything new.
//!
//! `v1beta1` kept fields that the schema does not declare. Saying so at the root is not enough:
//! pruning starts again in every object that is declared, so each of them has to say it too.

use std::collections::BTreeSet;

use kfx_sdk::Map;
use kfx_sdk::prelude::*;

type Node = Map<String, Value>;

const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
const LIST_KEYS: &str = "x-kubernetes-list-map-keys";
const TYPES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];
const JUNCTORS: [&str; 4] = ["allOf", "anyOf", "oneOf", "not"];
/// The keywords that only restrict a value. With `properties` and `items`, a junctor may have these.
const CHECKS: [&str; 16] = [
    "enum",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "format",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "multipleOf",
    "pattern",
    "required",
    "uniqueItems",
];
const STRUCTURE: [&str; 10] = [
    "additionalProperties",
    "default",
    "description",
    "example",
    "externalDocs",
    "items",
    "nullable",
    "properties",
    "title",
    "type",
];

/// Each check that has to go is added to `loosened`.
pub fn structural(root: Value, loosened: &mut BTreeSet<String>) -> Value {
    let mut root = into_node(root);
    root.insert("type".into(), "object".into());
    let mut walk = Walk { loosened };
    if root.remove("additionalProperties").is_some_and(|values| values.is_object()) {
        walk.loosen("additionalProperties", "");
    }
    let mut root = walk.node(root.into(), "");
    if let Some(metadata) = root.pointer_mut("/properties/metadata") {
        walk.root_metadata(metadata);
    }
    // Elsewhere a field may go without a type. These two may not.
    for name in ["apiVersion", "kind"] {
        if let Some(Value::Object(field)) = root.pointer_mut(&pointer::join("/properties", name)) {
            field.insert("type".into(), "string".into());
            field.remove(PRESERVE);
        }
    }
    root
}

struct Walk<'a> {
    loosened: &'a mut BTreeSet<String>,
}

impl Walk<'_> {
    fn loosen(&mut self, keyword: &str, path: &str) {
        self.loosened
            .insert(format!("{keyword} at {}", if path.is_empty() { "the root" } else { path }));
    }

    fn node(&mut self, schema: Value, path: &str) -> Value {
        let mut node = into_node(schema);
        // The old server dropped a misspelt keyword. Server-side apply refuses it.
        node.retain(|key, value| is_keyword(key) && !value.is_null());
        // Unlike its absence, `true` has everything under each field pruned.
        if node.get("additionalProperties") == Some(&true.into()) {
            node.remove("additionalProperties");
        }
        settle_type(&mut node);
        self.children(&mut node, path);
        for junctor in JUNCTORS {
            let is_legal = node.get(junctor).is_none_or(|branches| only_checks(branches, &node))
                || (junctor == "anyOf" && node.contains_key(INT_OR_STRING));
            if !is_legal {
                node.remove(junctor);
                self.loosen(junctor, path);
            }
        }
        if !has_usable_list_keys(&node) {
            node.remove(LIST_KEYS);
            node.remove("x-kubernetes-list-type");
            self.loosen(LIST_KEYS, path);
        }
        let is_open = match node.get("type") {
            Some(kind) => kind == "object" && !node.contains_key("additionalProperties"),
            None => !node.contains_key(INT_OR_STRING),
        };
        if is_open {
            node.insert(PRESERVE.into(), true.into());
        }
        node.into()
    }

    fn children(&mut self, node: &mut Node, path: &str) {
        for (name, field) in
            node.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten()
        {
            *field = self.node(field.take(), &format!("{path}.{name}"));
        }
        if let Some(values) =
            node.get_mut("additionalProperties").filter(|values| values.is_object())
        {
            *values = self.node(values.take(), &format!("{path}.*"));
        }
        if node.contains_key("items") || node.get("type").is_some_and(|kind| kind == "array") {
            let items = node.remove("items").unwrap_or_default();
            node.insert("items".into(), self.node(items, &format!("{path}[]")));
        }
    }

    /// The server owns an object's metadata, and lets a schema restrict only the name.
    fn root_metadata(&mut self, metadata: &mut Value) {
        let mut fields = into_node(metadata["properties"].take());
        let declared = fields.len();
        fields.retain(|name, _| matches!(name.as_str(), "name" | "generateName"));
        if fields.len() < declared {
            self.loosen("properties", ".metadata");
        }
        *metadata = json!({"type": "object"});
        if !fields.is_empty() {
            metadata["properties"] = fields.into();
        }
    }
}

fn into_node(schema: Value) -> Node {
    match schema {
        Value::Object(node) => node,
        _ => Node::new(),
    }
}

fn is_keyword(key: &str) -> bool {
    [&CHECKS[..], &STRUCTURE, &JUNCTORS].iter().any(|keywords| keywords.contains(&key))
        || key.starts_with("x-kubernetes-")
}

/// Gives the node the type that its other keywords imply, if they imply one.
fn settle_type(node: &mut Node) {
    if node.get("type").is_some_and(|kind| TYPES.iter().any(|known| kind == known)) {
        return;
    }
    node.remove("type");
    let either = [json!({"type": "integer"}), json!({"type": "string"})];
    let is_either = |junctor: &&str| {
        let branches = node.get(*junctor).and_then(Value::as_array);
        branches.is_some_and(|all| all.len() == 2 && either.iter().all(|one| all.contains(one)))
    };
    if let Some(junctor) = ["anyOf", "oneOf"].into_iter().find(is_either) {
        node.remove(junctor);
        node.insert("anyOf".into(), json!(either));
        node.insert(INT_OR_STRING.into(), true.into());
    } else if node.contains_key("properties") || node.contains_key("additionalProperties") {
        node.insert("type".into(), "object".into());
    } else if node.contains_key("items") {
        node.insert("type".into(), "array".into());
    }
}

/// Whether a junctor's branches only restrict values, of fields that `outer` declares.
fn only_checks(branch: &Value, outer: &Node) -> bool {
    let within = |inner: &Value, outer: Option<&Value>| {
        outer.and_then(Value::as_object).is_some_and(|outer| only_checks(inner, outer))
    };
    match branch {
        Value::Array(branches) => branches.iter().all(|branch| only_checks(branch, outer)),
        Value::Object(branch) => branch.iter().all(|(key, inner)| match key.as_str() {
            "items" => within(inner, outer.get("items")),
            "properties" => inner.as_object().into_iter().flatten().all(|(name, inner)| {
                name != "metadata"
                    && within(inner, outer.get("properties").and_then(|all| all.get(name)))
            }),
            key if JUNCTORS.contains(&key) => only_checks(inner, outer),
            key => CHECKS.contains(&key),
        }),
        _ => false,
    }
}

/// Each key of a keyed list must be required or have a default.
fn has_usable_list_keys(node: &Node) -> bool {
    let (Some(Value::Array(keys)), Some(items)) = (node.get(LIST_KEYS), node.get("items")) else {
        return true;
    };
    keys.iter().all(|key| {
        items["required"].as_array().is_some_and(|required| required.contains(key))
            || key.as_str().is_some_and(|key| !items["properties"][key]["default"].is_null())
    })
}
