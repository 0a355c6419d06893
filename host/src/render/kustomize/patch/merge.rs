//! kustomize 5's strategic merge, which is not Kubernetes' own.
//!
//! It visits the whole object, and drops every key with an empty value on the way. kustomize also
//! collapses list items that share a key; here, an item goes only if the patch deletes it.

use rustc_hash::FxHashMap;

use crate::diagnostic::Diagnostic;
use crate::render::kustomize::model::rewrite::{self, Rewritten, source_text};
use crate::render::kustomize::schema::{Api, Shape};
use crate::resource::{List, Map, Node, Scalar, Value};

pub const DIRECTIVE: &str = "$patch";

#[derive(Clone, Copy, PartialEq)]
pub enum Directive {
    Merge,
    Replace,
    Delete,
}

impl Directive {
    pub fn of(node: &Node) -> Result<Self, Diagnostic> {
        let Some(directive) = node.get(DIRECTIVE) else {
            return Ok(Self::Merge);
        };
        match source_text(directive) {
            "merge" => Ok(Self::Merge),
            "replace" => Ok(Self::Replace),
            "delete" => Ok(Self::Delete),
            _ => Err(Diagnostic::new("`$patch` takes `merge`, `replace` or `delete`")
                .at(directive.origin)),
        }
    }

    /// Whether `item` is a directive for its list, and nothing else.
    pub fn is_all_of(item: &Node) -> bool {
        item.as_map().is_some_and(|map| map.keys().eq([DIRECTIVE]))
    }
}

/// `None` if the patch deletes the object.
pub fn merge(object: &Node, patch: &Node, api: &Api) -> Result<Option<Node>, Diagnostic> {
    Merger { api }.value(Some(object), patch, None)
}

struct Merger<'a> {
    api: &'a Api,
}

impl<'a> Merger<'a> {
    /// `None` deletes.
    fn value(
        &self,
        old: Option<&Node>,
        patch: &Node,
        shape: Option<Shape<'a>>,
    ) -> Result<Option<Node>, Diagnostic> {
        let old = old.filter(|old| !old.is_null());
        match (old.map(|old| &old.value), &patch.value) {
            _ if patch.is_null() => Ok(None),
            (None | Some(Value::Map(_)), Value::Map(_)) => self.map(old, patch, shape),
            (None | Some(Value::List(_)), Value::List(_)) => {
                match shape.and_then(Shape::merge_keys) {
                    Some(keys) => self.list(old, patch, keys, shape.and_then(Shape::item)),
                    None => Ok(Some(patch.clone())),
                }
            }
            (None, Value::Scalar(_)) => Ok(Some(patch.clone())),
            (Some(Value::Scalar(old)), Value::Scalar(new)) => {
                // The quotes stay, whatever is put between them.
                let scalar = if old.quoted && !new.is_string() {
                    Scalar::string(new.text.clone())
                } else {
                    new.clone()
                };
                Ok(Some(Node::from(Scalar { quoted: old.quoted, ..scalar }).at(patch.origin)))
            }
            _ => {
                let old = old.unwrap_or(patch);
                Err(Diagnostic::new(format!(
                    "the patch has {} where the object has {}",
                    patch.describe(),
                    old.describe()
                ))
                .at(patch.origin)
                .cause(format!("the object's value is at {}", old.origin)))
            }
        }
    }

    fn map(
        &self,
        old: Option<&Node>,
        patch: &Node,
        shape: Option<Shape<'a>>,
    ) -> Result<Option<Node>, Diagnostic> {
        let shape = shape.or_else(|| self.api.shape_of(old?)).or_else(|| self.api.shape_of(patch));
        let old = match Directive::of(patch)? {
            Directive::Delete => return Ok(None),
            Directive::Replace => None,
            Directive::Merge => old,
        };
        let field = |key: &str| shape.and_then(|shape| shape.field(key));
        let mut entries = Vec::new();
        for (key, value) in old.and_then(Node::as_map).into_iter().flat_map(Map::iter) {
            if patch.get(key).is_none() && !is_blank(value) {
                entries.push((
                    key.clone(),
                    self.tidy(value, field(key))?.unwrap_or_else(|| value.clone()),
                ));
            }
        }
        for (key, value) in
            patch.as_map().into_iter().flat_map(Map::iter).filter(|(key, _)| *key != DIRECTIVE)
        {
            let merged = self.value(old.and_then(|old| old.get(key)), value, field(key))?;
            entries.extend(merged.map(|merged| (key.clone(), merged)));
        }
        Ok(Some(Node::from(Map::from_iter(entries)).at(old.unwrap_or(patch).origin)))
    }

    /// Drops the blank keys of a value that the patch does not name.
    fn tidy(&self, node: &Node, shape: Option<Shape<'a>>) -> Rewritten {
        match &node.value {
            Value::Map(map) => {
                let shape = shape.or_else(|| self.api.shape_of(node));
                let tidied = rewrite::values(node, |key, value| match value.value {
                    Value::Scalar(_) => Ok(None),
                    _ => self.tidy(value, shape.and_then(|shape| shape.field(key))),
                })?;
                if !map.values().any(is_blank) {
                    return Ok(tidied);
                }
                let mut tidied = tidied.unwrap_or_else(|| node.clone());
                if let Some(map) = tidied.as_map_mut() {
                    map.retain(|_, value| !is_blank(value));
                }
                Ok(Some(tidied))
            }
            Value::List(_) if shape.and_then(Shape::merge_keys).is_some() => {
                rewrite::items(node, |_, item| self.tidy(item, shape.and_then(Shape::item)))
            }
            _ => Ok(None),
        }
    }

