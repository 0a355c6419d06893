//! Reads a node into a typed config, with errors that give the line and never quote a value.
//!
//! Structs refuse unknown keys without being asked to, and a null field counts as absent. serde
//! buffers the input of `flatten` and `untagged`, which loses all of this: avoid them.

use std::fmt::Display;

use serde::de::value::{BorrowedStrDeserializer, U64Deserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Visitor};
use serde::forward_to_deserialize_any;

use super::key::quotable;
use super::{Node, Number, ScalarKind, Value, located};
use crate::diagnostic::Diagnostic;
use crate::ui::Warnings;

#[derive(Clone, Copy)]
pub struct Decoding<'a> {
    pub unknown_keys: UnknownKeys<'a>,
    /// `nameprefix` is `namePrefix`, as in Go.
    pub keys_in_any_case: bool,
    /// A number or boolean where a string belongs is that text.
    pub scalars_as_text: bool,
}

#[derive(Clone, Copy)]
pub enum UnknownKeys<'a> {
    Refuse,
    Warn(&'a Warnings),
    Ignore,
}

impl Decoding<'_> {
    /// For the formats that kfx defines.
    pub const STRICT: Self =
        Self { unknown_keys: UnknownKeys::Refuse, keys_in_any_case: false, scalars_as_text: true };
}

pub fn decode<T: DeserializeOwned>(node: &Node, decoding: Decoding<'_>) -> Result<T, Diagnostic> {
    Decoder { node, decoding, key: None }.read(std::marker::PhantomData)
}

impl de::Error for Diagnostic {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message.to_string())
    }

    fn invalid_type(_: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        Self::new(format!("expected {expected}"))
    }

    fn missing_field(field: &'static str) -> Self {
        Self::new(format!("`{field}` is missing"))
    }

    fn duplicate_field(field: &'static str) -> Self {
        Self::new(format!("`{field}` is given twice"))
    }

    fn unknown_variant(variant: &str, valid: &'static [&'static str]) -> Self {
        Self::new(format!("`{variant}` is not one of the choices"))
            .suggest(variant, valid.iter().copied())
    }
}

#[derive(Clone, Copy)]
struct Decoder<'de> {
    node: &'de Node,
    decoding: Decoding<'de>,
    key: Option<&'de str>,
}

impl<'de> Decoder<'de> {
    fn read<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Diagnostic> {
        seed.deserialize(self).map_err(|error| error.at(self.node.origin))
    }

    fn mismatch(self, expected: &str) -> Diagnostic {
        let found = self.node.describe();
        Diagnostic::new(match self.key {
            Some(key) => {
                format!("`{}` takes {expected}, not {found}", quotable(key, self.node.origin))
            }
            None => format!("expected {expected}, not {found}"),
        })
    }

    fn entries(self) -> Result<impl Iterator<Item = (&'de str, &'de Node)>, Diagnostic> {
        if self.node.as_map().is_none() && !self.node.is_null() {
            return Err(self.mismatch("a map"));
        }
        let map = self.node.as_map().into_iter();
        Ok(map.flat_map(|map| map.iter().map(|(key, value)| (key.as_str(), value))))
    }

    /// The struct's field that `key` stands for, or none if the key is to be passed over.
    fn field(
        self,
        key: &str,
        value: &Node,
        fields: &[&'static str],
    ) -> Result<Option<&'static str>, Diagnostic> {
        let any_case = self.decoding.keys_in_any_case;
        let known = fields.iter().find(|f| **f == key || (any_case && f.eq_ignore_ascii_case(key)));
        if let Some(field) = known {
            return Ok((!value.is_null()).then_some(field));
        }
        let unknown = || {
            Diagnostic::new(format!("unknown key `{}`", quotable(key, value.origin)))
                .at(value.origin)
                .suggest(key, fields.iter().copied())
        };
        match self.decoding.unknown_keys {
            UnknownKeys::Refuse => return Err(unknown()),
            UnknownKeys::Warn(warnings) => unknown().warn(warnings),
            UnknownKeys::Ignore => {}
        }
        Ok(None)
    }
}

