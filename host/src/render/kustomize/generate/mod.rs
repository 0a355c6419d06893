//! Makes ConfigMaps, Secrets and the objects of Helm charts, and adds them to the list.

mod data;
pub mod env_file;
pub mod hash;
pub mod helm;
pub mod iam;

use std::sync::Arc;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};

use super::context::KustomizationContext;
use super::kustomization::{Generator, GeneratorOptions, Pairs};
use super::lints::settings;
use super::model::{Resources, Tracked, rewrite};
use super::provenance::Provenance;
use super::{Dialect, Kustomization};
use crate::diagnostic::{Diagnostic, Origin};
use crate::resource::{Cause, Located, Map, Node, Object};

/// kustomize 5 cuts base64 into lines of this length.
const BASE64_LINE: usize = 70;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    ConfigMap,
    Secret,
}

impl Kind {
    /// The kind, the kustomization's field and the plugin.
    fn names(self) -> [&'static str; 3] {
        match self {
            Self::ConfigMap => ["ConfigMap", "configMapGenerator", "ConfigMapGenerator"],
            Self::Secret => ["Secret", "secretGenerator", "SecretGenerator"],
        }
    }
}

pub fn run_fields(
    context: KustomizationContext<'_>,
    kustomization: &Kustomization,
    resources: &mut Resources,
) -> Result<()> {
    context.lint(settings::hash_option_without_generators(kustomization, resources));
    let shared = kustomization.generator_options.clone().unwrap_or_default();
    for (kind, generators) in [
        (Kind::ConfigMap, &kustomization.config_map_generator),
        (Kind::Secret, &kustomization.secret_generator),
    ] {
        let [.., plugin] = kind.names();
        for generator in generators {
            run(context, kind, generator, &shared, context.provenance(plugin), resources)?;
        }
    }
    for (globals, chart) in helm::charts_of(kustomization) {
        helm::run(
            context,
            &globals,
            &chart,
            context.provenance("HelmChartInflationGenerator"),
            resources,
        )?;
    }
    Ok(())
}

pub fn run(
    context: KustomizationContext<'_>,
    kind: Kind,
    generator: &Located<Generator>,
    shared: &GeneratorOptions,
    source: Option<Arc<Provenance>>,
    resources: &mut Resources,
) -> Result<()> {
    let [_, field, _] = kind.names();
    let cause = Cause::new(field, generator.origin);
    let body = body(context, kind, generator, shared)?;
    let bytes = body.weight();
    context
        .budget
        .spend_on(body.get("metadata").unwrap_or(&Node::NULL))
        .map_err(|fault| fault.at(cause.origin))?;
    let mut new =
        Tracked::new(Object::new(body, &cause, context.build().history)?, bytes, context.api);
    new.wants_hash =
        !generator.options.disable_name_suffix_hash && !shared.disable_name_suffix_hash;
    new.source = source;

    let existing =
        resources.find_id(new.id(), context.dialect()).map_err(|fault| fault.at(cause.origin))?;
    let fault = match (generator.behavior.as_str(), existing) {
        (behavior @ ("merge" | "replace"), Some(position)) => {
            return resources.edit(position, |old| {
                context.lint(settings::lost_secret_type(generator, old));
                old.wants_hash &= new.wants_hash || context.dialect() == Dialect::V3;
                old.bytes += new.bytes;
                if behavior == "replace" {
                    old.source.clone_from(&new.source);
                }
                old.rewrite(&cause, |old| {
                    Ok(Some(absorb(old, new.body(), behavior == "merge", context.dialect())))
                })
            });
        }
        ("merge", None) => resources.missing(new.id(), "merge into"),
        ("replace", None) => resources.missing(new.id(), "replace"),
        (_, Some(_)) => Diagnostic::new(format!("{} exists already", new.id()))
            .hint("set `behavior` to `merge` or `replace`"),
        (_, None) => return Ok(resources.push(new, cause.origin)?),
    };
    Err(fault.at(cause.origin).into())
}

