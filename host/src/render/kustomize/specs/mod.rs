//! Field specs: the fields that each kind of change applies to.
//!
//! Merging them loses some, as it does in kustomize: a spec for one kind displaces the spec for all
//! kinds that has the same path. Real trees depend on that.

mod crds;
mod defaults;
mod references;
mod table;
mod walk;

use std::sync::{Arc, LazyLock};

use serde::Deserialize;
pub use walk::{Spec, split};

use super::Dialect;
use super::gvk::Gvk;
use super::kustomization::{AS_GO, AS_GO_LENIENT, FieldSpec};
use super::model::order;
use crate::diagnostic::Diagnostic;
use crate::limits::FIELD_SPECS;
use crate::resource::{Node, decode};

/// Shared, so that merging a list with itself costs nothing. Nearly every merge is one.
#[derive(Clone, Debug, Default)]
pub struct Specs(Arc<[Spec]>);

impl Specs {
    pub fn iter(&self) -> impl Iterator<Item = &Spec> {
        self.0.iter()
    }

    pub fn selecting(&self, gvk: &Gvk) -> impl Iterator<Item = &Spec> {
        self.iter().filter(move |spec| spec.gvk.selects(gvk))
    }

    fn sorted(mut specs: Vec<Spec>) -> Self {
        specs.sort_by_cached_key(|spec| order::gvk_key(&spec.gvk));
        Self(specs.into())
    }

    pub fn merge(&self, incoming: &Self) -> Result<Self, Diagnostic> {
        if incoming.0.is_empty() || Arc::ptr_eq(&self.0, &incoming.0) {
            return Ok(self.clone());
        }
        check_length(self.0.len().max(incoming.0.len()))?;
        let mut added: Vec<&Spec> = Vec::new();
        for spec in incoming.iter() {
            let is_same = |known: &&Spec| known.path == spec.path && spec.gvk.selects(&known.gvk);
            match self.iter().chain(added.iter().copied()).find(is_same) {
                None => added.push(spec),
                Some(known) if known.create == spec.create => {}
                Some(_) => {
                    return Err(Diagnostic::new(format!(
                        "two field specs for `{}` disagree about `create`",
                        spec.path
                    )));
                }
            }
        }
        Ok(match added.len() {
            0 => self.clone(),
            all if all == incoming.0.len() && self.0.is_empty() => incoming.clone(),
            _ => Self::sorted(self.iter().chain(added).cloned().collect()),
        })
    }
}

impl From<&[FieldSpec]> for Specs {
    fn from(specs: &[FieldSpec]) -> Self {
        specs.iter().map(Spec::from).collect()
    }
}

impl FromIterator<Spec> for Specs {
    fn from_iter<I: IntoIterator<Item = Spec>>(specs: I) -> Self {
        Self(specs.into_iter().collect())
    }
}

/// The fields that hold the name of an object of one type.
#[derive(Clone)]
pub struct References {
    pub to: Gvk,
    pub from: Specs,
}

/// All the lists of specs that are in force.
#[derive(Clone, Default)]
pub struct Configuration {
    pub name_prefix: Specs,
    pub name_suffix: Specs,
    pub namespace: Specs,
    pub common_labels: Specs,
    pub template_labels: Specs,
    pub labels: Specs,
    pub common_annotations: Specs,
    pub var_reference: Specs,
    pub images: Specs,
    pub replicas: Specs,
    /// Sorted by the type referred to.
    pub name_reference: Vec<References>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct File {
    name_prefix: Vec<FieldSpec>,
    name_suffix: Vec<FieldSpec>,
    namespace: Vec<FieldSpec>,
    common_labels: Vec<FieldSpec>,
    template_labels: Vec<FieldSpec>,
    labels: Vec<FieldSpec>,
    common_annotations: Vec<FieldSpec>,
    var_reference: Vec<FieldSpec>,
    images: Vec<FieldSpec>,
    replicas: Vec<FieldSpec>,
    name_reference: Vec<ReferencesEntry>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ReferencesEntry {
    group: String,
    version: String,
    kind: String,
    field_specs: Vec<FieldSpec>,
}

impl Configuration {
    pub fn defaults(dialect: Dialect) -> &'static Arc<Self> {
        static OF_3: LazyLock<Arc<Configuration>> =
            LazyLock::new(|| defaults::of(Dialect::V3).into());
        static OF_5: LazyLock<Arc<Configuration>> =
            LazyLock::new(|| defaults::of(Dialect::V5).into());
        match dialect {
            Dialect::V3 => &OF_3,
            Dialect::V5 => &OF_5,
        }
    }

    /// A file listed under `configurations`.
    pub fn read(node: &Node, dialect: Dialect) -> Result<Self, Diagnostic> {
        let file: File = decode(node, if dialect == Dialect::V3 { AS_GO_LENIENT } else { AS_GO })?;
        let specs = |list: &[FieldSpec]| Specs::sorted(list.iter().map(Spec::from).collect());
        let references = |entry: &ReferencesEntry| References {
            to: Gvk::new(&entry.group, &entry.version, &entry.kind),
            from: entry.field_specs.as_slice().into(),
        };
        Ok(Self {
            name_prefix: specs(&file.name_prefix),
            name_suffix: specs(&file.name_suffix),
            namespace: specs(&file.namespace),
            common_labels: specs(&file.common_labels),
            template_labels: specs(&file.template_labels),
            labels: specs(&file.labels),
            common_annotations: specs(&file.common_annotations),
            var_reference: specs(&file.var_reference),
            images: specs(&file.images),
            replicas: specs(&file.replicas),
            name_reference: file.name_reference.iter().map(references).collect(),
        })
    }

    pub fn merge(&self, incoming: &Self) -> Result<Self, Diagnostic> {
        Ok(Self {
            name_prefix: self.name_prefix.merge(&incoming.name_prefix)?,
            name_suffix: self.name_suffix.merge(&incoming.name_suffix)?,
            namespace: self.namespace.merge(&incoming.namespace)?,
            common_labels: self.common_labels.merge(&incoming.common_labels)?,
            template_labels: self.template_labels.merge(&incoming.template_labels)?,
            labels: self.labels.merge(&incoming.labels)?,
            common_annotations: self.common_annotations.merge(&incoming.common_annotations)?,
            var_reference: self.var_reference.merge(&incoming.var_reference)?,
            images: self.images.merge(&incoming.images)?,
            replicas: self.replicas.merge(&incoming.replicas)?,
            name_reference: merge_references(&self.name_reference, &incoming.name_reference)?,
        })
    }
}

/// A merge compares each spec with every other.
fn check_length(length: usize) -> Result<(), Diagnostic> {
    if length > FIELD_SPECS {
        return Err(Diagnostic::new(format!("a list has more than {FIELD_SPECS} field specs")));
    }
    Ok(())
}

fn merge_references(
    known: &[References],
    incoming: &[References],
) -> Result<Vec<References>, Diagnostic> {
    check_length(known.len().max(incoming.len()))?;
    let mut merged = known.to_vec();
    for references in incoming {
        match merged.iter_mut().find(|known| known.to == references.to) {
            Some(known) => known.from = known.from.merge(&references.from)?,
            None => merged.push(references.clone()),
        }
    }
    if merged.len() > known.len() {
        merged.sort_by_cached_key(|references| order::gvk_key(&references.to));
    }
    Ok(merged)
}
