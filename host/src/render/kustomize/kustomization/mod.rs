//! A kustomization file, typed.
//!
//! Deprecated fields are kept as they were written, since a KfDef's overlays merge by them.

mod entries;

use std::collections::BTreeMap;
use std::path::Path;

pub use entries::*;
use serde::{Deserialize, Serialize};

use super::Dialect;
use super::load::{Content, Parsed, Remote};
use crate::context::BuildContext;
use crate::diagnostic::{Diagnostic, Origin};
use crate::resource::{Decoding, Located, Node, Text, UnknownKeys, decode};

pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// How Go reads kustomize's own formats.
pub(super) const AS_GO: Decoding<'static> =
    Decoding { unknown_keys: UnknownKeys::Refuse, keys_in_any_case: true, scalars_as_text: false };

pub(super) const AS_GO_LENIENT: Decoding<'static> =
    Decoding { unknown_keys: UnknownKeys::Ignore, ..AS_GO };

const NEWER_THAN_3: [&str; 10] = [
    "buildMetadata",
    "components",
    "helmChartInflationGenerator",
    "helmCharts",
    "helmGlobals",
    "labels",
    "openapi",
    "replacements",
    "sortOptions",
    "validators",
];

/// A path, a URL or, in some fields, inline YAML.
pub type PathEntry = Located<String>;

/// How one kustomization lists another.
#[derive(Clone, Copy)]
pub(super) enum Role {
    Base,
    Component,
}

/// Labels or annotations.
pub type Pairs = BTreeMap<String, Located<String>>;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Kustomization {
    /// The file, for messages.
    #[serde(skip)]
    pub origin: Origin,
    pub api_version: Located<String>,
    pub kind: Located<String>,
    pub metadata: Node,

    pub resources: Vec<PathEntry>,
    pub bases: Option<Vec<PathEntry>>,
    pub components: Vec<PathEntry>,
    pub configurations: Vec<PathEntry>,
    pub crds: Vec<PathEntry>,
    pub openapi: Option<Located<OpenApi>>,

    pub config_map_generator: Vec<Located<Generator>>,
    pub secret_generator: Vec<Located<Generator>>,
    pub generator_options: Option<Located<GeneratorOptions>>,
    pub helm_globals: HelmGlobals,
    pub helm_charts: Vec<Located<HelmChart>>,
    pub helm_chart_inflation_generator: Vec<Located<OldHelmChart>>,
    pub generators: Vec<PathEntry>,

    pub patches_strategic_merge: Vec<PathEntry>,
    pub patches: Vec<Located<Patch>>,
    pub namespace: Located<String>,
    pub name_prefix: Located<String>,
    pub name_suffix: Located<String>,
    pub labels: Vec<Located<Labels>>,
    pub common_labels: Located<Pairs>,
    pub common_annotations: Located<Pairs>,
    pub patches_json6902: Vec<Located<Patch>>,
    pub replicas: Vec<Located<Replicas>>,
    pub images: Vec<Located<Image>>,
    pub image_tags: Vec<Located<Image>>,
    pub replacements: Vec<Located<Replacement>>,
    pub transformers: Vec<PathEntry>,
    pub validators: Vec<PathEntry>,
    pub vars: Vec<Located<Var>>,

    pub sort_options: Option<Located<SortOptions>>,
    pub build_metadata: Vec<BuildMetadata>,
}

impl Kustomization {
    pub fn read(file: &Path, dialect: Dialect, build: &BuildContext) -> Result<Self, Diagnostic> {
        let text = build.read_text(file, Origin::UNKNOWN)?;
        let origin = Origin::file(file);
        let mut node = Parsed::new(&text, origin, Content::Settings, dialect, build)?
            .only(&build.warnings)
            .clone();
        match dialect {
            Dialect::V3 => adapt_to_3(&mut node)?,
            Dialect::V5 if is_empty(&node) => {
                return Err(Diagnostic::new("this kustomization is empty")
                    .at(origin)
                    .hint("list its files under `resources`"));
            }
            Dialect::V5 => {}
        }
        let kustomization = Self { origin, ..decode(&node, AS_GO)? };
        kustomization.check_header()?;
        Ok(kustomization)
    }

