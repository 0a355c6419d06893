//! Settings whose absence or place has an effect that nobody expects.

use crate::diagnostic::{Diagnostic, Origin};
use crate::render::kustomize::Kustomization;
use crate::render::kustomize::kustomization::{Generator, Replicas};
use crate::render::kustomize::model::{Resources, Tracked};
use crate::resource::{Located, Node, Object};

/// The built-in plugins that have no field of their own to change.
const NEED_FIELD_SPECS: [&str; 5] = [
    "AnnotationsTransformer",
    "LabelTransformer",
    "PrefixSuffixTransformer",
    "PrefixTransformer",
    "SuffixTransformer",
];

pub fn replicas_without_a_count(entry: &Located<Replicas>) -> Option<Diagnostic> {
    (entry.count.origin == Origin::UNKNOWN).then(|| {
        Diagnostic::new(format!("as in kustomize, this scales `{}` to 0", entry.name))
            .at(entry.origin)
            .hint("give it a `count`")
    })
}

/// For a generator that merges into `old`.
pub fn lost_secret_type(generator: &Located<Generator>, old: &Tracked) -> Option<Diagnostic> {
    let lost = old.body().get("type").and_then(Node::text).filter(|name| *name != "Opaque")?;
    generator.r#type.is_none().then(|| {
        let secret = old.object();
        Diagnostic::new(format!("as in kustomize, this makes the type of {secret} `Opaque`"))
            .at(generator.origin)
            .hint(format!("add `type: {lost}` to keep it"))
    })
}

/// `resources` are the objects of the kustomization's bases.
pub fn hash_option_without_generators(
    kustomization: &Kustomization,
    resources: &Resources,
) -> Option<Diagnostic> {
    let Kustomization { generator_options, config_map_generator, secret_generator, .. } =
        kustomization;
    let options = generator_options.as_ref().filter(|options| options.disable_name_suffix_hash)?;
    if !config_map_generator.is_empty() || !secret_generator.is_empty() {
        return None;
    }
    let hashed = resources.iter().find(|tracked| tracked.wants_hash)?;
    Some(
        Diagnostic::new(format!("as in kustomize, {hashed} still gets a hash suffix"))
            .at(options.origin)
            .cause("`generatorOptions` holds only for the generators in its own file")
            .hint("add a generator of that name here, with `behavior: merge`"),
    )
}

/// For a transformer that was given no field specs.
pub fn plugin_without_field_specs(config: &Object) -> Option<Diagnostic> {
    NEED_FIELD_SPECS.contains(&config.kind()).then(|| {
        Diagnostic::new(format!("this {} changes nothing", config.kind()))
            .at(config.origin())
            .hint("list the fields to change under `fieldSpecs`; a plugin has no defaults")
    })
}
