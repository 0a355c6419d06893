//! Nodes to and from JSON, and any other serde format.

use std::fmt;

use ecow::eco_format;
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{List, Map, Node, Number, Scalar, ScalarKind, Text, Value, located};

impl Node {
    pub fn from_json(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(text)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("every node has a JSON form")
    }
}

impl Serialize for Node {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match &self.value {
            Value::Scalar(scalar) => scalar.serialize(out),
            Value::List(list) => out.collect_seq(list),
            Value::Map(map) => map.serialize(out),
        }
    }
}

impl Serialize for Map {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self.iter())
    }
}

impl Serialize for Scalar {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match (self.kind, self.as_number()) {
            (_, Some(Number::Signed(value))) => out.serialize_i64(value),
            (_, Some(Number::Unsigned(value))) => out.serialize_u64(value),
            (_, Some(Number::Float(value))) => out.serialize_f64(value),
            (ScalarKind::Null, _) => out.serialize_unit(),
            (ScalarKind::Bool, _) => out.serialize_bool(self.as_bool() == Some(true)),
            (ScalarKind::String, _) => out.serialize_str(&self.text),
            _ => out.serialize_str(&self.canonical()),
        }
    }
}

impl<'de> Deserialize<'de> for Node {
    /// Under [`decode`](super::decode), the node keeps its origins and its spelling.
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_newtype_struct(located::NODE, located::NodeVisitor)
    }
}

/// Builds a node from any self-describing format.
pub(super) struct AnyVisitor;

impl<'de> Visitor<'de> for AnyVisitor {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::NULL)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Node, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Node, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Node, E> {
        Ok(Scalar::plain(ScalarKind::Number, eco_format!("{value}")).into())
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Node, E> {
        let number =
            Number::from_float(value).ok_or_else(|| E::custom("the number is not finite"))?;
        Ok(Scalar::plain(ScalarKind::Number, eco_format!("{number}")).into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Node, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Node, A::Error> {
        let list: Result<List, _> =
            std::iter::from_fn(|| items.next_element().transpose()).collect();
        Ok(list?.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Node, A::Error> {
        let map: Result<Map, _> =
            std::iter::from_fn(|| entries.next_entry::<Text, Node>().transpose()).collect();
        Ok(map?.into())
    }
}
