//! What only the top kustomization does.

pub mod order;
mod references;
pub mod vars;

use anyhow::Result;

use super::accumulator::Accumulator;
use super::generate::hash;
use super::kustomization::BuildMetadata;
use super::model::{Budget, Resources, Tracked, rewrite};
use super::schema::Api;
use super::{Dialect, Kustomization};
use crate::resource::{Cause, Map, Node, Object};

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
const BOOKKEEPING: [&str; 3] =
    ["config.k8s.io/id", "config.kubernetes.io/index", "config.kubernetes.io/path"];

pub fn finish(
    accumulator: Accumulator,
    top: &Kustomization,
    api: &Api,
    budget: &Budget,
) -> Result<Vec<Object>> {
    let specs = accumulator.configuration();
    let Accumulator { mut resources, vars, .. } = accumulator;
    hash::add_suffixes(&mut resources, api.dialect)?;
    references::update(&mut resources, &specs.name_reference, api.dialect)?;
    vars::substitute(&vars, &mut resources, &specs.var_reference, api.dialect, budget)?;
    if api.dialect == Dialect::V5 {
        let mut all = resources.into_vec();
        all.iter().try_for_each(|tracked| tracked.object().check())?;
        all.retain(|tracked| !tracked.object().is_local_config());
        resources = Resources::unchecked(all);
        resources.check_unique(top.origin)?;
        resources.edit_all(|tracked| settle_metadata(tracked, top))?;
    }
    let mut all = resources.into_vec();
    order::sort(&mut all, top.sort_options.as_ref(), api.dialect)?;
    Ok(all.into_iter().map(Tracked::into_object).collect())
}

/// Adds what `buildMetadata` asks for, and drops the annotations that kustomize keeps for itself.
fn settle_metadata(tracked: &mut Tracked, top: &Kustomization) -> Result<()> {
    let wants = |option| top.build_metadata.contains(&option);
    let string = |text: &str| Node::from(text).at(top.origin);
    let cause = Cause::new("buildMetadata", top.origin);
    if wants(BuildMetadata::ManagedByLabel) {
        let manager = string(concat!("kfx-v", env!("CARGO_PKG_VERSION")));
        tracked.rewrite_metadata("labels", &cause, |labels| {
            Ok(Some(rewrite::with(labels, MANAGED_BY, manager)))
        })?;
    }
    let origin = tracked
        .source
        .as_ref()
        .filter(|_| wants(BuildMetadata::OriginAnnotations))
        .map(|source| source.to_yaml());
    let changes = (wants(BuildMetadata::TransformerAnnotations)
        && !tracked.transformations.is_empty())
    .then(|| tracked.transformations.iter().map(|by| by.to_yaml_item()).collect::<String>());
    let added = [(ORIGIN, origin), (TRANSFORMATIONS, changes)];
    for (key, text) in &added {
        if let Some(text) = text {
            tracked.rewrite_metadata("annotations", &cause, |old| {
                Ok(Some(rewrite::with(old, key, string(text))))
            })?;
        }
    }

    let cause = Cause::new("annotation clean-up", top.origin);
    let is_dropped = |key: &str| {
        BOOKKEEPING.contains(&key)
            || key.strip_prefix(INTERNAL).is_some_and(|name| INTERNAL_NAMES.contains(&name))
            || added.iter().any(|(name, text)| *name == key && text.is_none())
    };
    tracked.stringify_annotations(&cause)?;
    let is_clean = |annotations: &Node| {
        annotations.as_map().is_some_and(|map| !map.is_empty() && !map.keys().any(is_dropped))
    };
    tracked.rewrite(&cause, |body| {
        let Some(old) = body.find(&["metadata", "annotations"]).filter(|old| !is_clean(old)) else {
            return Ok(None);
        };
        let kept = old.entries().filter(|(key, _)| !is_dropped(key));
        let kept: Map = kept.map(|(key, value)| (key.clone(), value.clone())).collect();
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
