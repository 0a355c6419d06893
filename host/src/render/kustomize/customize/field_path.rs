//! The dotted paths of replacements and vars: `spec.containers.[name=web].args.0`.

use super::embedded;
use crate::diagnostic::Diagnostic;
use crate::limits::NESTING;
use crate::render::kustomize::model::rewrite::{self, Rewritten};
use crate::render::kustomize::specs::split;
use crate::resource::yaml::Rules;
use crate::resource::{List, Map, Node, Scalar, ScalarKind, Value, compile_regex};

const DEFAULT: &str = "metadata.name";

#[derive(Debug, PartialEq)]
pub struct FieldPath {
    text: String,
    steps: Vec<PathSegment>,
}

#[derive(Debug, PartialEq)]
enum PathSegment {
    Key(String),
    Index(usize),
    /// `[key=value]`, or `[=value]` in a list of scalars.
    Item {
        key: String,
        value: String,
    },
    Every,
}

/// Gives a field its new value. A field that is being created has no old one.
type Write<'a> = &'a dyn Fn(Option<&Node>) -> Result<Node, Diagnostic>;

impl FieldPath {
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        let text = if text.is_empty() { DEFAULT } else { text };
        let mut parts = split(text.strip_prefix('.').unwrap_or(text), '.').into_iter();
        let mut steps = Vec::new();
        while let Some(mut part) = parts.next() {
            while part.starts_with('[')
                && !part.ends_with(']')
                && let Some(next) = parts.next()
            {
                part.extend([".", &next]);
            }
            steps.push(PathSegment::parse(part.trim()));
        }
        if steps.len() > NESTING / 2 {
            return Err(Diagnostic::new(format!("this path has more than {} steps", NESTING / 2)));
        }
        Ok(Self { text: text.to_owned(), steps })
    }

    /// A var's path, which also takes `list[0]`.
    pub fn parse_indexed(text: &str) -> Result<Self, Diagnostic> {
        let mut path = Self::parse(text)?;
        let steps = path.steps.into_iter().flat_map(|step| {
            let indexed = match &step {
                PathSegment::Key(key) => key.strip_suffix(']').and_then(|key| key.rsplit_once('[')),
                _ => None,
            };
            match indexed {
                Some((key, inside)) => {
                    vec![PathSegment::Key(key.to_owned()), PathSegment::parse(inside)]
                }
                None => vec![step],
            }
        });
        path.steps = steps.collect();
        Ok(path)
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn length(&self) -> usize {
        self.steps.len()
    }

    pub fn get<'a>(&self, root: &'a Node) -> Option<&'a Node> {
        self.steps.iter().try_fold(root, |node, step| match step {
            PathSegment::Key(key) if key == "-" && node.as_list().is_some() => node.items().last(),
            PathSegment::Key(key) => node.get(key),
            PathSegment::Index(index) => node.items().get(*index),
            PathSegment::Item { key, value } => {
                node.items().iter().find(|item| field_of(item, key) == Some(value))
            }
            PathSegment::Every => None,
        })
    }

    /// Rewrites each field at the path. It is an error if there is none and `create` is off.
    pub fn set(&self, root: &Node, create: bool, write: Write<'_>) -> Result<Node, Diagnostic> {
        let changed = Setter { create, write }.node(Some(root), &self.steps)?;
        changed.ok_or_else(|| {
            let fault = Diagnostic::new(format!("the object has no `{}`", self.text));
            if create {
                fault
            } else {
                fault.hint("to add the field, set `options: {create: true}`")
            }
        })
    }
}

impl PathSegment {
    fn parse(part: &str) -> Self {
        match part.strip_prefix('[').and_then(|inside| inside.strip_suffix(']')) {
            Some(inside) => match inside.split_once('=') {
                Some((key, value)) => Self::Item { key: key.to_owned(), value: value.to_owned() },
                None => Self::Key(inside.to_owned()),
            },
            None if part == "*" => Self::Every,
            None => part.parse().map_or_else(|_| Self::Key(part.to_owned()), Self::Index),
        }
    }
}

fn field_of<'a>(item: &'a Node, key: &str) -> Option<&'a str> {
    if key.is_empty() { item.text() } else { item.get(key)?.text() }
}

struct Setter<'a> {
    create: bool,
    write: Write<'a>,
}

