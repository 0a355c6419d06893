//! The KfDef, kfctl's config: applications, and the repos that they come from.
//!
//! A KfDef was written for another tool, so an unknown key is only a warning. As in Go, keys match
//! in any case.

mod alpha;
mod plugin;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

pub use plugin::{Aws, Database, Gcp, Plugin};

use super::{Repo, repo};
use crate::diagnostic::{Diagnostic, Origin};
use crate::limits::{KFDEF_ENTRIES, OVERLAYS};
use crate::resource::{Decoding, Located, Node, UnknownKeys, decode};
use crate::ui::Warnings;

const API_VERSIONS: [&str; 3] =
    ["kfdef.apps.kubeflow.org/v1", "kfdef.apps.kubeflow.org/v1beta1", alpha::API_VERSION];

const DEFAULT_NAMESPACE: &str = "kubeflow";

/// What kfctl, or an API server, records about a KfDef.
const BOOKKEEPING: [&str; 11] = [
    "annotations",
    "clusterName",
    "creationTimestamp",
    "finalizers",
    "generation",
    "labels",
    "managedFields",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
];

#[derive(Clone, Debug)]
pub struct KfDef {
    /// By default the name of `folder`. It need not be a DNS label.
    pub name: String,
    /// The document has a `metadata.name`.
    pub is_named: bool,
    pub namespace: String,
    pub namespace_origin: Origin,
    /// The file's folder, or else the current one. Absolute.
    pub folder: PathBuf,
    pub origin: Origin,
    pub repos: Vec<Repo>,
    pub entries: Vec<ApplicationEntry>,
    pub plugins: Vec<Located<Plugin>>,
}

/// One item of `applications`. Those with one name make one application.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ApplicationEntry {
    pub name: Located<String>,
    pub kustomize_config: KustomizeConfig,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct KustomizeConfig {
    pub repo_ref: RepoRef,
    #[serde(default)]
    pub overlays: Vec<Located<String>>,
    #[serde(default)]
    pub parameters: Vec<Parameter>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct RepoRef {
    pub name: Located<String>,
    #[serde(default)]
    pub path: Located<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Parameter {
    pub name: Located<String>,
    #[serde(default)]
    pub value: Located<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    api_version: Located<String>,
    #[serde(default)]
    metadata: Node,
    spec: Node,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    name: String,
    namespace: String,
}

#[derive(Deserialize)]
struct Spec {
    applications: Vec<ApplicationEntry>,
    #[serde(default)]
    repos: Vec<Repo>,
    #[serde(default)]
    plugins: Vec<Node>,
}

impl KfDef {
    /// Reads a document whose kind is `KfDef`. `path` is its file, if that is on this machine.
    pub fn decode(
        document: &Node,
        path: Option<&Path>,
        warnings: &Warnings,
    ) -> Result<Self, Diagnostic> {
        let Document { api_version, metadata, mut spec } =
            decode_except(document, &["kind", "status"], warnings)?;
        if !API_VERSIONS.contains(&api_version.as_str()) {
            return Err(Diagnostic::new(format!("`{api_version}` is not a version of KfDef"))
                .at(api_version.origin)
                .hint(format!("write `apiVersion: {}`", API_VERSIONS[0])));
        }
        if *api_version == alpha::API_VERSION {
            spec = alpha::upgrade(spec)?;
        }
        let Metadata { name, namespace } = decode_except(&metadata, &BOOKKEEPING, warnings)?;
        // Only cloud provisioning reads `secrets`.
        let spec: Spec = decode_except(&spec, &["secrets", "version"], warnings)?;
        let folder = folder_of(path)?;
        let folder_name = folder.file_name().unwrap_or_default().to_string_lossy();
        let kfdef = Self {
            is_named: !name.is_empty(),
            name: or_default(name, &folder_name),
            namespace: or_default(namespace, DEFAULT_NAMESPACE),
            namespace_origin: metadata.get("namespace").unwrap_or(document).origin,
            origin: document.origin,
            repos: repo::distinct(spec.repos)?,
            entries: spec.applications,
            plugins: (spec.plugins.iter().map(|node| plugin::decode(node, warnings)))
                .collect::<Result<_, _>>()?,
            folder,
        };
        kfdef.check_sizes()?;
        kfdef.check_names()?;
        Ok(kfdef)
    }

    /// The application and the parameter of `APP.PARAM`, if there is such an application. Either
    /// may have dots, so the longest name that fits is the one meant.
    pub fn split_parameter<'a>(&self, key: &'a str) -> Option<(&'a str, &'a str)> {
        let is_listed = |name: &str| self.entries.iter().any(|entry| *entry.name == name);
        (key.rmatch_indices('.').map(|(dot, _)| (&key[..dot], &key[dot + 1..])))
            .find(|(name, parameter)| is_listed(name) && !parameter.is_empty())
    }

    fn check_sizes(&self) -> Result<(), Diagnostic> {
        let check = |excess: Option<&Located<String>>, limit: usize, noun: &str| match excess {
            Some(first) => {
                Err(Diagnostic::new(format!("this is a list of more than {limit} {noun}"))
                    .at(first.origin))
            }
            None => Ok(()),
        };
        check(self.repos.get(KFDEF_ENTRIES).map(|repo| &repo.name), KFDEF_ENTRIES, "repos")?;
        check(
            self.entries.get(KFDEF_ENTRIES).map(|entry| &entry.name),
            KFDEF_ENTRIES,
            "applications",
        )?;
        let mut configs = self.entries.iter().map(|entry| &entry.kustomize_config);
        configs.try_for_each(|config| check(config.overlays.get(OVERLAYS), OVERLAYS, "overlays"))
    }

    fn check_names(&self) -> Result<(), Diagnostic> {
        match self.entries.iter().find(|entry| entry.name.is_empty()) {
            Some(entry) => {
                Err(Diagnostic::new("this application has no name").at(entry.name.origin))
            }
            None => Ok(()),
        }
    }
}

/// Decodes a map, passing over the keys that are valid and have no effect.
fn decode_except<T: DeserializeOwned>(
    node: &Node,
    ignored: &[&str],
    warnings: &Warnings,
) -> Result<T, Diagnostic> {
    let unknown_keys = UnknownKeys::Warn(warnings);
    let mut node = node.clone();
    remove_keys(&mut node, ignored);
    decode(&node, Decoding { unknown_keys, keys_in_any_case: true, scalars_as_text: true })
}

fn remove_keys(node: &mut Node, keys: &[&str]) {
    if let Some(map) = node.as_map_mut() {
        map.retain(|key, _| !keys.iter().any(|known| known.eq_ignore_ascii_case(key)));
    }
}

fn or_default(given: String, default: &str) -> String {
    if given.is_empty() { default.to_owned() } else { given }
}

/// The folder as the user sees it, even if the file in it is a link.
fn folder_of(file: Option<&Path>) -> Result<PathBuf, Diagnostic> {
    let folder = Path::new(".").join(file.and_then(Path::parent).unwrap_or(Path::new("")));
    (folder.canonicalize())
        .map_err(|error| Diagnostic::new("cannot find the KfDef's folder").cause(error))
}
