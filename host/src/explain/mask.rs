//! Hides a Secret's values, but not the fact that one changed, and the passwords in URLs.

use rustc_hash::FxHashMap;

use crate::diagnostic::without_passwords;
use crate::resource::{Node, Value};

const HIDDEN: [&[&str]; 3] = [
    &["data"],
    &["stringData"],
    &["metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"],
];

/// Use one for all the bodies of an object: equal values get equal numbers.
#[derive(Default)]
pub struct Mask {
    numbers: FxHashMap<String, usize>,
}

impl Mask {
    pub fn apply(&mut self, body: &Node) -> Node {
        let mut body = body.clone();
        hide_passwords(&mut body);
        if body.get("kind").and_then(Node::text) == Some("Secret") {
            for path in HIDDEN {
                body.find_mut(path).into_iter().for_each(|node| self.hide(node));
            }
        }
        body
    }

    fn hide(&mut self, node: &mut Node) {
        if let Value::Map(map) = &mut node.value {
            return map.iter_mut().for_each(|(_, value)| self.hide(value));
        }
        let next = self.numbers.len() + 1;
        let number = self.numbers.entry(node.to_json()).or_insert(next);
        *node = Node::from(format!("(secret {number})").as_str()).at(node.origin);
    }
}

fn hide_passwords(node: &mut Node) {
    match &mut node.value {
        Value::Map(map) => map.iter_mut().for_each(|(_, value)| hide_passwords(value)),
        Value::List(list) => list.make_mut().iter_mut().for_each(hide_passwords),
        Value::Scalar(scalar) if scalar.text.contains("://") => {
            scalar.text = without_passwords(&scalar.text).into();
        }
        Value::Scalar(_) => {}
    }
}
