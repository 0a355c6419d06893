//! What the caller says about a config, beside where it is.

use std::fmt;
use std::path::PathBuf;

use super::pipeline::Parameters;
use crate::context::History;
use crate::diagnostic::Origin;
use crate::fetch::Pinning;
use crate::render::kustomize::{self, Dialect, Lints, LoadRestrictor};
use crate::resource::Located;
use crate::stamps::FilesRead;
use crate::ui::Ui;

/// How to load and build a config. Each method does what the `kfx` flag of that name does.
#[derive(Clone, Default)]
#[must_use]
pub struct LoadOptions {
    pub(crate) repos: Vec<(String, String)>,
    pub(crate) applications: Vec<String>,
    pub(crate) set: Vec<(String, String)>,
    pub(crate) name: Option<String>,
    pub(crate) namespace: Option<String>,
    pub(crate) trust: bool,
    pub(crate) locked: bool,
    pub(crate) offline: bool,
    pub(crate) strict: bool,
    pub(crate) pinning: Pinning,
    pub(crate) dialect: Option<Dialect>,
    pub(crate) load_restrictor: Option<LoadRestrictor>,
    pub(crate) helm: Option<PathBuf>,
    pub(crate) history: History,
    pub(crate) files_read: FilesRead,
    pub(crate) ui: Ui,
}

impl LoadOptions {
    /// The installation's name, in place of the config's. A kustomization has none of its own.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// The installation's namespace, in place of the config's.
    pub fn namespace(self, namespace: impl Into<String>) -> Self {
        Self { namespace: Some(namespace.into()), ..self }
    }

    /// Takes the config's repo `name` from the folder or archive at `path`, and does not fetch it.
    pub fn repo(mut self, name: impl Into<String>, path: impl Into<String>) -> Self {
        self.repos.push((name.into(), path.into()));
        self
    }

    /// Lets a config from a URL read local files and variables, and grant capabilities.
    pub fn trust(self, trust: bool) -> Self {
        Self { trust, ..self }
    }

    /// Refuses a remote input that `kfx.lock` does not pin.
    pub fn locked(self, locked: bool) -> Self {
        Self { locked, ..self }
    }

    /// Opens no connection, except to the cluster.
    pub fn offline(self, offline: bool) -> Self {
        Self { offline, ..self }
    }

    /// Makes a build fail if it gives a warning.
    pub fn strict(self, strict: bool) -> Self {
        Self { strict, ..self }
    }

    /// Lets a kustomization's `helmCharts` run `program`, which is usually `"helm"`.
    pub fn enable_helm(self, program: impl Into<PathBuf>) -> Self {
        Self { helm: Some(program.into()), ..self }
    }

    /// Where warnings and the transformers' logs go as they arise. It has no flag.
    pub fn ui(self, ui: Ui) -> Self {
        Self { ui, ..self }
    }

    pub(super) fn kustomize(&self, default: Dialect) -> kustomize::Options {
        kustomize::Options {
            dialect: self.dialect.unwrap_or(default),
            load_restrictor: self.load_restrictor,
            helm: self.helm.clone(),
            lints: Lints::Warn,
        }
    }

    pub(super) fn parameters(&self) -> Parameters {
        let flag = |key: &str, value: &str| Located {
            value: value.to_owned(),
            origin: Origin::named(format!("--set {key}")),
        };
        self.set.iter().map(|(key, value)| (key.clone(), flag(key, value))).collect()
    }

    pub(super) fn located_applications(&self) -> Vec<Located<String>> {
        let flag =
            |name: &String| Located { value: name.clone(), origin: Origin::named("--application") };
        self.applications.iter().map(flag).collect()
    }
}

/// Leaves out the repos and parameters, which may hold a password.
impl fmt::Debug for LoadOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LoadOptions")
            .field("name", &self.name)
            .field("namespace", &self.namespace)
            .finish_non_exhaustive()
    }
}
