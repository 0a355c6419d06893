//! A YAML or JSON value that knows where it was written.
//!
//! Cloning shares. A change copies only the maps and lists on the way to it, so a base costs the
//! same however many overlays use it. Taking `&mut` is what copies: look before you edit.

use ecow::EcoVec;

use super::{Map, Scalar, ScalarKind, Text};
use crate::diagnostic::{Diagnostic, Origin};
use crate::limits::NESTING;

pub type List = EcoVec<Node>;

/// Two nodes are equal if their JSON is.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub value: Value,
    /// For a value in a map, the line of its key.
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub enum Value {
    Scalar(Scalar),
    List(List),
    Map(Map),
}

impl Default for Value {
    fn default() -> Self {
        Self::Scalar(Scalar::NULL)
    }
}

impl Node {
    pub const NULL: Self = Self { value: Value::Scalar(Scalar::NULL), origin: Origin::UNKNOWN };
    /// What a node weighs beside its text.
    pub const OVERHEAD: u64 = 16;

    pub fn at(mut self, origin: Origin) -> Self {
        self.origin = origin;
        self
    }

    /// A map's value is where its key is.
    pub fn under_key(self, key: Origin) -> Self {
        let has_text = self.as_scalar().is_some_and(|scalar| !scalar.text.is_empty());
        let origin = if has_text { key.with_text_at(self.origin) } else { key };
        self.at(origin)
    }

    pub fn as_scalar(&self) -> Option<&Scalar> {
        match &self.value {
            Value::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&List> {
        match &self.value {
            Value::List(list) => Some(list),
            _ => None,
        }
    }

    pub fn as_map(&self) -> Option<&Map> {
        match &self.value {
            Value::Map(map) => Some(map),
            _ => None,
        }
    }

    pub fn as_list_mut(&mut self) -> Option<&mut List> {
        match &mut self.value {
            Value::List(list) => Some(list),
            _ => None,
        }
    }

    pub fn as_map_mut(&mut self) -> Option<&mut Map> {
        match &mut self.value {
            Value::Map(map) => Some(map),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        self.as_scalar().is_some_and(|scalar| scalar.kind == ScalarKind::Null)
    }

    /// The text of any scalar but null, as it was written: `1.10` stays `1.10`.
    pub fn text(&self) -> Option<&str> {
        self.as_scalar().filter(|_| !self.is_null()).map(|scalar| scalar.text.as_str())
    }

    /// The value of `key`, if this is a map that has it.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.as_map()?.get(key)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Self> {
        self.as_map_mut()?.get_mut(key)
    }

    /// The value at a path of map keys.
    pub fn find(&self, path: &[&str]) -> Option<&Self> {
        path.iter().try_fold(self, |node, key| node.get(key))
    }

    pub fn find_mut(&mut self, path: &[&str]) -> Option<&mut Self> {
        path.iter().try_fold(self, |node, key| node.get_mut(key))
    }

    /// The items of a list. Anything else has none.
    pub fn items(&self) -> &[Self] {
        self.as_list().map_or(&[], |list| list)
    }

    /// The keys and values of a map. Anything else has none.
    pub fn entries(&self) -> impl Iterator<Item = (&Text, &Self)> {
        self.as_map().into_iter().flat_map(Map::iter)
    }

    /// This node, and all beneath it.
    pub fn descendants(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(node.entries().map(|(_, value)| value).chain(node.items()));
            Some(node)
        })
    }

    /// The items of a Kubernetes `List`, of any kind. None for anything else.
    pub fn list_items(&self) -> Option<&[Self]> {
        let items = self.get("items").filter(|items| items.as_list().is_some() || items.is_null());
        self.get("kind")?.text()?.ends_with("List").then_some(items?.items())
    }

    /// Its size in bytes as the limits count it, with all that it shares written out.
    pub fn weight(&self) -> u64 {
        Self::OVERHEAD
            + match &self.value {
                Value::Scalar(scalar) => scalar.text.len() as u64,
                Value::List(list) => list.iter().map(Self::weight).sum(),
                Value::Map(map) => {
                    map.iter().map(|(key, value)| key.len() as u64 + value.weight()).sum()
                }
            }
    }

    /// How deeply maps and lists nest here. A scalar has depth 0.
    pub fn depth(&self) -> usize {
        match &self.value {
            Value::Scalar(_) => 0,
            Value::List(list) => 1 + list.iter().map(Self::depth).max().unwrap_or(0),
            Value::Map(map) => 1 + map.values().map(Self::depth).max().unwrap_or(0),
        }
    }

    pub fn too_deep() -> Diagnostic {
        Diagnostic::new(format!("the value is nested more than {NESTING} levels deep"))
    }

    /// What sort of value this is, for a message that must not quote it.
    pub fn describe(&self) -> &'static str {
        match &self.value {
            Value::Map(_) => "a map",
            Value::List(_) => "a list",
            Value::Scalar(scalar) => match scalar.kind {
                ScalarKind::Null => "nothing",
                ScalarKind::Bool => "a boolean",
                ScalarKind::Number => "a number",
                ScalarKind::Timestamp | ScalarKind::String => "a string",
            },
        }
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        match (&self.value, &other.value) {
            (Value::Scalar(a), Value::Scalar(b)) => a == b,
            (Value::List(a), Value::List(b)) => std::ptr::eq(a.as_slice(), b.as_slice()) || a == b,
            (Value::Map(a), Value::Map(b)) => a == b,
            _ => false,
        }
    }
}

impl From<Value> for Node {
    fn from(value: Value) -> Self {
        Self { value, origin: Origin::UNKNOWN }
    }
}

impl From<Scalar> for Node {
    fn from(scalar: Scalar) -> Self {
        Value::Scalar(scalar).into()
    }
}

impl From<List> for Node {
    fn from(list: List) -> Self {
        Value::List(list).into()
    }
}

impl From<Map> for Node {
    fn from(map: Map) -> Self {
        Value::Map(map).into()
    }
}

impl From<Text> for Node {
    fn from(text: Text) -> Self {
        Scalar::string(text).into()
    }
}

impl From<&str> for Node {
    fn from(text: &str) -> Self {
        Scalar::string(text).into()
    }
}

impl From<bool> for Node {
    fn from(value: bool) -> Self {
        Scalar::plain(ScalarKind::Bool, if value { "true" } else { "false" }).into()
    }
}

impl From<i64> for Node {
    fn from(value: i64) -> Self {
        Scalar::plain(ScalarKind::Number, ecow::eco_format!("{value}")).into()
    }
}
