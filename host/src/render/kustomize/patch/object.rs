//! Applies a merge patch to one object, which keeps its identity.

use anyhow::Result;

use super::{kubernetes, merge};
use crate::diagnostic::Diagnostic;
use crate::render::kustomize::Dialect;
use crate::render::kustomize::context::KustomizationContext;
use crate::render::kustomize::kustomization::PatchOptions;
use crate::render::kustomize::lints::patches;
use crate::render::kustomize::model::{Resources, Tracked, rewrite};
use crate::resource::{Cause, Map, Node, Object, ScalarKind};

/// kustomize 5 makes strings of a patch's labels and annotations. It does so to a null too, and
/// sets `"null"`; here a null deletes.
pub fn with_string_metadata(patch: &Object, dialect: Dialect) -> Result<Node, Diagnostic> {
    let mut body = patch.body().clone();
    let metadata = body.get_mut("metadata").and_then(Node::as_map_mut);
    let Some(metadata) = metadata.filter(|_| dialect == Dialect::V5) else {
        return Ok(body);
    };
    for key in ["labels", "annotations"] {
        if let Some(pairs) =
            metadata.remove(key).filter(|pairs| pairs.as_map().is_some_and(|map| !map.is_empty()))
        {
            let strings = rewrite::values(&pairs, |_, value| {
                let stays = value.as_scalar().is_some_and(|scalar| {
                    scalar.kind == ScalarKind::String
                        || (value.is_null() && !scalar.text.is_empty())
                });
                Ok((!stays)
                    .then(|| rewrite::string_over(None, rewrite::source_text(value), value.origin)))
            })?;
            metadata.insert(key, strings.unwrap_or(pairs));
        }
    }
    Ok(body)
}

pub struct Merge<'a> {
    pub context: KustomizationContext<'a>,
    pub patch: &'a Node,
    pub cause: &'a Cause,
    pub options: PatchOptions,
    pub has_target: bool,
    /// The target matches several objects.
    pub is_shared: bool,
}

impl Merge<'_> {
    pub fn apply(&self, position: usize, resources: &mut Resources) -> Result<()> {
        let mut is_deleted = false;
        resources.edit(position, |tracked| {
            if self.options.allow_name_change || self.options.allow_kind_change {
                tracked.remember_id();
            }
            is_deleted = !self.apply_to(tracked)?;
            Ok(())
        })?;
        if is_deleted {
            resources.remove(position);
        }
        Ok(())
    }

    /// Answers whether the object remains.
    fn apply_to(&self, tracked: &mut Tracked) -> Result<bool> {
        let (before, mut remains) = (tracked.body().clone(), false);
        tracked.rewrite(self.cause, |old| {
            self.context.budget.spend_on(self.patch)?;
            let merged = match self.context.dialect() {
                Dialect::V3 => kubernetes::merge(old, self.patch, self.context.api)?,
                Dialect::V5 => {
                    merge::merge(old, self.patch, self.context.api, self.context.warnings())?
                }
            };
            remains = merged.is_some();
            Ok(merged.map(|merged| self.restore_identity(old, merged)))
        })?;
        if remains {
            self.context.lint(patches::merge(
                &before,
                self.patch,
                tracked.object(),
                self.is_shared,
            ));
        }
        Ok(remains)
    }

    /// A patch names its target as it once was, or not at all, so those fields are not its to set.
    fn restore_identity(&self, old: &Node, mut merged: Node) -> Node {
        let restore = |into: &mut Map, key, old: Option<&Node>| match old {
            Some(old) => into.insert(key, old.clone()),
            None => drop(into.remove(key)),
        };
        let Some(body) = merged.as_map_mut() else {
            return merged;
        };
        restore(body, "apiVersion", old.get("apiVersion"));
        if !self.options.allow_kind_change {
            restore(body, "kind", old.get("kind"));
        }
        let merged_metadata = body.entry("metadata");
        let mut metadata = merged_metadata.as_map().cloned().unwrap_or_default();
        if !self.options.allow_name_change {
            restore(&mut metadata, "name", old.find(&["metadata", "name"]));
        }
        if self.has_target || self.context.dialect() == Dialect::V5 {
            let namespace = old
                .find(&["metadata", "namespace"])
                .filter(|name| name.text().is_some_and(|text| !text.is_empty()));
            restore(&mut metadata, "namespace", namespace);
        }
        *merged_metadata = Node::from(metadata).at(merged_metadata.origin);
        merged
    }
}
