//! kustomize 5's strategic merge, which is not Kubernetes' own.
//!
//! It visits the whole object, and drops every key with an empty value on the way. kustomize also
//! collapses list items that share a key; here, an item goes only if the patch deletes it.

use super::directive::{DIRECTIVE, Directive};
use super::keys::{Keys, warn_ignored};
use crate::diagnostic::Diagnostic;
use crate::render::kustomize::model::rewrite::{self, Rewritten, source_text};
use crate::render::kustomize::schema::{Schema, Shape};
use crate::resource::{List, Map, Node, Scalar, Value};
use crate::ui::Warnings;

/// `None` if the patch deletes the object.
pub fn merge(
    object: &Node,
    patch: &Node,
    api: &Schema,
    warnings: &Warnings,
) -> Result<Option<Node>, Diagnostic> {
    if Directive::of(patch)? == Directive::Replace {
        warn_ignored(
            patch,
            "`$patch: replace` on a whole object",
            "put it in each field that is to be replaced",
            warnings,
        );
        return Ok(Some(object.clone()));
    }
    Merger { api, warnings }.value(Some(object), patch, None)
}

struct Merger<'a> {
    api: &'a Schema,
    warnings: &'a Warnings,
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
        for (key, value) in old.into_iter().flat_map(Node::entries) {
            if patch.get(key).is_none() && !is_blank(value) {
                entries.push((
                    key.clone(),
                    self.tidy(value, field(key))?.unwrap_or_else(|| value.clone()),
                ));
            }
        }
        for (key, value) in patch.entries().filter(|(key, _)| *key != DIRECTIVE) {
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
        let (mut first, mut is_patched) = (List::new(), vec![false; items.len()]);
        for patch in keys.distinct(&patches, old.is_none()) {
            let Some(matches) = keys.matches(patch, self.warnings) else {
                if let Some(index) = keys.hidden_by(patch).filter(|&index| !is_patched[index]) {
                    kept[index] = Some(items[index].clone());
                }
                continue;
            };
            if matches.is_empty() {
                first.extend(self.value(None, patch, shape)?);
            }
            for index in matches {
                is_patched[index] = true;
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
            warn_ignored(
                patch,
                "`$patch: replace` on an item of a list",
                "replace the item with a JSON patch",
                self.warnings,
            );
            return Ok(Some(old.clone()));
        }
        self.value(Some(old), patch, shape)
    }
}

/// Written `key:`, as opposed to `key: null`.
fn is_blank(node: &Node) -> bool {
    node.is_null() && source_text(node).is_empty()
}
