//! Where objects and their changes came from, in the words of `buildMetadata`.

use std::path::Path;
use std::sync::Arc;

use super::go::clean;
use super::load::{Remote, public_entry};
use crate::resource::{Node, Object, yaml};

/// The way from the top kustomization to a folder or file, as the entries spell it.
#[derive(Clone, Default)]
pub struct OriginPath {
    path: String,
    repo: String,
    reference: String,
}

/// YAML, with its keys in kustomize's order.
pub struct Provenance {
    origin_path: OriginPath,
    /// The kind, name and namespace of the built-in plugin that `origin_path` configures, if it does.
    plugin: Option<[String; 3]>,
}

impl OriginPath {
    pub fn join(&self, entry: &str) -> Self {
        let path = if entry.contains("://") {
            public_entry(entry)
        } else {
            clean(&Path::new(&self.path).join(entry)).display().to_string()
        };
        Self { path, ..self.clone() }
    }

    pub fn of_remote(remote: &Remote) -> Self {
        Self {
            path: remote.folder.clone(),
            repo: public_entry(&remote.url),
            reference: remote.reference.clone().unwrap_or_default(),
        }
    }
}

impl Provenance {
    pub fn file(origin_path: OriginPath) -> Arc<Self> {
        Arc::new(Self { origin_path, plugin: None })
    }

    /// A field of the kustomization at `origin_path`, which kustomize runs as the plugin `kind`.
    pub fn field(origin_path: OriginPath, kind: &str) -> Arc<Self> {
        Arc::new(Self { origin_path, plugin: Some([kind, "", ""].map(Into::into)) })
    }

    /// The plugin that `config`, an object of this file, describes.
    pub fn plugin(&self, config: &Object) -> Arc<Self> {
        let plugin = [config.kind(), config.name(), config.namespace().unwrap_or_default()];
        Arc::new(Self {
            origin_path: self.origin_path.clone(),
            plugin: Some(plugin.map(Into::into)),
        })
    }

    pub fn to_yaml(&self) -> String {
        let OriginPath { path, repo, reference } = &self.origin_path;
        let remote = line("repo", repo) + &line("ref", reference);
        match &self.plugin {
            None => line("path", path) + &remote,
            Some([kind, name, namespace]) => {
                let plugin =
                    line("  kind", kind) + &line("  name", name) + &line("  namespace", namespace);
                remote
                    + &line("configuredIn", path)
                    + "configuredBy:\n  apiVersion: builtin\n"
                    + &plugin
            }
        }
    }

    pub fn to_yaml_item(&self) -> String {
        format!("- {}\n", self.to_yaml().trim_end().replace('\n', "\n  "))
    }
}

fn line(key: &str, value: &str) -> String {
    match value {
        "" => String::new(),
        _ => format!("{key}: {}", yaml::write(&Node::from(value))),
    }
}
