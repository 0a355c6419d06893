//! Adds what `buildMetadata` asks for, and drops the annotations that kustomize keeps for itself.

use anyhow::Result;

use crate::render::kustomize::Kustomization;
use crate::render::kustomize::kustomization::BuildMetadata;
use crate::render::kustomize::model::{Tracked, rewrite};
use crate::resource::{Cause, Node};

const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
const ORIGIN: &str = "config.kubernetes.io/origin";
const TRANSFORMATIONS: &str = "alpha.config.kubernetes.io/transformations";

const INTERNAL: &str = "internal.config.kubernetes.io/";
const INTERNAL_NAMES: [&str; 15] = [
    "allowKindChange",
    "allowNameChange",
    "annotations-migration-resource-id",
    "generatorBehavior",
    "helm-generated",
    "id",
    "index",
    "needsHashSuffix",
    "path",
    "prefixes",
    "previousKinds",
    "previousNames",
    "previousNamespaces",
    "seqindent",
    "suffixes",
];
const BOOKKEEPING: [&str; 5] = [
    ORIGIN,
    TRANSFORMATIONS,
    "config.k8s.io/id",
    "config.kubernetes.io/index",
    "config.kubernetes.io/path",
];

pub fn settle(tracked: &mut Tracked, top: &Kustomization) -> Result<()> {
    let wants = |option| top.build_metadata.contains(&option);
    let mut added = Vec::new();
    if wants(BuildMetadata::ManagedByLabel) {
        added.push(("labels", MANAGED_BY, format!("kfx-v{}", env!("CARGO_PKG_VERSION"))));
    }
    if let Some(source) =
        tracked.source.as_ref().filter(|_| wants(BuildMetadata::OriginAnnotations))
    {
        added.push(("annotations", ORIGIN, source.to_yaml()));
    }
    if wants(BuildMetadata::TransformerAnnotations) && !tracked.transformations.is_empty() {
        let items = tracked.transformations.iter().map(|by| by.to_yaml_item());
        added.push(("annotations", TRANSFORMATIONS, items.collect()));
    }

    clean_annotations(tracked, &Cause::new("annotation clean-up", top.origin))?;
    let cause = Cause::new("buildMetadata", top.origin);
    added.into_iter().try_for_each(|(field, key, text)| {
        let text = Node::from(text.as_str()).at(top.origin);
        tracked.rewrite_metadata(field, &cause, |old| Ok(Some(rewrite::with(old, key, text))))
    })
}

/// Leaves only strings, and no empty map.
fn clean_annotations(tracked: &mut Tracked, cause: &Cause) -> Result<()> {
    tracked.stringify_annotations(cause)?;
    let is_clean = |annotations: &Node| {
        annotations.as_map().is_some_and(|map| !map.is_empty() && !map.keys().any(is_bookkeeping))
    };
    tracked.rewrite(cause, |body| {
        let Some(old) = body.find(&["metadata", "annotations"]).filter(|old| !is_clean(old)) else {
            return Ok(None);
        };
        let mut kept = old.as_map().cloned().unwrap_or_default();
        kept.retain(|key, _| !is_bookkeeping(key));
        let mut body = body.clone();
        if let Some(metadata) = body.get_mut("metadata").and_then(Node::as_map_mut) {
            metadata.remove("annotations");
            if !kept.is_empty() {
                metadata.insert("annotations", Node::from(kept).at(old.origin));
            }
        }
        Ok(Some(body))
    })
}

fn is_bookkeeping(key: &str) -> bool {
    BOOKKEEPING.contains(&key)
        || key.strip_prefix(INTERNAL).is_some_and(|name| INTERNAL_NAMES.contains(&name))
}
