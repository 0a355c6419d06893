//! Turns the paths in a kustomization into files, and refuses those that it may not read.
//!
//! Every path that leaves here is real: absolute, with no `..` and no symbolic link. So "inside"
//! is a question about text.

use std::path::{Path, PathBuf};

use super::Loader;
use crate::diagnostic::{Diagnostic, Origin, display_path};
use crate::render::kustomize::LoadRestrictor;
use crate::render::kustomize::go::clean;
use crate::render::kustomize::view::real;

/// Where a kustomization's paths start.
#[derive(Clone)]
pub struct Folder {
    pub path: PathBuf,
    /// The checkout of a remote base that this is in.
    pub clone: Option<PathBuf>,
    /// The kustomization exists only in memory, and other files gave it its entries.
    pub is_synthetic: bool,
}

pub enum Found {
    File(PathBuf),
    Folder(PathBuf),
}

impl Folder {
    pub(super) fn new(path: &Path, clone: Option<&Path>) -> Self {
        Self { path: path.to_owned(), clone: clone.map(Path::to_owned), is_synthetic: false }
    }

    pub fn synthetic(path: &Path) -> Self {
        Self { path: real(path), clone: None, is_synthetic: true }
    }
}

impl Loader<'_> {
    /// What `entry`, written at `origin`, names.
    pub fn find(&self, folder: &Folder, entry: &str, origin: Origin) -> Result<Found, Diagnostic> {
        self.find_allowed(folder, entry, origin).map_err(|fault| fault.at(origin))
    }

    fn find_allowed(
        &self,
        folder: &Folder,
        entry: &str,
        origin: Origin,
    ) -> Result<Found, Diagnostic> {
        let starts = if folder.is_synthetic {
            self.view.places(&folder.path)
        } else {
            vec![folder.path.clone()]
        };
        let mut places =
            starts.iter().flat_map(|start| self.view.places(&clean(&start.join(entry))));
        let Some((found, place)) = places.find_map(|place| Some((place.metadata().ok()?, place)))
        else {
            // As a path it would lose a slash, and its password would no longer be recognised.
            if entry.contains("://") {
                return Err(Diagnostic::new("this is not a valid URL").hint(
                    "check its scheme, and percent-encode any `/`, `?` or `#` in a password",
                ));
            }
            let path = clean(&folder.path.join(entry));
            // Whether a forbidden file exists is not for a fetched file to learn.
            self.check_confinement(folder, origin, &path, &path)?;
            return Err(Diagnostic::new(format!("{} does not exist", display_path(&path)))
                .hint("a relative path starts from the kustomization that names it"));
        };
        let path = resolve_links(&place, &folder.path);
        self.check_confinement(folder, origin, &place, &path)?;
        if !found.is_dir() {
            self.check_restriction(folder, &path)?;
            return Ok(Found::File(path));
        }
        if Path::new(entry).is_absolute() && !folder.is_synthetic {
            return Err(Diagnostic::new(format!(
                "the folder `{entry}` is given by an absolute path"
            ))
            .hint("give the path from this kustomization"));
        }
        Ok(Found::Folder(path))
    }

    /// A kustomization file may itself be a link.
    pub(super) fn check_link(&self, folder: &Folder, file: &Path) -> Result<(), Diagnostic> {
        let path = resolve_links(file, &folder.path);
        self.check_confinement(folder, Origin::UNKNOWN, file, &path)?;
        self.check_restriction(folder, &path)
    }

    /// Whether the line at `origin` is the user's own, and so may use what is on this machine.
    pub fn is_trusted(&self, folder: &Folder, origin: Origin) -> bool {
        !self.view.hides_local_files() && self.repo_of_entry(folder, origin).is_none()
    }

    fn repo_of_entry<'a>(&'a self, folder: &'a Folder, origin: Origin) -> Option<&'a Path> {
        if folder.is_synthetic {
            self.view.repo_of(&origin.path()?)
        } else {
            folder.clone.as_deref().or_else(|| self.view.repo_of(&folder.path))
        }
    }

    /// `place` is where the entry points, and `path` where its links lead.
    fn check_confinement(
        &self,
        folder: &Folder,
        origin: Origin,
        place: &Path,
        path: &Path,
    ) -> Result<(), Diagnostic> {
        let holder = folder.clone.as_deref().or_else(|| self.view.repo_of(place));
        let names_outside =
            |repo: &Path| !place.starts_with(repo) && !self.view.is_in_layers(place);
        if self.repo_of_entry(folder, origin).is_some_and(names_outside)
            || holder.is_some_and(|repo| !path.starts_with(repo))
        {
            return Err(Diagnostic::new(format!(
                "{} leads out of the fetched repo",
                display_path(place)
            ))
            .hint("the files of a fetched repo may name only one another"));
        }
        if self.view.hides_local_files() && holder.is_none() {
            return Err(Diagnostic::new(format!(
                "a config from a URL may not read {}",
                display_path(place)
            ))
            .hint("pass `--trust` to let it read local files"));
        }
        Ok(())
    }

    fn check_restriction(&self, folder: &Folder, file: &Path) -> Result<(), Diagnostic> {
        let is_free =
            folder.clone.is_none() && self.options.load_restrictor() == LoadRestrictor::None;
        if is_free
            || folder.is_synthetic
            || self.view.places(&folder.path).iter().any(|root| file.starts_with(root))
        {
            return Ok(());
        }
        let fault = Diagnostic::new(format!(
            "{} is not in or below {}",
            display_path(file),
            display_path(&folder.path)
        ));
        Err(match folder.clone {
            Some(_) => fault.hint("a remote base reads only the files of its own folder"),
            None => fault.hint("move the file, or pass `--load-restrictor LoadRestrictionsNone`"),
        })
    }
}

/// Asks the file system only about the part of `path` that it does not share with `known`, a real
/// path. Resolving every path in full would take as long as the rest of a build.
fn resolve_links(path: &Path, known: &Path) -> PathBuf {
    let mut unknown = path.ancestors().take_while(|ancestor| !known.starts_with(ancestor));
    if unknown.any(Path::is_symlink) { real(path) } else { path.to_owned() }
}
