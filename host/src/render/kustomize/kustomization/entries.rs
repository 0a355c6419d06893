//! The values of a kustomization's fields.

use serde::{Deserialize, Serialize};

use super::{Pairs, PathEntry};
use crate::resource::{Located, Node, Target, Text};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct OpenApi {
    pub path: PathEntry,
    pub version: String,
}

/// An entry of `configMapGenerator` or `secretGenerator`.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Generator {
    pub name: String,
    pub namespace: String,
    /// `merge`, `replace`, or anything else for `create`.
    pub behavior: String,
    pub literals: Vec<Located<String>>,
    /// `path` or `key=path`.
    pub files: Vec<PathEntry>,
    pub envs: Vec<PathEntry>,
    pub env: Option<PathEntry>,
    pub options: GeneratorOptions,
    /// A Secret's.
    pub r#type: Option<Located<String>>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GeneratorOptions {
    pub labels: Pairs,
    pub annotations: Pairs,
    pub disable_name_suffix_hash: bool,
    pub immutable: bool,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HelmGlobals {
    pub chart_home: String,
    pub config_home: String,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HelmChart {
    pub name: String,
    pub version: String,
    pub repo: String,
    pub release_name: String,
    pub namespace: String,
    pub additional_values_files: Vec<PathEntry>,
    pub values_file: Option<PathEntry>,
    pub values_inline: Node,
    pub values_merge: ValuesMerge,
    #[serde(rename = "includeCRDs")]
    pub include_crds: bool,
    pub skip_hooks: bool,
    pub skip_tests: bool,
    pub api_versions: Vec<String>,
    pub kube_version: String,
    pub name_template: String,
    pub debug: bool,
    pub devel: bool,
}

/// Where `valuesInline` goes, seen from the values file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ValuesMerge {
    #[default]
    Override,
    Merge,
    Replace,
}

/// An entry of `helmChartInflationGenerator`.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OldHelmChart {
    pub chart_name: String,
    pub chart_version: String,
    pub chart_repo_url: String,
    pub chart_home: String,
    pub helm_home: String,
    pub values: Option<PathEntry>,
    pub values_local: Node,
    pub values_merge: ValuesMerge,
    pub release_name: String,
    pub release_namespace: String,
}

/// An entry of `patches` or `patchesJson6902`.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Patch {
    pub path: PathEntry,
    pub patch: Located<String>,
    pub target: Option<Located<Target>>,
    pub options: PatchOptions,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PatchOptions {
    pub allow_name_change: bool,
    pub allow_kind_change: bool,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Labels {
    pub pairs: Pairs,
    pub include_selectors: bool,
    pub include_templates: bool,
    pub fields: Vec<FieldSpec>,
}

/// A path in the objects of a type. An empty part of the type matches anything.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct FieldSpec {
    pub group: Text,
    pub version: Text,
    pub kind: Text,
    pub path: Text,
    pub create: bool,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Replicas {
    pub name: Located<String>,
    pub count: Located<i64>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Image {
    pub name: Located<String>,
    pub new_name: String,
    pub new_tag: String,
    pub tag_suffix: String,
    pub digest: String,
}

/// A replacement, or the `path` of a file of them.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Replacement {
    pub path: PathEntry,
    pub source: Option<Located<ReplacementSource>>,
    pub source_value: Option<Located<String>>,
    pub targets: Vec<Located<ReplacementTarget>>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReplacementSource {
    pub group: String,
    pub version: String,
    pub kind: String,
    pub name: String,
    pub namespace: String,
    pub field_path: Located<String>,
    pub options: FieldOptions,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReplacementTarget {
    pub select: Option<Located<Target>>,
    pub reject: Vec<Target>,
    pub field_paths: Vec<Located<String>>,
    pub options: FieldOptions,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct FieldOptions {
    pub delimiter: String,
    pub index: i64,
    pub create: bool,
    /// kustomize accepts this and does nothing with it.
    #[serde(rename = "encoding")]
    _encoding: String,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Var {
    pub name: String,
    pub objref: Located<ObjectReference>,
    pub fieldref: FieldReference,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ObjectReference {
    pub api_version: String,
    pub group: String,
    pub version: String,
    pub kind: String,
    pub name: String,
    pub namespace: String,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FieldReference {
    pub field_path: Located<String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SortOptions {
    pub order: Option<Order>,
    pub legacy_sort_options: Option<KindOrder>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Order {
    Legacy,
    Fifo,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct KindOrder {
    pub order_first: Vec<String>,
    pub order_last: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum BuildMetadata {
    ManagedByLabel,
    OriginAnnotations,
    TransformerAnnotations,
}
