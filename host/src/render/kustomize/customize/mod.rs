//! The fields of a kustomization that change its objects, in the order in which they do.

mod embedded;
mod field_path;
pub mod fields;
pub mod images;
pub mod namespace;
pub mod replacements;
mod selector;
pub mod value;

use anyhow::Result;
pub use field_path::FieldPath;

use super::context::KustomizationContext;
use super::gvk::Gvk;
use super::kustomization::{Labels, Pairs};
use super::model::Resources;
use super::specs::{Configuration, Spec, Specs};
use super::{Dialect, Kustomization, patch};
use crate::diagnostic::Diagnostic;
use crate::resource::{Cause, Located};
use fields::Affix;

pub fn run_fields(
    context: KustomizationContext<'_>,
    kustomization: &Kustomization,
    specs: &Configuration,
    resources: &mut Resources,
) -> Result<()> {
    let dialect = context.dialect();
    let mut step = |plugin: &str, run: &dyn Fn(&mut Resources) -> Result<()>| {
        run(resources)?;
        context.note_transformation(resources, context.provenance(plugin))
    };
    let Kustomization {
        namespace,
        name_prefix,
        name_suffix,
        common_labels,
        common_annotations,
        ..
    } = kustomization;

    if !kustomization.patches_strategic_merge.is_empty() {
        step("PatchStrategicMergeTransformer", &|all| {
            patch::apply_strategic_merges(context, &kustomization.patches_strategic_merge, all)
        })?;
    }
    for entry in &kustomization.patches {
        step("PatchTransformer", &|all| patch::apply(context, entry, all))?;
    }
    if !namespace.is_empty() {
        let settings = namespace::Settings::default();
        step("NamespaceTransformer", &|all| {
            namespace::set(context, namespace, settings, &specs.namespace, all)
        })?;
    }
    // Dialect 3 counts an empty prefix or suffix, when it decides what a name refers to.
    if !name_prefix.is_empty() || dialect == Dialect::V3 {
        step("PrefixTransformer", &|all| {
            fields::add_affix(context, Affix::Prefix, name_prefix, &specs.name_prefix, all)
        })?;
    }
    if !name_suffix.is_empty() || dialect == Dialect::V3 {
        let specs = if dialect == Dialect::V3 { &specs.name_prefix } else { &specs.name_suffix };
        step("SuffixTransformer", &|all| {
            fields::add_affix(context, Affix::Suffix, name_suffix, specs, all)
        })?;
    }
    for labels in &kustomization.labels {
        let specs = label_specs(labels, specs).map_err(|fault| fault.at(labels.origin))?;
        step("LabelTransformer", &|all| {
            fields::add_pairs(
                context,
                &labels.pairs,
                &specs,
                &Cause::new("labels", labels.origin),
                all,
            )
        })?;
    }
    let add_pairs = |field, pairs: &Located<Pairs>, specs, all: &mut Resources| {
        fields::add_pairs(context, pairs, specs, &Cause::new(field, pairs.origin), all)
    };
    if !common_labels.is_empty() || !kustomization.labels.is_empty() {
        step("LabelTransformer", &|all| {
            add_pairs("commonLabels", common_labels, &specs.common_labels, all)
        })?;
    }
    if !common_annotations.is_empty() {
        step("AnnotationsTransformer", &|all| {
            add_pairs("commonAnnotations", common_annotations, &specs.common_annotations, all)
        })?;
    }
    for entry in &kustomization.patches_json6902 {
        step("PatchJson6902Transformer", &|all| patch::apply_json_6902(context, entry, all))?;
    }
    for entry in &kustomization.replicas {
        step("ReplicaCountTransformer", &|all| {
            fields::set_replicas(context, entry, &specs.replicas, all)
        })?;
    }
    let images: Vec<_> = kustomization.images.iter().chain(&kustomization.image_tags).collect();
    if !images.is_empty() {
        step("ImageTagTransformer", &|all| images::set(context, &images, &specs.images, all))?;
    }
    // That one pass served all the entries, but kustomize tells of a transformer for each.
    for _ in 1..images.len() {
        step("ImageTagTransformer", &|_| Ok(()))?;
    }
    if !kustomization.replacements.is_empty() {
        step("ReplacementTransformer", &|all| {
            replacements::apply(context, &kustomization.replacements, all)
        })?;
    }
    Ok(())
}

fn label_specs(labels: &Labels, specs: &Configuration) -> Result<Specs, Diagnostic> {
    let mut own = Specs::from(labels.fields.as_slice()).merge(&specs.labels)?;
    if labels.include_selectors {
        return own.merge(&specs.common_labels);
    }
    if labels.include_templates {
        own = own.merge(&specs.template_labels)?;
    }
    own.merge(&Specs::from_iter([Spec::new(Gvk::default(), "metadata/labels", true)]))
}
