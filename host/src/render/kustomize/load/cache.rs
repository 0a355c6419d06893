//! Parses each file once, whichever thread asks first.
//!
//! A thread that asks for a file being parsed waits for it. That is safe under rayon only because
//! parsing hands no work to other threads.

use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use crate::context::BuildContext;
use crate::diagnostic::{Diagnostic, Origin};
use crate::render::kustomize::{Dialect, Kustomization};
use crate::resource::Node;
use crate::resource::yaml::{self, Rules};
use crate::ui::Warnings;

/// What a file is expected to hold, which decides how its scalars are typed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Content {
    Objects,
    /// Objects to merge, or a list of JSON patch operations.
    Patch,
    /// One of kustomize's own formats.
    Settings,
}

pub struct Parsed {
    pub documents: Vec<Node>,
    /// With aliases expanded.
    pub bytes: u64,
}

impl Parsed {
    pub fn new(
        text: &str,
        origin: Origin,
        content: Content,
        dialect: Dialect,
        build: &BuildContext,
    ) -> Result<Self, Diagnostic> {
        let rules = match content {
            Content::Settings => Rules::KUSTOMIZATION,
            Content::Patch if starts_as_list(text) => Rules::KUSTOMIZATION,
            Content::Objects | Content::Patch => dialect.object_rules(),
        };
        let documents = yaml::read(text, origin, rules, &build.warnings)?;
        Ok(Self { bytes: documents.iter().map(Node::weight).sum(), documents })
    }

    /// Null if the file is empty.
    pub fn first(&self) -> &Node {
        static NULL: Node = Node::NULL;
        self.documents.first().unwrap_or(&NULL)
    }

    /// The same, for a file of which kustomize reads no more.
    pub fn only(&self, warnings: &Warnings) -> &Node {
        if let Some(second) = self.documents.get(1) {
            Diagnostic::new("as in kustomize, only the first document here counts")
                .at(second.origin)
                .hint("join the documents into one")
                .warn(warnings);
        }
        self.first()
    }
}

fn starts_as_list(text: &str) -> bool {
    let is_content =
        |line: &&str| !line.is_empty() && !line.starts_with('#') && !line.starts_with("---");
    text.lines().map(str::trim).find(is_content).is_some_and(|line| line.starts_with(['-', '[']))
}

#[derive(Default)]
pub struct Cache {
    files: Memo<(PathBuf, Content), Parsed>,
    kustomizations: Memo<PathBuf, Kustomization>,
}

impl Cache {
    pub fn file(
        &self,
        path: &Path,
        content: Content,
        dialect: Dialect,
        build: &BuildContext,
    ) -> Cached<Parsed> {
        self.files.get((path.to_owned(), content), || {
            Parsed::new(
                &build.read_text(path, Origin::UNKNOWN)?,
                Origin::file(path),
                content,
                dialect,
                build,
            )
        })
    }

    pub fn kustomization(
        &self,
        path: &Path,
        dialect: Dialect,
        build: &BuildContext,
    ) -> Cached<Kustomization> {
        self.kustomizations.get(path.to_owned(), || Kustomization::read(path, dialect, build))
    }
}

type Cached<T> = Result<Arc<T>, Diagnostic>;

struct Memo<K, T>(Mutex<FxHashMap<K, Arc<OnceLock<Cached<T>>>>>);

impl<K, T> Default for Memo<K, T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, T> Memo<K, T> {
    fn get(&self, key: K, make: impl FnOnce() -> Result<T, Diagnostic>) -> Cached<T> {
        let cell = Arc::clone(
            self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default(),
        );
        cell.get_or_init(|| make().map(Arc::new)).clone()
    }
}
