//! The engine's entry points.

use std::path::Path;

use anyhow::{Result, bail};

use super::{Kustomization, Options, View};
use crate::resource::{Node, Object};
use crate::source::Fetcher;

/// Builds kustomizations. Share one for a run: it parses each file and builds each base once.
pub struct Builder<'a> {
    options: Options,
    fetcher: &'a Fetcher,
}

impl<'a> Builder<'a> {
    pub fn new(options: Options, fetcher: &'a Fetcher) -> Self {
        Self { options, fetcher }
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    /// `kustomize build`. An object's application is the `resources` entry that it came from;
    /// what the top kustomization generates has none.
    pub fn build(&self, folder: &Path, view: &View) -> Result<Vec<Object>> {
        bail!("not built yet")
    }

    /// The same for a repository in kustomize's notation, such as `github.com/org/repo/dir?ref=v1`.
    pub fn build_remote(&self, url: &str) -> Result<Vec<Object>> {
        bail!("not built yet")
    }

    /// Builds `top` as if it were the kustomization of `folder`. Its paths may be absolute, and
    /// one that leaves the view's layers is tried from each of them, the last first.
    pub fn build_in_memory(
        &self,
        top: &Kustomization,
        folder: &Path,
        view: &View,
    ) -> Result<Vec<Object>> {
        bail!("not built yet")
    }

    /// Applies `fields`, a map of a kustomization's fields, to `objects`, as a kustomization in
    /// `folder` would to its resources. The objects keep their order, and new ones come last.
    pub fn amend(
        &self,
        objects: Vec<Object>,
        fields: &Node,
        folder: &Path,
        view: &View,
    ) -> Result<Vec<Object>> {
        bail!("not built yet")
    }
}