impl Setter<'_> {
    fn node(&self, node: Option<&Node>, steps: &[PathSegment]) -> Rewritten {
        let [step, rest @ ..] = steps else {
            return (self.write)(node).map(Some);
        };
        let Some(node) = node.filter(|node| !node.is_null()) else {
            let empty = if matches!(step, PathSegment::Key(_)) {
                Node::from(Map::new())
            } else {
                List::new().into()
            };
            return if self.create { self.node(Some(&empty), steps) } else { Ok(None) };
        };
        match (&node.value, step) {
            (Value::Scalar(scalar), _) if scalar.kind == ScalarKind::String => {
                embedded::edit(node, |document| self.node(Some(document), steps))
            }
            (Value::Map(map), PathSegment::Key(key)) => match map.get(key) {
                None if !self.create => Ok(None),
                old => Ok(self.node(old, rest)?.map(|value| rewrite::with(node, key, value))),
            },
            (Value::List(_), PathSegment::Every) => self.items(node, rest, |_, _| true),
            (Value::List(list), &PathSegment::Index(index))
                if index == list.len() && self.create =>
            {
                self.append(node, None, rest)
            }
            (Value::List(_), &PathSegment::Index(wanted)) => {
                self.items(node, rest, |index, _| index == wanted)
            }
            (Value::List(_), PathSegment::Item { key, value }) => {
                self.matching(node, key, value, rest)
            }
            (_, PathSegment::Key(_)) => Err(rewrite::expected("a map", node)),
            _ => Err(rewrite::expected("a list", node)),
        }
    }

    fn items(
        &self,
        list: &Node,
        rest: &[PathSegment],
        picks: impl Fn(usize, &Node) -> bool,
    ) -> Rewritten {
        rewrite::items(list, |index, item| {
            if picks(index, item) { self.node(Some(item), rest) } else { Ok(None) }
        })
    }

    /// kustomize takes `value` for an unanchored regular expression, so that `HOST` also picks
    /// `DB_HOST`. Here it is one only if no item is equal to it.
    fn matching(&self, list: &Node, key: &str, value: &str, rest: &[PathSegment]) -> Rewritten {
        let is_equal = |item: &Node| field_of(item, key) == Some(value);
        if list.items().iter().any(is_equal) {
            return self.items(list, rest, |_, item| is_equal(item));
        }
        let pattern = compile_regex(value)?;
        let is_alike = |item: &Node| field_of(item, key).is_some_and(|text| pattern.is_match(text));
        if !self.create || list.items().iter().any(is_alike) {
            return self.items(list, rest, |_, item| is_alike(item));
        }
        let value = Node::from(Scalar::plain(Rules::KUSTOMIZE_5.kind_of(value), value));
        let item = (!key.is_empty()).then(|| Map::from_iter([(key, value)]).into());
        self.append(list, item.as_ref(), rest)
    }

    fn append(&self, list: &Node, item: Option<&Node>, rest: &[PathSegment]) -> Rewritten {
        Ok(self.node(item, rest)?.map(|item| {
            let origin = list.origin.or(item.origin);
            Node::from(list.items().iter().cloned().chain([item]).collect::<List>()).at(origin)
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(json: &str, path: &str, create: bool) -> Result<String, Diagnostic> {
        let root = Node::from_json(json).unwrap();
        Ok(FieldPath::parse(path)?.set(&root, create, &|_| Ok("X".into()))?.to_json())
    }

    #[test]
    fn a_key_with_dots_has_two_spellings() {
        let root = Node::from_json(r#"{"a":{"b.c/d":[{"k":"x.y","v":1}]}}"#).unwrap();
        for path in ["a.[b.c/d].0.v", r"a.b\.c/d.[k=x.y].v"] {
            assert_eq!(FieldPath::parse(path).unwrap().get(&root), Some(&1.into()), "{path}");
        }
        assert_eq!(FieldPath::parse_indexed(r"a.b\.c/d[0].v").unwrap().get(&root), Some(&1.into()));
    }

    #[test]
    fn create_makes_maps_and_items() {
        assert_eq!(set("{}", "a.[k=v].b.0", true).unwrap(), r#"{"a":[{"b":["X"],"k":"v"}]}"#);
        assert!(set("{}", "a.b", false).is_err());
        assert!(set(r#"{"a":[]}"#, "a.1", true).is_err());
    }

    #[test]
    fn an_equal_item_wins_over_those_that_the_pattern_matches() {
        let list = r#"["HOST","DB_HOST"]"#;
        assert_eq!(set(list, "[=HOST]", false).unwrap(), r#"["X","DB_HOST"]"#);
        assert_eq!(set(list, "[=OST]", false).unwrap(), r#"["X","X"]"#);
    }
}
