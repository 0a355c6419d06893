//! A kustomization's place in the tree.

use crate::render::kustomize::Kustomization;
use crate::render::kustomize::load::Folder;
use crate::render::kustomize::provenance::OriginPath;

pub struct Level<'a> {
    pub kustomization: &'a Kustomization,
    pub folder: &'a Folder,
    /// The way to the folder, if `buildMetadata` asks where things came from.
    pub origin_path: Option<OriginPath>,
    pub parent: Option<&'a Level<'a>>,
}

impl Level<'_> {
    pub fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |level| level.parent)
    }

    pub fn namespace(&self) -> &str {
        let mut namespaces = self.chain().map(|level| level.kustomization.namespace.as_str());
        namespaces.find(|namespace| !namespace.is_empty()).unwrap_or_default()
    }

    pub fn file_origin_path(&self) -> Option<OriginPath> {
        let origin_path = self.origin_path.as_ref()?;
        let file = self.kustomization.origin.path().unwrap_or_default();
        Some(origin_path.join(&file.file_name().unwrap_or_default().to_string_lossy()))
    }
}
