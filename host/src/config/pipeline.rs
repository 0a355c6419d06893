//! The `kfx/v1` Pipeline. The doc comments of what is decoded here are the JSON Schema's text.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::interpolate::interpolate;
use super::{Location, Repo, Step, repo, step};
use crate::context::BuildContext;
use crate::diagnostic::{Diagnostic, Origin};
use crate::resource::{Decoding, Located, Map, Node, decode};

pub const API_VERSION: &str = "kfx/v1";

/// The keys of `spec` that are kustomize's.
const OVERLAY_KEYS: [&str; 4] = ["components", "patches", "configMapGenerator", "secretGenerator"];

#[derive(Clone, Debug)]
pub struct Pipeline {
    pub name: Option<String>,
    pub namespace: Option<String>,
    pub repos: Vec<Repo>,
    pub sources: Vec<Source>,
    /// A kustomization with no `resources`, for the whole list.
    pub overlay: Option<Node>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub struct Source {
    pub kind: SourceKind,
    pub path: Located<String>,
    pub repo: Option<Located<String>>,
    /// Makes all of its objects one application.
    pub name: Option<String>,
    pub applications: Vec<Located<String>>,
    pub set: BTreeMap<String, Located<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceKind {
    Kustomize,
    KfDef,
    Manifests,
    Pipeline,
}

/// What kfx installs, and how it is fitted to an organisation.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Pipeline", deny_unknown_fields)]
pub struct Document {
    #[schemars(extend("const" = API_VERSION))]
    #[expect(dead_code, reason = "the version is checked before the rest is decoded")]
    api_version: String,
    #[schemars(extend("const" = "Pipeline"))]
    #[expect(dead_code, reason = "the kind was read to get here")]
    kind: String,
    metadata: Option<Metadata>,
    spec: Spec,
}

#[derive(Default, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
struct Metadata {
    /// Names the installation in the cluster.
    name: Option<String>,
    /// Keeps the inventory, and the objects that name no namespace. The default is the context's.
    namespace: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
struct Spec {
    repos: Option<Vec<Repo>>,
    /// Where the objects come from, in order.
    sources: Option<Vec<Located<SourceEntry>>>,
    /// As in a kustomization, applied to all sources.
    #[schemars(with = "Option<Vec<String>>")]
    components: Option<Node>,
    /// As in a kustomization, applied to all sources.
    #[schemars(with = "Option<Vec<JsonMap>>")]
    patches: Option<Node>,
    /// As in a kustomization.
    #[schemars(with = "Option<Vec<JsonMap>>")]
    config_map_generator: Option<Node>,
    /// As in a kustomization.
    #[schemars(with = "Option<Vec<JsonMap>>")]
    secret_generator: Option<Node>,
    /// These run in order, except that `ordering` always runs, and runs last.
    transformers: Option<Vec<Located<step::StepEntry>>>,
}

type JsonMap = serde_json::Map<String, serde_json::Value>;

/// Has one of `kustomize`, `kfdef`, `manifests` and `pipeline`.
#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Source", deny_unknown_fields)]
struct SourceEntry {
    /// A folder with a kustomization.
    kustomize: Option<Located<String>>,
    /// A KfDef.
    kfdef: Option<Located<String>>,
    /// A file, a folder or a URL of plain manifests.
    manifests: Option<Located<String>>,
    /// Another Pipeline, whose objects are taken after its transformers.
    pipeline: Option<Located<String>>,
    /// The repo in which the path starts. Without one, it starts from this file.
    repo: Option<Located<String>>,
    /// Makes this source one application of this name.
    name: Option<String>,
    /// The applications to take. The default is all.
    applications: Option<Vec<Located<String>>>,
    /// Parameters of a KfDef, as `APPLICATION.PARAMETER: value`.
    set: Option<Located<BTreeMap<String, Located<String>>>>,
}

impl Pipeline {
    pub fn decode(
        mut node: Node,
        location: &Location,
        context: &BuildContext,
    ) -> Result<Self, Diagnostic> {
        // First, since another version has other keys.
        if let Some(version) = node.get("apiVersion")
            && let Some(other) = version.text().filter(|text| *text != API_VERSION)
        {
            return Err(Diagnostic::new(format!("this kfx cannot read a Pipeline of `{other}`"))
                .at(version.origin)
                .hint(format!("use `apiVersion: {API_VERSION}`, or a newer kfx")));
        }
        interpolate(&mut node, location, context)?;
        let Document { metadata, spec, .. } = decode(&node, Decoding::STRICT)?;
        let Metadata { name, namespace } = metadata.unwrap_or_default();
        let overlay =
            [spec.components, spec.patches, spec.config_map_generator, spec.secret_generator];
        let overlay: Map = (OVERLAY_KEYS.into_iter().zip(overlay))
            .filter_map(|(key, value)| Some((key, value?)))
            .filter(|(_, value)| value.as_list().is_none_or(|list| !list.is_empty()))
            .collect();
        let steps = spec.transformers.into_iter().flatten();
        let steps = steps.map(|entry| entry.value.resolve(entry.origin, location));
        Ok(Self {
            name,
            namespace,
            repos: repo::distinct(spec.repos.unwrap_or_default())?,
            sources: spec.sources.into_iter().flatten().map(source).collect::<Result<_, _>>()?,
            overlay: (!overlay.is_empty()).then(|| Node::from(overlay).at(node.origin)),
            steps: steps.collect::<Result<_, _>>()?,
        })
    }
}

fn source(Located { value: entry, origin }: Located<SourceEntry>) -> Result<Source, Diagnostic> {
    let (kind, path) = only_kind(
        origin,
        [
            (SourceKind::Kustomize, entry.kustomize),
            (SourceKind::KfDef, entry.kfdef),
            (SourceKind::Manifests, entry.manifests),
            (SourceKind::Pipeline, entry.pipeline),
        ],
    )?;
    if let Some(set) = &entry.set
        && matches!(kind, SourceKind::Kustomize | SourceKind::Manifests)
    {
        return Err(Diagnostic::new("this source has no parameters to `set`")
            .at(set.origin)
            .hint("only a KfDef has them; use `patches` here"));
    }
    if path.is_empty() {
        let fault = Diagnostic::new("this path is empty").at(path.origin);
        return Err(fault.hint("write `.` for the folder itself"));
    }
    if entry.applications.as_ref().is_some_and(Vec::is_empty) {
        let fault = Diagnostic::new("`applications` is empty").at(origin);
        return Err(fault.hint("add one, or remove the key to take all"));
    }
    Ok(Source {
        kind,
        path,
        repo: entry.repo,
        name: entry.name,
        applications: entry.applications.unwrap_or_default(),
        set: entry.set.unwrap_or_default().value,
    })
}

fn only_kind(
    origin: Origin,
    keys: [(SourceKind, Option<Located<String>>); 4],
) -> Result<(SourceKind, Located<String>), Diagnostic> {
    let mut given = keys.into_iter().filter_map(|(kind, path)| Some((kind, path?)));
    match (given.next(), given.next()) {
        (Some(only), None) => Ok(only),
        _ => Err(Diagnostic::new(
            "a source has exactly one of `kustomize`, `kfdef`, `manifests` and `pipeline`",
        )
        .at(origin)
        .hint("start each source with `- `")),
    }
}
