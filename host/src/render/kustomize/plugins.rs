//! The objects under `generators`, `transformers` and `validators`.
//!
//! Only kustomize's built-in plugins run, since any other is a program. They use their own
//! `fieldSpecs` and never the defaults.

use std::sync::Arc;

use anyhow::Result;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::context::KustomizationContext;
use super::customize::fields::{self, Affix};
use super::customize::{images, namespace, replacements, value};
use super::generate::{self, Kind, hash, helm, iam};
use super::kustomization::{
    AS_GO_LENIENT, FieldSpec, Generator, GeneratorOptions, Image, Pairs, Patch, PathEntry,
    Replacement, Replicas,
};
use super::lints::settings::plugin_without_field_specs;
use super::model::{Resources, Tracked};
use super::patch;
use super::provenance::Provenance;
use super::specs::Specs;
use crate::diagnostic::Diagnostic;
use crate::resource::{Cause, Decoding, Located, Object, decode};

const GENERATORS: [&str; 4] =
    ["ConfigMapGenerator", "HelmChartInflationGenerator", "IAMPolicyGenerator", "SecretGenerator"];

const TRANSFORMERS: [&str; 14] = [
    "AnnotationsTransformer",
    "HashTransformer",
    "ImageTagTransformer",
    "LabelTransformer",
    "NamespaceTransformer",
    "PatchJson6902Transformer",
    "PatchStrategicMergeTransformer",
    "PatchTransformer",
    "PrefixSuffixTransformer",
    "PrefixTransformer",
    "ReplacementTransformer",
    "ReplicaCountTransformer",
    "SuffixTransformer",
    "ValueAddTransformer",
];

/// The settings of all the transformers. Each reads its own.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Settings {
    field_specs: Vec<FieldSpec>,
    annotations: Pairs,
    labels: Pairs,
    prefix: Located<String>,
    suffix: Located<String>,
    image_tag: Located<Image>,
    replica: Located<Replicas>,
    replacements: Vec<Located<Replacement>>,
    paths: Vec<PathEntry>,
    patches: PathEntry,
    json_op: Located<String>,
}

fn settings<T: DeserializeOwned>(config: &Object) -> Result<T, Diagnostic> {
    decode(config.body(), Decoding { scalars_as_text: true, ..AS_GO_LENIENT })
}

fn check_built_in(config: &Object, kinds: &[&str]) -> Result<(), Diagnostic> {
    let fault = if config.api_version() != "builtin" {
        Diagnostic::new(format!(
            "{} is an exec or container plugin, which kfx does not run",
            config.kind()
        ))
        .hint("list a transformer in a Pipeline instead: see `kfx transformer --help`")
    } else if !kinds.contains(&config.kind()) {
        Diagnostic::new(format!("{} is not a built-in plugin for this field", config.kind()))
            .suggest(config.kind(), kinds.iter().copied())
    } else {
        return Ok(());
    };
    Err(fault.at(config.body().get("kind").map_or(config.origin(), |kind| kind.origin)))
}

fn provenance(config: &Tracked) -> Option<Arc<Provenance>> {
    config.source.as_ref().map(|file| file.plugin(config.object()))
}

pub fn generate(
    context: KustomizationContext<'_>,
    config: &Tracked,
    resources: &mut Resources,
) -> Result<()> {
    let (source, config) = (provenance(config), config.object());
    check_built_in(config, &GENERATORS)?;
    let kind = match config.kind() {
        "ConfigMapGenerator" => Kind::ConfigMap,
        "SecretGenerator" => Kind::Secret,
        "HelmChartInflationGenerator" => {
            return helm::run(context, &settings(config)?, &settings(config)?, source, resources);
        }
        _ => {
            let cause = Cause::new(config.kind(), config.origin());
            let mut account = Tracked::new(
                iam::service_account(settings(config)?, &cause, context.build().history)?,
                0,
                context.api,
            );
            account.source = source;
            return Ok(resources.push(account, config.origin())?);
        }
    };
    let mut generator: Located<Generator> = settings(config)?;
    if generator.name.is_empty() {
        generator.value.name = config.name().to_owned();
    }
    if generator.namespace.is_empty() {
        generator.value.namespace = config.namespace().unwrap_or_default().to_owned();
    }
    generate::run(context, kind, &generator, &GeneratorOptions::default(), source, resources)
}

pub fn transform(
    context: KustomizationContext<'_>,
    config: &Tracked,
    resources: &mut Resources,
) -> Result<()> {
    let (source, config) = (provenance(config), config.object());
    check_built_in(config, &TRANSFORMERS)?;
    let given: Settings = settings(config)?;
    let (specs, dialect) = (&Specs::from(given.field_specs.as_slice()), context.dialect());
    if given.field_specs.is_empty() {
        context.lint(plugin_without_field_specs(config));
    }
    let cause = Cause::new(config.kind(), config.origin());
    match config.kind() {
        "AnnotationsTransformer" => {
            fields::add_pairs(context, &given.annotations, specs, &cause, resources)?
        }
        "LabelTransformer" => fields::add_pairs(context, &given.labels, specs, &cause, resources)?,
        "HashTransformer" => hash::add_suffixes(resources, dialect)?,
        "ImageTagTransformer" => images::set(context, &[&given.image_tag], specs, resources)?,
        "ReplicaCountTransformer" => {
            fields::set_replicas(context, &given.replica, specs, resources)?
        }
        "ReplacementTransformer" => replacements::apply(context, &given.replacements, resources)?,
        "ValueAddTransformer" => value::add(context, settings(config)?, &cause, resources)?,
        "PatchTransformer" => patch::apply(context, &settings(config)?, resources)?,
        "PatchJson6902Transformer" => {
            let mut entry: Located<Patch> = settings(config)?;
            entry.value.patch = given.json_op;
            patch::apply_json_6902(context, &entry, resources)?;
        }
        "PatchStrategicMergeTransformer" => {
            let entries: Vec<_> = given
                .paths
                .into_iter()
                .chain([given.patches])
                .filter(|entry| !entry.is_empty())
                .collect();
            patch::apply_strategic_merges(context, &entries, resources)?;
        }
        "NamespaceTransformer" => {
            if let Some(name) = config.namespace() {
                let name = Located { value: name.to_owned(), origin: config.origin() };
                namespace::set(context, &name, settings(config)?, specs, resources)?;
            }
        }
        kind => {
            for (affix, text, word) in
                [(Affix::Prefix, &given.prefix, "Prefix"), (Affix::Suffix, &given.suffix, "Suffix")]
            {
                if kind.contains(word) && !text.is_empty() {
                    fields::add_affix(context, affix, text, specs, resources)?;
                }
            }
        }
    }
    context.note_transformation(resources, source)
}

/// A validator is a transformer that must change nothing.
pub fn validate(
    context: KustomizationContext<'_>,
    config: &Tracked,
    resources: &Resources,
) -> Result<()> {
    let mut copy = Resources::unchecked(resources.iter().cloned());
    transform(context, config, &mut copy)?;
    if copy.iter().map(Tracked::body).eq(resources.iter().map(Tracked::body)) {
        return Ok(());
    }
    Err(Diagnostic::new("this validator changes the objects")
        .at(config.object().origin())
        .hint("list it under `transformers`")
        .into())
}
