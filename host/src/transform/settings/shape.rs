//! Flattens `$ref`, `allOf`, `anyOf` and `oneOf` into a plain list of alternatives.

use serde_json::Value as Json;

use super::Result;
use crate::diagnostic::Diagnostic;
use crate::limits::{SCHEMA_DEPTH, SCHEMA_STEPS};
use crate::resource::{Map, Node};

/// One alternative: schemas that must all hold, apart from their composing keywords.
#[derive(Clone, Default)]
pub struct Shape<'a>(Vec<&'a Json>);

pub struct Expander<'a> {
    root: &'a Json,
    steps: usize,
}

impl<'a> Expander<'a> {
    pub fn new(root: &'a Json) -> Self {
        Self { root, steps: 0 }
    }

    /// The ways to satisfy all of `schemas`.
    pub fn expand(&mut self, schemas: &[&'a Json]) -> Result<Vec<Shape<'a>>> {
        let mut shapes = vec![Shape::default()];
        for schema in schemas {
            shapes = self.narrow(shapes, schema, 0)?;
        }
        self.spend(shapes.iter().map(Shape::entries).sum(), 0)?;
        Ok(shapes)
    }

    fn spend(&mut self, steps: usize, depth: usize) -> Result<()> {
        self.steps += steps;
        if self.steps > SCHEMA_STEPS || depth > SCHEMA_DEPTH {
            return Err(Diagnostic::new("the schema of its settings is too complex to check")
                .cause(format!(
                    "it takes more than {SCHEMA_DEPTH} levels or {SCHEMA_STEPS} steps"
                )));
        }
        Ok(())
    }

    fn narrow(
        &mut self,
        mut shapes: Vec<Shape<'a>>,
        schema: &'a Json,
        depth: usize,
    ) -> Result<Vec<Shape<'a>>> {
        self.spend(1 + shapes.iter().map(|shape| shape.0.len()).sum::<usize>(), depth)?;
        if schema == false {
            return Ok(Vec::new());
        }
        shapes.iter_mut().for_each(|shape| shape.0.push(schema));
        let target =
            schema["$ref"].as_str().and_then(|at| self.root.pointer(at.strip_prefix('#')?));
        for part in target.into_iter().chain(schema["allOf"].as_array().into_iter().flatten()) {
            shapes = self.narrow(shapes, part, depth + 1)?;
        }
        for options in ["anyOf", "oneOf"].iter().filter_map(|key| schema[key].as_array()) {
            let options =
                options.iter().map(|option| self.narrow(shapes.clone(), option, depth + 1));
            shapes = options.collect::<Result<Vec<_>>>()?.concat();
        }
        Ok(shapes)
    }
}

impl<'a> Shape<'a> {
    pub fn keyword(&self, name: &'static str) -> impl Iterator<Item = &'a Json> {
        self.0.iter().filter_map(move |schema| schema.get(name))
    }

    /// The length of the lists that a value is checked against.
    fn entries(&self) -> usize {
        let lists = ["enum", "required", "type"].into_iter().flat_map(|name| self.keyword(name));
        lists.filter_map(Json::as_array).map(Vec::len).sum()
    }

    /// Whether a value of this JSON Schema type can fit.
    pub fn admits(&self, name: &str) -> bool {
        let covers = |listed: &Json| listed == name || (listed == "number" && name == "integer");
        self.keyword("type").all(|types| match types.as_array() {
            Some(types) => types.iter().any(covers),
            None => covers(types),
        })
    }

    /// The lists of values, of each of which a value must be one.
    pub fn choices(&self) -> impl Iterator<Item = &'a [Json]> {
        let listed = self.keyword("enum").filter_map(|values| Some(values.as_array()?.as_slice()));
        listed.chain(self.keyword("const").map(std::slice::from_ref))
    }

    pub fn item(&self, index: usize) -> Vec<&'a Json> {
        let of = |schema: &&'a Json| schema["prefixItems"].get(index).or(schema.get("items"));
        self.0.iter().filter_map(of).collect()
    }

    /// The schemas for the value of `key`. None if there may be no such key.
    pub fn property(&self, key: &str) -> Option<Vec<&'a Json>> {
        let named: Vec<_> = self.keyword("properties").filter_map(|all| all.get(key)).collect();
        if !named.is_empty() || self.keyword("patternProperties").next().is_some() {
            return Some(named);
        }
        let others =
            self.keyword("additionalProperties").chain(self.keyword("unevaluatedProperties"));
        let others: Vec<_> = others.collect();
        let is_closed = match others.as_slice() {
            [] => self.keyword("properties").next().is_some(),
            others => others.iter().any(|schema| *schema == false),
        };
        (!is_closed).then_some(others)
    }

    pub fn keys(&self) -> impl Iterator<Item = &'a str> {
        self.keyword("properties")
            .filter_map(Json::as_object)
            .flatten()
            .map(|(key, _)| key.as_str())
    }

    pub fn required(&self) -> impl Iterator<Item = &'a str> {
        self.keyword("required").filter_map(Json::as_array).flatten().filter_map(Json::as_str)
    }

    /// How likely this is the alternative that the writer of `map` had in mind.
    pub fn likeness(&self, map: &Map) -> usize {
        let score = |key: &str, value: &Node| {
            let schema = self.keyword("properties").find_map(|all| all.get(key))?;
            let is_tag = schema["const"].as_str().is_some_and(|tag| value.text() == Some(tag));
            Some(if is_tag { map.len() + 1 } else { 1 })
        };
        map.iter().filter_map(|(key, value)| score(key, value)).sum()
    }
}
