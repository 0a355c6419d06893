//! Finds the fields that name another object, in any kind of object, by Kubernetes' conventions.
//!
//! kustomize goes by a list of paths instead, and does not update a field that is not on it.

use crate::render::kustomize::model::Tracked;
use crate::resource::{Node, Value};

/// The ends of the keys that hold a name, or a map with a `name`, and the kind that is named.
const CONVENTIONS: [(&str, &str); 20] = [
    ("backendRefs", "Service"),
    ("certificateRefs", "Secret"),
    ("claimName", "PersistentVolumeClaim"),
    ("configMap", "ConfigMap"),
    ("configMapKeyRef", "ConfigMap"),
    ("configMapName", "ConfigMap"),
    ("configMapRef", "ConfigMap"),
    ("configMaps", "ConfigMap"),
    ("credentialName", "Secret"),
    ("priorityClassName", "PriorityClass"),
    ("secret", "Secret"),
    ("secretKeyRef", "Secret"),
    ("secretName", "Secret"),
    ("secretRef", "Secret"),
    ("secrets", "Secret"),
    ("service", "Service"),
    ("serviceAccount", "ServiceAccount"),
    ("serviceAccountName", "ServiceAccount"),
    ("serviceName", "Service"),
    ("storageClassName", "StorageClass"),
];

/// The keys in these are the user's own, so they follow no convention.
const FREE_FORM: [&str; 6] =
    ["data", "matchLabels", "metadata", "nodeSelector", "selector", "stringData"];

pub struct Reference<'a, 'path> {
    pub kind: &'a str,
    pub name: &'a str,
    /// As written beside the name.
    pub namespace: Option<&'a str>,
    pub field: &'a Node,
    /// The keys that lead to the field.
    pub path: &'path [&'a str],
}

pub fn visit<'a>(object: &'a Tracked, visitor: &mut impl FnMut(Reference<'a, '_>)) {
    if !object.id().gvk.is_crd() {
        visit_node(object.body(), &mut Vec::new(), visitor);
    }
}

fn visit_node<'a>(
    node: &'a Node,
    path: &mut Vec<&'a str>,
    visitor: &mut impl FnMut(Reference<'a, '_>),
) {
    for item in node.items() {
        match item.text().zip(path.last().and_then(|key| kind_for(key))) {
            Some((name, kind)) => {
                visitor(Reference { kind, name, namespace: None, field: item, path })
            }
            None => visit_node(item, path, visitor),
        }
    }
    for (key, field) in node.entries() {
        path.push(key);
        match &field.value {
            Value::Scalar(name) => {
                if let Some(kind) = kind_named_at(path, node) {
                    let namespace = node.get("namespace").and_then(Node::text);
                    visitor(Reference { kind, name: &name.text, namespace, field, path });
                }
            }
            _ if FREE_FORM.contains(&key.as_str()) => {}
            _ => visit_node(field, path, visitor),
        }
        path.pop();
    }
}

/// `map` holds the last key of `path`.
fn kind_named_at<'a>(path: &[&str], map: &'a Node) -> Option<&'a str> {
    match path {
        [.., parent, "name"] => map.get("kind").and_then(Node::text).or_else(|| kind_for(parent)),
        [.., key] => kind_for(key),
        [] => None,
    }
}

/// `tlsSecretName` ends as `secretName` does.
fn kind_for(key: &str) -> Option<&'static str> {
    let ends_with = |end: &str| {
        let start = key.len().checked_sub(end.len());
        start.is_some_and(|start| key.as_bytes()[start..].eq_ignore_ascii_case(end.as_bytes()))
    };
    CONVENTIONS.iter().find(|(end, _)| ends_with(end)).map(|&(_, kind)| kind)
}
