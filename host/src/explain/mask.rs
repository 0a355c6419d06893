//! Hides a Secret's values, but not the fact that one changed, and the passwords in URLs.

use rustc_hash::FxHashMap;

use crate::resource::{Node, Redactor, Text, Value, secret};
use crate::text::without_passwords;

/// Use one for all the bodies of an object: equal values get equal numbers.
#[derive(Default)]
pub struct Mask {
    numbers: FxHashMap<Vec<u8>, usize>,
    decrypted: Redactor,
}

impl Mask {
    /// It also hides these values, in any object.
    pub fn hiding(decrypted: &[Text]) -> Self {
        Self { decrypted: Redactor::with_values([], decrypted), ..Self::default() }
    }

    pub fn apply(&mut self, body: &Node) -> Node {
        let mut body = match body {
            body if secret::is_secret(body) => secret::masked(body, |_, value| self.number(value)),
            body => self.decrypted.conceal(body, &mut self.numbers),
        };
        hide_passwords(&mut body);
        body
    }

    fn number(&mut self, value: &Node) -> Node {
        let next = self.numbers.len() + 1;
        let number = self.numbers.entry(value.to_json().into_bytes()).or_insert(next);
        format!("(secret {number})").as_str().into()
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
