//! Rewrites the `spec` of a `v1alpha1` KfDef, Kubeflow 0.6's, as that of a `v1`.

use super::plugin::{AWS, GCP};
use super::remove_keys;
use crate::diagnostic::Diagnostic;
use crate::resource::{List, Map, Node};

pub const API_VERSION: &str = "kfdef.apps.kubeflow.org/v1alpha1";

const PLUGIN_KINDS: [(&str, &str); 4] = [
    ("gcp", GCP),
    ("aws", AWS),
    ("existing_arrikto", "KfExistingArriktoPlugin"),
    ("minikube", "KfMinikubePlugin"),
];

/// They moved from `spec` into the GCP plugin.
const GCP_KEYS: [&str; 4] = ["project", "email", "ipName", "hostname"];

const WITHOUT_EFFECT: [&str; 15] = [
    "appdir",
    "componentParams",
    "components",
    "deleteStorage",
    "enableApplications",
    "mountLocal",
    "packageManager",
    "packages",
    "platform",
    "repo",
    "serverVersion",
    "skipInitProject",
    "useBasicAuth",
    "useIstio",
    "zone",
];

pub fn upgrade(mut spec: Node) -> Result<Node, Diagnostic> {
    if let Some(components) = spec.get("components")
        && spec.get("applications").is_none_or(Node::is_null)
    {
        return Err(Diagnostic::new(
            "this KfDef lists ksonnet components, which kfx does not build",
        )
        .at(components.origin)
        .hint("use a KfDef that lists kustomize `applications`"));
    }
    let plugins = plugins(&spec);
    if let Some(spec) = spec.as_map_mut() {
        spec.insert("plugins", plugins);
    }
    remove_keys(&mut spec, &WITHOUT_EFFECT);
    remove_keys(&mut spec, &GCP_KEYS);
    for repo in items_mut(&mut spec, &["repos"]) {
        remove_keys(repo, &["root"]);
    }
    for application in items_mut(&mut spec, &["applications"]) {
        for parameter in items_mut(application, &["kustomizeConfig", "parameters"]) {
            remove_keys(parameter, &["initRequired"]);
        }
    }
    Ok(spec)
}

/// Those that are listed, and the one that `platform` implies.
fn plugins(spec: &Node) -> List {
    let mut named: Vec<(&Node, Option<&Node>)> = (spec.get("plugins").into_iter())
        .flat_map(Node::items)
        .filter_map(|plugin| Some((plugin.get("name")?, plugin.get("spec"))))
        .collect();
    if let Some(platform) = spec.get("platform")
        && platform.text().is_some_and(|name| !name.is_empty())
        && named.iter().all(|(name, _)| *name != platform)
    {
        named.push((platform, None));
    }
    (named.into_iter()).map(|(name, settings)| plugin(name, settings, spec)).collect()
}

fn plugin(name: &Node, settings: Option<&Node>, spec: &Node) -> Node {
    let short = name.text().unwrap_or_default();
    let known = PLUGIN_KINDS.iter().find(|(known, _)| *known == short);
    let kind = known.map_or(short, |(_, kind)| kind);
    let mut settings = settings.and_then(Node::as_map).cloned().unwrap_or_default();
    if kind == GCP {
        for key in GCP_KEYS {
            if let Some(value) = spec.get(key) {
                settings.insert(key, value.clone());
            }
        }
    }
    let settings = Node::from(settings).at(name.origin);
    Node::from(Map::from_iter([("kind", kind.into()), ("spec", settings)])).at(name.origin)
}

fn items_mut<'a>(node: &'a mut Node, path: &[&str]) -> &'a mut [Node] {
    match node.find_mut(path).and_then(Node::as_list_mut) {
        Some(list) => list.make_mut(),
        None => &mut [],
    }
}