impl<'de> de::Deserializer<'de> for Decoder<'de> {
    type Error = Diagnostic;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        let scalar = match &self.node.value {
            Value::Map(_) => return self.deserialize_map(visitor),
            Value::List(_) => return self.deserialize_seq(visitor),
            Value::Scalar(scalar) => scalar,
        };
        match (scalar.kind, scalar.as_number()) {
            (_, Some(Number::Signed(value))) => visitor.visit_i64(value),
            (_, Some(Number::Unsigned(value))) => visitor.visit_u64(value),
            (_, Some(Number::Float(value))) => visitor.visit_f64(value),
            (ScalarKind::Null, _) => visitor.visit_unit(),
            (ScalarKind::Bool, _) => self.deserialize_bool(visitor),
            _ => visitor.visit_borrowed_str(&scalar.text),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        let value = self.node.as_scalar().and_then(super::Scalar::as_bool);
        visitor.visit_bool(value.ok_or_else(|| self.mismatch("true or false"))?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        match self.node.as_scalar() {
            Some(_) if self.node.is_null() => visitor.visit_borrowed_str(""),
            Some(scalar) if scalar.is_string() || self.decoding.scalars_as_text => {
                visitor.visit_borrowed_str(&scalar.text)
            }
            Some(_) => Err(self.mismatch("a string").hint("put the value in quotes")),
            None => Err(self.mismatch("a string")),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        if self.node.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        if self.node.as_list().is_none() && !self.node.is_null() {
            return Err(self.mismatch("a list").hint("start each item with `- `"));
        }
        let items = self.node.items().iter().map(|node| Self { node, key: None, ..self });
        visitor.visit_seq(Items { header: [].iter(), items })
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Diagnostic> {
        visitor.visit_map(Entries { rest: self.entries()?, current: self })
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Diagnostic> {
        let mut known = Vec::new();
        for (key, value) in self.entries()? {
            known.extend(self.field(key, value, fields)?.map(|field| (field, value)));
        }
        visitor.visit_map(Entries { rest: known.into_iter(), current: self })
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Diagnostic> {
        let name = self.node.text().ok_or_else(|| self.mismatch("a string"))?;
        visitor.visit_enum(BorrowedStrDeserializer::new(name))
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Diagnostic> {
        let decoding = match name {
            located::LOCATED => self.decoding,
            located::NODE => Decoding::STRICT,
            _ => return visitor.visit_newtype_struct(self),
        };
        let items = std::iter::once(Self { decoding, ..self });
        visitor.visit_seq(Items { header: located::header(self.node).iter(), items })
    }

    forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char bytes byte_buf unit unit_struct tuple
        tuple_struct identifier ignored_any
    }
}

struct Items<'a, I> {
    header: std::slice::Iter<'a, u64>,
    items: I,
}

impl<'de, I: Iterator<Item = Decoder<'de>>> de::SeqAccess<'de> for Items<'_, I> {
    type Error = Diagnostic;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Diagnostic> {
        match self.header.next() {
            Some(&number) => seed.deserialize(U64Deserializer::new(number)).map(Some),
            None => self.items.next().map(|item| item.read(seed)).transpose(),
        }
    }
}

struct Entries<'de, I> {
    rest: I,
    current: Decoder<'de>,
}

impl<'de, I: Iterator<Item = (&'de str, &'de Node)>> de::MapAccess<'de> for Entries<'de, I> {
    type Error = Diagnostic;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Diagnostic> {
        let Some((key, node)) = self.rest.next() else {
            return Ok(None);
        };
        self.current = Decoder { node, key: Some(key), ..self.current };
        seed.deserialize(BorrowedStrDeserializer::new(key)).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<S::Value, Diagnostic> {
        self.current.read(seed)
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;
    use crate::diagnostic::Origin;
    use crate::resource::{Located, yaml};

    #[derive(Debug, Deserialize)]
    struct Config {
        version: Located<String>,
        #[serde(default)]
        extra: Node,
    }

    fn read(text: &str, decoding: Decoding<'_>) -> Result<Config, Diagnostic> {
        decode(&yaml::read_config(text, Origin::named("c.yaml"))?, decoding)
    }

    #[test]
    fn values_keep_their_text_and_line() {
        let config = read("extra:\n  mode: 0644\nversion: 1.10\n", Decoding::STRICT).unwrap();
        assert_eq!((config.version.as_str(), config.version.origin.line()), ("1.10", Some(3)));
        let mode = config.extra.get("mode").unwrap();
        assert_eq!((mode.text(), mode.origin.line()), (Some("0644"), Some(2)));
        assert_eq!(mode.to_json(), "420");
    }

    #[test]
    fn errors_give_the_line_and_not_the_value() {
        let go = Decoding { scalars_as_text: false, keys_in_any_case: true, ..Decoding::STRICT };
        let message = |text, decoding| read(text, decoding).unwrap_err().to_string();
        assert_eq!(
            message("version: a\nextar: 1", Decoding::STRICT),
            "c.yaml:2: unknown key `extar`"
        );
        assert_eq!(message("version: null", Decoding::STRICT), "c.yaml:1: `version` is missing");
        assert_eq!(
            message("\nVERSION: 1234", go),
            "c.yaml:2: `version` takes a string, not a number"
        );
    }
}