    fn check_header(&self) -> Result<(), Diagnostic> {
        let api_version = match self.kind.as_str() {
            "" | "Kustomization" => "kustomize.config.k8s.io/v1beta1",
            "Component" => "kustomize.config.k8s.io/v1alpha1",
            _ => {
                return Err(Diagnostic::new("`kind` must be Kustomization or Component")
                    .at(self.kind.origin));
            }
        };
        if self.api_version.is_empty() || *self.api_version == api_version {
            return Ok(());
        }
        Err(Diagnostic::new(format!("`apiVersion` must be {api_version}"))
            .at(self.api_version.origin))
    }

    pub(super) fn check_role(&self, role: Role) -> Result<(), Diagnostic> {
        let (is, hint) = match (role, *self.kind == "Component") {
            (Role::Base, true) => ("is", "list it under `components`"),
            (Role::Component, false) => {
                ("is not", "list it under `resources`, or give it `kind: Component`")
            }
            _ => return Ok(()),
        };
        Err(Diagnostic::new(format!("{} {is} a Component", self.origin)).hint(hint))
    }

    /// `resources`, and then `bases`.
    pub fn all_resources(&self) -> impl Iterator<Item = &PathEntry> {
        self.resources.iter().chain(self.bases.iter().flatten())
    }

    /// Rewrites every local path. URLs and inline YAML stay as they are.
    pub fn map_paths(&mut self, rewrite: impl Fn(&str) -> String) {
        let path = |path: &mut String| {
            if !path.is_empty() && !is_inline(path) && !is_remote(path) {
                *path = rewrite(path);
            }
        };
        let lists = [
            &mut self.resources,
            &mut self.components,
            &mut self.configurations,
            &mut self.crds,
            &mut self.generators,
            &mut self.patches_strategic_merge,
            &mut self.transformers,
            &mut self.validators,
        ];
        for entry in lists.into_iter().chain(&mut self.bases).flatten() {
            path(&mut entry.value);
        }
        for patch in self.patches.iter_mut().chain(&mut self.patches_json6902) {
            path(&mut patch.value.path.value);
        }
        for replacement in &mut self.replacements {
            path(&mut replacement.value.path.value);
        }
        if let Some(openapi) = &mut self.openapi {
            path(&mut openapi.value.path.value);
        }
        for generator in (self.config_map_generator.iter_mut()).chain(&mut self.secret_generator) {
            let Generator { env, envs, files, .. } = &mut generator.value;
            for entry in envs.iter_mut().chain(env) {
                path(&mut entry.value);
            }
            for entry in files {
                let mut file = entry.value.split_off(entry.find('=').map_or(0, |at| at + 1));
                path(&mut file);
                entry.value += &file;
            }
        }
    }
}

/// Whether an entry is YAML rather than the name of a file.
pub fn is_inline(entry: &str) -> bool {
    entry.contains('\n') || entry.starts_with('{')
}

/// Whether an entry is a URL or a git repository.
pub fn is_remote(entry: &str) -> bool {
    entry.contains("://") || Remote::parse(entry).is_some()
}

fn is_empty(node: &Node) -> bool {
    let is_header = |key: &str| ["apiVersion", "kind"].iter().any(|k| k.eq_ignore_ascii_case(key));
    let says_nothing = |(key, value): (&Text, &Node)| {
        is_header(key) || value.text() == Some("") || value.is_null()
    };
    node.is_null() || node.as_map().is_some_and(|map| map.iter().all(says_nothing))
}

fn adapt_to_3(node: &mut Node) -> Result<(), Diagnostic> {
    let Some(map) = node.as_map_mut() else {
        return Ok(());
    };
    for (key, value) in map.iter() {
        if NEWER_THAN_3.iter().any(|newer| newer.eq_ignore_ascii_case(key)) {
            return Err(Diagnostic::new(format!("kustomize 3 has no `{key}`"))
                .at(value.origin)
                .hint("pass `--kustomize-version 5`"));
        }
    }
    let names_files = |patches: &Node| patches.items().iter().any(|item| item.text().is_some());
    if map.get("patches").is_some_and(names_files)
        && let Some(mut patches) = map.remove("patches")
    {
        if let (Some(list), Some(more)) = (patches.as_list_mut(), map.get("patchesStrategicMerge"))
        {
            list.extend_from_slice(more.items());
        }
        map.insert("patchesStrategicMerge", patches);
    }
    Ok(())
}
