//! Dialect 3's merge: Kubernetes' own strategic merge for built-in types, and RFC 7386 for others.

use rustc_hash::FxHashMap;

use super::directive::{DIRECTIVE, Directive};
use crate::diagnostic::Diagnostic;
use crate::render::kustomize::model::rewrite::source_text;
use crate::render::kustomize::schema::{Schema, Shape};
use crate::resource::{List, Map, Node, Text, Value};

const RETAIN_KEYS: &str = "$retainKeys";
const ORDER: &str = "$setElementOrder/";
const DELETE_VALUES: &str = "$deleteFromPrimitiveList/";

/// `None` if the patch deletes the object.
pub fn merge(object: &Node, patch: &Node, api: &Schema) -> Result<Option<Node>, Diagnostic> {
    match api.shape_of(object) {
        Some(_) if Directive::of(patch)? == Directive::Delete => Ok(None),
        Some(shape) => map(object, patch, Some(shape)).map(Some),
        None => Ok(Some(json_merge(object, patch))),
    }
}

fn json_merge(old: &Node, patch: &Node) -> Node {
    if patch.as_map().is_none() {
        return patch.clone();
    }
    let mut merged = old.as_map().cloned().unwrap_or_default();
    for (key, value) in patch.entries() {
        let old = merged.remove(key).unwrap_or_default();
        if !value.is_null() {
            merged.insert(key, json_merge(&old, value));
        }
    }
    Node::from(merged).at(old.origin.or(patch.origin))
}

fn map(old: &Node, patch: &Node, shape: Option<Shape<'_>>) -> Result<Node, Diagnostic> {
    let mut merged = match Directive::of(patch)? {
        Directive::Delete => return Ok(Node::from(Map::new()).at(patch.origin)),
        Directive::Replace => Map::new(),
        Directive::Merge => old.as_map().cloned().unwrap_or_default(),
    };
    if let Some(retained) = patch.get(RETAIN_KEYS) {
        merged.retain(|key, _| retained.items().iter().any(|kept| source_text(kept) == key));
    }
    let field = |key: &str| shape.and_then(|shape| shape.field(key));
    let is_directive = |key: &str| {
        key == DIRECTIVE
            || key == RETAIN_KEYS
            || key.starts_with(ORDER)
            || key.starts_with(DELETE_VALUES)
    };
    for (key, value) in patch.entries().filter(|(key, _)| !is_directive(key)) {
        let old = merged.remove(key).unwrap_or_default();
        let new = match (&old.value, &value.value) {
            _ if value.is_null() => continue,
            (Value::Map(_), Value::Map(_)) => map(&old, value, field(key))?,
            (Value::List(_), Value::List(_)) => list(&old, value, field(key))?,
            _ => value.clone(),
        };
        merged.insert(key, new);
    }
    for (key, value) in patch.entries() {
        if let Some(key) = key.strip_prefix(DELETE_VALUES)
            && let Some(list) = merged.get_mut(key).and_then(Node::as_list_mut)
        {
            list.retain(|item| !value.items().contains(item));
        } else if let Some(key) = key.strip_prefix(ORDER)
            && let Some(list) = merged.get_mut(key).and_then(Node::as_list_mut)
        {
            let before = old.get(key).map_or(&[][..], Node::items);
            *list = Key::of(field(key)).arrange(list, value.items(), before);
        }
    }
    Ok(Node::from(merged).at(old.origin))
}

fn list(old: &Node, patch: &Node, shape: Option<Shape<'_>>) -> Result<Node, Diagnostic> {
    if shape.and_then(Shape::merge_keys).is_none() {
        return Ok(patch.clone());
    }
    let key = Key::of(shape);
    let (mut named, mut deleted, mut replaces) = (Vec::new(), Vec::new(), false);
    for item in patch.items() {
        match Directive::of(item)? {
            Directive::Merge => named.push(item.clone()),
            Directive::Replace => replaces = true,
            Directive::Delete => deleted.push(key.require(item)?),
        }
    }
    if replaces {
        return Ok(Node::from(List::from(named)).at(patch.origin));
    }
    let mut merged = old.items().to_vec();
    merged.retain(|item| key.value(item).is_none_or(|value| !deleted.contains(&value)));
    let mut places = key.places(&merged);
    for item in &named {
        let place = *places.entry(key.require(item)?).or_insert(merged.len());
        match merged.get_mut(place) {
            Some(old) if old.as_map().is_some() => {
                *old = map(old, item, shape.and_then(Shape::item))?
            }
            Some(_) => {}
            None => merged.push(item.clone()),
        }
    }
    Ok(Node::from(key.arrange(&merged, &named, old.items())).at(old.origin))
}

/// The field that identifies a list's items, or none if they are scalars.
#[derive(Clone, Copy)]
pub struct Key<'a>(Option<&'a str>);

impl<'a> Key<'a> {
    pub fn of(list: Option<Shape<'a>>) -> Self {
        Self(list.and_then(Shape::merge_keys).and_then(<[Node]>::first).map(source_text))
    }

    pub fn value(self, item: &Node) -> Option<Text> {
        Some(self.0.map_or(Some(item), |key| item.get(key))?.as_scalar()?.canonical())
    }

    fn require(self, item: &Node) -> Result<Text, Diagnostic> {
        self.value(item).ok_or_else(|| {
            let message = match self.0 {
                Some(key) => format!("this item needs a `{key}`, by which its list merges"),
                None => format!("expected a scalar, not {}", item.describe()),
            };
            Diagnostic::new(message).at(item.origin)
        })
    }

    /// Where each key first appears.
    fn places(self, items: &[Node]) -> FxHashMap<Text, usize> {
        items
            .iter()
            .enumerate()
            .rev()
            .filter_map(|(index, item)| Some((self.value(item)?, index)))
            .collect()
    }

    /// The items that `order` names go in that order. Each of the others goes before the first of
    /// them that it stood before in the `old` list, but never overtakes a new one.
    fn arrange(self, items: &[Node], order: &[Node], old: &[Node]) -> List {
        let (order, old) = (self.places(order), self.places(old));
        let place =
            |places: &FxHashMap<Text, usize>, item: &Node| places.get(&self.value(item)?).copied();
        let (mut named, others): (Vec<&Node>, Vec<&Node>) =
            items.iter().partition(|item| place(&order, item).is_some());
        named.sort_by_key(|item| place(&order, item));
        let mut others = others.into_iter().peekable();
        let mut arranged = List::new();
        for item in named {
            let stood_before = |other: &&Node| {
                place(&old, other).zip(place(&old, item)).is_some_and(|(other, item)| other < item)
            };
            arranged.extend(std::iter::from_fn(|| others.next_if(stood_before)).cloned());
            arranged.push(item.clone());
        }
        arranged.extend(others.cloned());
        arranged
    }
}
