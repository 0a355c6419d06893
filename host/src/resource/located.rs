//! Carries origins through serde, which has no notion of them.
//!
//! [`Located`] and [`Node`] ask for a newtype with a reserved name. [`decode`](super::decode)
//! knows those names, and answers with a sequence that starts with the origin.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::json::AnyVisitor;
use super::{List, Map, Node, Scalar, ScalarKind, Text, Value};
use crate::diagnostic::Origin;

pub(super) const LOCATED: &str = "$kfx::Located";
pub(super) const NODE: &str = "$kfx::Node";

const SCALAR_KINDS: [ScalarKind; 5] = [
    ScalarKind::Null,
    ScalarKind::Bool,
    ScalarKind::Number,
    ScalarKind::Timestamp,
    ScalarKind::String,
];

/// A field of a config, with the line that gave it.
#[derive(Clone, Debug, Default)]
pub struct Located<T> {
    pub value: T,
    pub origin: Origin,
}

impl<T> Deref for Located<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

/// By value alone.
impl<T: PartialEq> PartialEq for Located<T> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl<T: fmt::Display> fmt::Display for Located<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

impl<T: JsonSchema> JsonSchema for Located<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

impl<T: Serialize> Serialize for Located<T> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        self.value.serialize(out)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Located<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_newtype_struct(LOCATED, LocatedVisitor(PhantomData))
    }
}

/// What comes before the content in an answer: the origin, a shape, and the quoting.
pub(super) fn header(node: &Node) -> [u64; 3] {
    let (shape, quoted) = match &node.value {
        Value::Map(_) => (0, false),
        Value::List(_) => (1, false),
        Value::Scalar(scalar) => (2 + scalar.kind as u64, scalar.quoted),
    };
    [node.origin.to_bits(), shape, quoted.into()]
}

fn next<'de, T: Deserialize<'de>, A: SeqAccess<'de>>(answer: &mut A) -> Result<T, A::Error> {
    answer.next_element()?.ok_or_else(|| A::Error::custom("the located value is incomplete"))
}

fn next_header<'de, A: SeqAccess<'de>>(answer: &mut A) -> Result<(Origin, usize, bool), A::Error> {
    Ok((Origin::from_bits(next(answer)?), next(answer)?, next::<u8, _>(answer)? == 1))
}

struct LocatedVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for LocatedVisitor<T> {
    type Value = Located<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut answer: A) -> Result<Located<T>, A::Error> {
        let (origin, ..) = next_header(&mut answer)?;
        Ok(Located { value: next(&mut answer)?, origin })
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, from: D) -> Result<Located<T>, D::Error> {
        Ok(Located { value: T::deserialize(from)?, origin: Origin::UNKNOWN })
    }
}

pub(super) struct NodeVisitor;

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut answer: A) -> Result<Node, A::Error> {
        let (origin, shape, quoted) = next_header(&mut answer)?;
        let value = match shape {
            0 => {
                let entries: std::collections::BTreeMap<Text, Node> = next(&mut answer)?;
                Value::Map(Map::from_iter(entries))
            }
            1 => Value::List(next::<List, _>(&mut answer)?),
            _ => Value::Scalar(Scalar {
                text: next(&mut answer)?,
                kind: SCALAR_KINDS[shape - 2],
                quoted,
            }),
        };
        Ok(Node { value, origin })
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, from: D) -> Result<Node, D::Error> {
        from.deserialize_any(AnyVisitor)
    }
}