fn body(
    context: KustomizationContext<'_>,
    kind: Kind,
    generator: &Located<Generator>,
    shared: &GeneratorOptions,
) -> Result<Node> {
    let (origin, dialect) = (generator.origin, context.dialect());
    let string = |text: &str| Node::from(text).at(origin);
    let [kind_name, ..] = kind.names();

    let mut metadata = Map::from_iter([("name", string(&generator.name))]);
    if !generator.namespace.is_empty() {
        metadata.insert("namespace", string(&generator.namespace));
    }
    insert_unless_empty(
        &mut metadata,
        "labels",
        pairs(&shared.labels, &generator.options.labels),
        origin,
    );
    insert_unless_empty(
        &mut metadata,
        "annotations",
        pairs(&shared.annotations, &generator.options.annotations),
        origin,
    );
    let mut body = Map::from_iter([
        ("apiVersion", string("v1")),
        ("kind", string(kind_name)),
        ("metadata", Node::from(metadata).at(origin)),
    ]);

    let (mut data, mut binary) = (Map::new(), Map::new());
    for (key, (bytes, origin)) in data::read(context, generator, kind)? {
        match (kind, std::str::from_utf8(&bytes)) {
            (Kind::ConfigMap, Ok(text)) => {
                data.insert(&key, rewrite::string_over(None, text, origin))
            }
            (Kind::ConfigMap, Err(_)) => binary.insert(&key, base64(&bytes, dialect).at(origin)),
            (Kind::Secret, _) => data.insert(&key, base64(&bytes, dialect).at(origin)),
        }
    }
    if kind == Kind::Secret {
        let given = generator.r#type.as_ref().filter(|name| !name.is_empty());
        body.insert(
            "type",
            given.map_or(string("Opaque"), |name| Node::from(name.as_str()).at(name.origin)),
        );
        if dialect == Dialect::V5 {
            body.insert("data", Node::from(Map::new()).at(origin));
        }
    }
    insert_unless_empty(&mut body, "data", data, origin);
    insert_unless_empty(&mut body, "binaryData", binary, origin);
    if generator.options.immutable || shared.immutable {
        body.insert("immutable", Node::from(true).at(origin));
    }
    Ok(Node::from(body).at(origin))
}

fn pairs(below: &Pairs, above: &Pairs) -> Map {
    let node = |value: &Located<String>| rewrite::string_over(None, value, value.origin);
    below.iter().chain(above).map(|(key, value)| (key.as_str(), node(value))).collect()
}

fn insert_unless_empty(into: &mut Map, key: &str, map: Map, origin: Origin) {
    if !map.is_empty() {
        into.insert(key, Node::from(map).at(origin));
    }
}

fn base64(bytes: &[u8], dialect: Dialect) -> Node {
    let text = BASE64_STANDARD.encode(bytes);
    if dialect == Dialect::V3 || text.len() < BASE64_LINE {
        return text.as_str().into();
    }
    let lines = (0..text.len())
        .step_by(BASE64_LINE)
        .flat_map(|at| [&text[at..text.len().min(at + BASE64_LINE)], "\n"]);
    lines.collect::<String>().as_str().into()
}

/// What takes the place of `old`: `new`, with the old name, and the old labels, annotations and,
/// for a merge, data beneath its own.
fn absorb(old: &Node, new: &Node, merges: bool, dialect: Dialect) -> Node {
    let union = |path: &[&str], text_of: fn(&Node) -> &str| -> Map {
        let maps = [old, new].into_iter().filter_map(|body| body.find(path));
        let string = |value| rewrite::string_over(None, text_of(value), value.origin);
        maps.flat_map(Node::entries).map(|(key, value)| (key.clone(), string(value))).collect()
    };
    let data = |key| union(&[key], |value| value.text().unwrap_or_default());
    let kept = ["name", "namespace"]
        .into_iter()
        .filter_map(|key| Some((key, old.find(&["metadata", key])?.clone())));
    let mut metadata: Map = kept.collect();
    for key in ["labels", "annotations"] {
        let pairs = union(&["metadata", key], rewrite::source_text);
        insert_unless_empty(&mut metadata, key, pairs, new.origin);
    }
    let mut body = new.as_map().cloned().unwrap_or_default();
    body.insert("metadata", Node::from(metadata).at(new.origin));
    match dialect {
        Dialect::V3 if merges => body.insert("data", Node::from(data("data")).at(new.origin)),
        Dialect::V5 if merges => {
            for key in ["data", "binaryData"] {
                body.remove(key);
                insert_unless_empty(&mut body, key, data(key), new.origin);
            }
        }
        _ => {}
    }
    body.into()
}