    fn list(
        &self,
        old: Option<&Node>,
        patch: &Node,
        keys: &[Node],
        shape: Option<Shape<'a>>,
    ) -> Result<Option<Node>, Diagnostic> {
        let (directives, patches): (Vec<&Node>, Vec<&Node>) =
            patch.items().iter().partition(|item| Directive::is_all_of(item));
        let old = match directives.first().map(|item| Directive::of(item)).transpose()? {
            Some(Directive::Delete) => return Ok(None),
            Some(Directive::Replace) => None,
            _ => old,
        };
        let items = old.map_or(&[][..], Node::items);
        let keys = Keys::new(keys, items, &patches);
        let mut kept = Vec::with_capacity(items.len());
        for item in items {
            kept.push(Some(self.tidy(item, shape)?.unwrap_or_else(|| item.clone())));
        }
        let mut first = List::new();
        for patch in keys.distinct(&patches, old.is_none()) {
            let Some(matches) = keys.matches(patch) else {
                continue;
            };
            if matches.is_empty() {
                first.extend(self.value(None, patch, shape)?);
            }
            for index in matches {
                kept[index] = self.item(&items[index], patch, shape)?;
                if !keys.has_second {
                    first.extend(kept[index].take());
                }
            }
        }
        first.extend(kept.into_iter().flatten());
        Ok(Some(Node::from(first).at(old.unwrap_or(patch).origin)))
    }

    fn item(
        &self,
        old: &Node,
        patch: &Node,
        shape: Option<Shape<'a>>,
    ) -> Result<Option<Node>, Diagnostic> {
        if Directive::of(patch)? == Directive::Replace {
            Diagnostic::new("kustomize ignores `$patch: replace` on an item of a list")
                .at(patch.origin)
                .hint("replace the item with a JSON patch")
                .warn();
            return Ok(Some(old.clone()));
        }
        self.value(Some(old), patch, shape)
    }
}

/// Written `key:`, as opposed to `key: null`.
fn is_blank(node: &Node) -> bool {
    node.is_null() && source_text(node).is_empty()
}

/// The old items of a list, by their merge keys.
struct Keys<'a> {
    names: &'a [Node],
    items: &'a [Node],
    by_first: FxHashMap<&'a str, Vec<usize>>,
    /// Some item on either side has a second key, such as a port's `protocol`.
    has_second: bool,
}

impl<'a> Keys<'a> {
    fn new(names: &'a [Node], items: &'a [Node], patches: &[&'a Node]) -> Self {
        let mut keys = Self { names, items, by_first: FxHashMap::default(), has_second: false };
        keys.has_second = items
            .iter()
            .chain(patches.iter().copied())
            .any(|item| keys.of(item).iter().skip(1).any(Option::is_some));
        for (index, item) in items.iter().enumerate() {
            if let Some(first) = keys.first_of(item) {
                keys.by_first.entry(first).or_default().push(index);
            }
        }
        keys
    }

    fn of(&self, item: &'a Node) -> Vec<Option<&'a str>> {
        match self.names {
            [] => vec![item.text()],
            names => names.iter().map(|name| item.get(source_text(name))?.text()).collect(),
        }
    }

    fn first_of(&self, item: &'a Node) -> Option<&'a str> {
        self.names.first().map_or(Some(item), |name| item.get(source_text(name)))?.text()
    }

    /// Of items with one key and one name, kustomize reads the first, or in a new list the last.
    fn distinct(&self, patches: &[&'a Node], is_new_list: bool) -> Vec<&'a Node> {
        let (mut distinct, mut places) = (Vec::new(), FxHashMap::default());
        for &patch in patches {
            let identity = (self.of(patch), patch.get("name").and_then(Node::text));
            let place = *places.entry(identity).or_insert(distinct.len());
            if place == distinct.len() || self.first_of(patch).is_none() {
                distinct.push(patch);
            } else if is_new_list {
                distinct[place] = patch;
            }
        }
        distinct
    }

    /// The old items that `patch` is for. `None` if it is to be ignored.
    fn matches(&self, patch: &'a Node) -> Option<Vec<usize>> {
        if let (None, Some(key)) = (self.first_of(patch), self.names.first()) {
            let key = source_text(key);
            Diagnostic::new(format!(
                "this item has no `{key}`, so it matches none of the object's"
            ))
            .at(patch.origin)
            .hint(format!("add a `{key}`: without one, kustomize empties the list"))
            .warn();
        }
        let alike = self
            .first_of(patch)
            .and_then(|first| self.by_first.get(first))
            .map_or(&[][..], Vec::as_slice);
        let wanted = self.of(patch);
        let mut equal: Vec<usize> =
            alike.iter().copied().filter(|&index| self.of(&self.items[index]) == wanted).collect();
        let differs_in_form = |&index: &usize| {
            self.of(&self.items[index]).iter().zip(&wanted).any(|(a, b)| a.is_some() != b.is_some())
        };
        if equal.is_empty() && alike.iter().any(differs_in_form) {
            let second = self.names.last().map_or("", source_text);
            Diagnostic::new(format!(
                "kustomize ignores this item: only one of it and the object's has a `{second}`"
            ))
            .at(patch.origin)
            .hint(format!("write `{second}` as the object does"))
            .warn();
            return None;
        }
        // Where the key is not unique, as with two ports of one number, a name tells which is meant.
        let has_its_name = |index: &usize| self.items[*index].get("name") == patch.get("name");
        if equal.iter().any(has_its_name) {
            equal.retain(has_its_name);
        }
        Some(equal)
    }
}
