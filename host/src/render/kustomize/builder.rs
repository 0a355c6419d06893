//! The engine's entry points.

use std::path::Path;

use anyhow::Result;

use super::accumulator::Accumulator;
use super::kustomization::{AS_GO, BuildMetadata, Order, SortOptions};
use super::load::{Cache, Folder, Loader, Remote};
use super::model::{Resources, Tracked};
use super::provenance::OriginPath;
use super::schema::Schema;
use super::traversal::{Bases, Level, Traversal};
use super::view::real;
use super::{Kustomization, Options, View, finish};
use crate::context::BuildContext;
use crate::diagnostic::{Diagnostic, Origin, display_path};
use crate::fetch::Fetcher;
use crate::resource::{Decoding, Located, Node, Object, decode};

/// Builds kustomizations. Share one for a run: it parses each file once, and reuses bases.
pub struct Builder<'a> {
    options: Options,
    fetcher: &'a Fetcher,
    build: &'a BuildContext,
    cache: Cache,
    bases: Bases,
}

impl<'a> Builder<'a> {
    pub fn new(options: Options, fetcher: &'a Fetcher, build: &'a BuildContext) -> Self {
        Self { options, fetcher, build, cache: Cache::default(), bases: Bases::default() }
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    /// `kustomize build`. An object's application is the `resources` entry that it came from;
    /// what the top kustomization generates has none.
    pub fn build(&self, folder: &Path, view: &View, named_at: Origin) -> Result<Vec<Object>> {
        let Some(path) = view.find(folder) else {
            return Err(Diagnostic::new(format!("{} does not exist", display_path(folder)))
                .at(named_at)
                .into());
        };
        let (folder, top) =
            self.loader(view).open(&real(&path), None).map_err(|fault| fault.at(named_at))?;
        self.run(&top, &folder, view, Resources::default())
    }

    /// The same for a repository in kustomize's notation, such as `github.com/org/repo/dir?ref=v1`.
    pub fn build_remote(&self, remote: &Remote) -> Result<Vec<Object>> {
        let view = View::default();
        let (clone, path) = self.loader(&view).check_out(remote, None, Origin::UNKNOWN)?;
        let (folder, top) = self.loader(&view).open(&path, Some(&clone))?;
        self.run(&top, &folder, &view, Resources::default())
    }

    /// Builds `top` as if it were the kustomization of `folder`. Its paths may be absolute, and
    /// one that leaves the view's layers is tried from each of them, the last first.
    pub fn build_in_memory(
        &self,
        top: &Kustomization,
        folder: &Path,
        view: &View,
    ) -> Result<Vec<Object>> {
        self.run(top, &Folder::synthetic(folder), view, Resources::default())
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
        let order = SortOptions { order: Some(Order::Fifo), legacy_sort_options: None };
        let top = Kustomization {
            origin: fields.origin,
            sort_options: Some(Located { value: order, origin: fields.origin }),
            ..decode(fields, Decoding { scalars_as_text: true, ..AS_GO })?
        };
        let api = Schema::new(self.options.dialect);
        let resources =
            Resources::unchecked(objects.into_iter().map(|object| Tracked::new(object, 0, &api)));
        self.run(&top, &Folder::synthetic(folder), view, resources)
    }

    fn loader<'s>(&'s self, view: &'s View) -> Loader<'s> {
        Loader {
            options: &self.options,
            fetcher: self.fetcher,
            build: self.build,
            cache: &self.cache,
            view,
        }
    }

    fn run(
        &self,
        top: &Kustomization,
        folder: &Folder,
        view: &View,
        resources: Resources,
    ) -> Result<Vec<Object>> {
        let loader = self.loader(view);
        let wants_origins =
            top.build_metadata.iter().any(|option| *option != BuildMetadata::ManagedByLabel);
        let level = Level {
            kustomization: top,
            folder,
            origin_path: wants_origins.then(OriginPath::default),
            parent: None,
        };
        let mut traversal = Traversal::new(loader, &self.bases);
        let mut accumulator = Accumulator::new(resources);
        loader.with_prefetch(top, folder, || traversal.accumulate(&level, &mut accumulator))?;
        finish::finish(accumulator, top, &traversal.api, &traversal.budget, loader)
    }
}
