//! Reads fields as Go does, where one that is absent has its type's zero value.

use super::{Node, Number, Scalar, Value};

pub trait Fields {
    /// Null if it is absent.
    fn field(&self, key: &str) -> &Node;
    /// Empty for anything but a string.
    fn str(&self) -> &str;
    fn is_string(&self) -> bool;
    fn integer(&self) -> Option<i64>;
    fn number(&self) -> Option<f64>;
    fn boolean(&self) -> Option<bool>;
    /// Whether it is other than null, an empty string and an empty list.
    fn is_set(&self) -> bool;
}

impl Fields for Node {
    fn field(&self, key: &str) -> &Node {
        const NULL: &Node = &Node::NULL;
        self.get(key).unwrap_or(NULL)
    }

    fn str(&self) -> &str {
        self.as_scalar().filter(|scalar| scalar.is_string()).map_or("", |scalar| &scalar.text)
    }

    fn is_string(&self) -> bool {
        self.as_scalar().is_some_and(Scalar::is_string)
    }

    fn integer(&self) -> Option<i64> {
        match self.as_scalar()?.as_number()? {
            Number::Signed(value) => Some(value),
            Number::Unsigned(_) | Number::Float(_) => None,
        }
    }

    fn number(&self) -> Option<f64> {
        Some(match self.as_scalar()?.as_number()? {
            Number::Signed(value) => value as f64,
            Number::Unsigned(value) => value as f64,
            Number::Float(value) => value,
        })
    }

    fn boolean(&self) -> Option<bool> {
        self.as_scalar()?.as_bool()
    }

    fn is_set(&self) -> bool {
        match &self.value {
            Value::Scalar(scalar) => !self.is_null() && !scalar.text.is_empty(),
            Value::List(list) => !list.is_empty(),
            Value::Map(_) => true,
        }
    }
}
