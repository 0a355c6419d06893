//! What the steps of one kustomization have to work with.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::Result;

use super::Dialect;
use super::kustomization::Var;
use super::load::{Content, Folder, Loader, Parsed};
use super::model::{Budget, Resources, rewrite};
use super::provenance::{OriginPath, Provenance};
use super::schema::Schema;
use crate::context::BuildContext;
use crate::diagnostic::{Diagnostic, Origin};
use crate::resource::{Located, Node, Object};
use crate::ui::Warnings;

#[derive(Clone, Copy)]
pub struct KustomizationContext<'a> {
    pub loader: Loader<'a>,
    pub folder: &'a Folder,
    pub api: &'a Schema,
    pub budget: &'a Budget,
    /// The kustomization file, if `buildMetadata` asks where things came from.
    pub origin_path: Option<&'a OriginPath>,
    /// Whether `buildMetadata` also asks which transformers ran.
    pub notes_transformations: bool,
    /// The `namespace` of the nearest kustomization that has one, for Helm.
    pub namespace: &'a str,
    /// Whether this is the kustomization that is being built, and not a base or a component of it.
    pub is_top: bool,
    /// Those that this kustomization declares.
    pub vars: &'a [Located<Var>],
}

impl<'a> KustomizationContext<'a> {
    pub fn dialect(&self) -> Dialect {
        self.api.dialect
    }

    /// Passes on what a check in [`lints`](super::lints) has found.
    pub fn lint(&self, warnings: impl IntoIterator<Item = Diagnostic>) {
        self.loader.lint(warnings);
    }

    pub fn build(&self) -> &'a BuildContext {
        self.loader.build
    }

    pub fn warnings(&self) -> &'a Warnings {
        &self.loader.build.warnings
    }

    pub fn documents(&self, entry: &str, origin: Origin, content: Content) -> Result<Arc<Parsed>> {
        self.loader.documents(self.folder, entry, origin, content)
    }

    /// The field of this kustomization that kustomize runs as the plugin `kind`.
    pub fn provenance(&self, kind: &str) -> Option<Arc<Provenance>> {
        self.origin_path.map(|origin_path| Provenance::field(origin_path.clone(), kind))
    }

    /// Notes on every object that a transformer has run, whether or not it changed the object.
    pub fn note_transformation(
        &self,
        resources: &mut Resources,
        by: Option<Arc<Provenance>>,
    ) -> Result<()> {
        let Some(by) = by.filter(|_| self.notes_transformations) else {
            return Ok(());
        };
        resources.edit_all(|tracked| {
            tracked.transformations.push(Arc::clone(&by));
            Ok(())
        })
    }
}

/// The objects of a file. The items of its lists come after its other documents.
pub fn objects_in(parsed: &Parsed, build: &BuildContext) -> Result<Vec<Object>, Diagnostic> {
    let is_list = |node: &Node| {
        node.get("kind").and_then(Node::text).is_some_and(|kind| kind.ends_with("List"))
    };
    let is_empty = |node: &Node| match node.as_map() {
        Some(map) if is_list(node) => {
            map.get("items").is_none() && node.find(&["metadata", "name"]).is_none()
        }
        Some(map) => map.is_empty(),
        None => node.is_null(),
    };
    let mut nodes: VecDeque<&Node> = parsed.documents.iter().collect();
    let mut objects = Vec::with_capacity(nodes.len());
    while let Some(node) = nodes.pop_front() {
        match node.get("items").filter(|_| is_list(node)) {
            Some(items) if items.as_list().is_none() && !items.is_null() => {
                return Err(rewrite::expected("a list of objects", items));
            }
            Some(items) => nodes.extend(items.items()),
            None if is_empty(node) => {}
            None => objects.extend(Object::from_documents([node.clone()], build)?),
        }
    }
    Ok(objects)
}
