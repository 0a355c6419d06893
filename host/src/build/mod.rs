//! Takes a config through the stages that need no cluster: fetch, render and transform.

pub mod images;
mod list;
mod load;
mod options;
mod output;
mod pipeline;
mod repos;
pub mod thread;
mod tree;

use std::ffi::OsStr;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use self::load::Root;
pub use self::options::LoadOptions;
pub use self::output::Build;
use self::pipeline::{Evaluator, SpareWork};
use self::tree::Tree;
use crate::config::{Location, Module, Step};
use crate::context::BuildContext;
use crate::diagnostic::{Diagnostic, Error, Origin};
use crate::fetch::{self, Fetcher};
use crate::render::kfdef;
use crate::render::kustomize::Dialect;
use crate::text::counted;
use crate::transform::{Lookup, NoCluster, Transformers};
use crate::ui::Warnings;

/// The built-in that records the order of an install. It runs after all other steps.
const ORDERING: &str = "ordering";

/// A Pipeline, a KfDef or a kustomization, ready to be built. Cloning it is cheap.
///
/// Its own file is read once, by [`load`](Self::load). Each build reads the local files that it
/// names again. A remote input is fetched once for all builds, so load again to see a newer one.
#[derive(Clone)]
pub struct Config {
    pub(crate) options: LoadOptions,
    pub(crate) location: Location,
    pub(crate) fetcher: Arc<Fetcher>,
    /// Gets the warnings of loading and fetching. Each build starts with a copy of them.
    pub(crate) context: BuildContext,
    root: Arc<Root>,
}

impl Config {
    /// Reads the config at `source`: a file, a folder with a kustomization, a URL, or `-` for
    /// standard input. It blocks.
    pub fn load(source: impl AsRef<OsStr>, options: LoadOptions) -> Result<Self, Error> {
        let source = source.as_ref();
        thread::run(|| Self::read(source, options)).map_err(Error::new)
    }

    /// Renders the config and runs its transformers, as `kfx build` does. It blocks.
    ///
    /// There is no cluster to look things up in, so a transformer that makes a key makes a new one.
    pub fn build(&self) -> Result<Build, Error> {
        thread::run(|| self.build_to_print(&NoCluster)).map_err(Error::new)
    }

    fn read(source: &OsStr, mut options: LoadOptions) -> Result<Self> {
        // As for kubectl, `--namespace "$UNSET"` says nothing.
        options.namespace.take_if(|namespace| namespace.is_empty());
        let context = BuildContext {
            warnings: Warnings::kept_and_passed_to(options.ui.clone()),
            files_read: options.files_read.clone(),
            history: options.history,
        };
        let location = load::locate(source, &options)?;
        let fetching = fetch::Options {
            folder: location.folder().to_owned(),
            locked: options.locked,
            offline: options.offline,
            pinning: options.pinning,
        };
        let fetcher = Arc::new(Fetcher::new(fetching, context.clone()));
        let root = Arc::new(Root::read(&location, &options, &fetcher, &context)?);
        Ok(Self { options, location, fetcher, context, root })
    }

    /// The installation's name, which every command that touches a cluster needs.
    pub(crate) fn name(&self) -> Result<&str, Diagnostic> {
        let configured = match &*self.root {
            Root::Pipeline(pipeline) => pipeline.name.as_deref(),
            Root::KfDef(kfdef) => Some(kfdef.name.as_str())
                .filter(|_| kfdef.is_named || self.location != Location::Stdin),
            Root::Kustomization => None,
        };
        self.options.name.as_deref().or(configured).filter(|name| !name.is_empty()).ok_or_else(|| {
            Diagnostic::new("the installation has no name")
                .at(self.location.origin())
                .hint("set `metadata.name`, or pass --name; kfx remembers what it applied under that name")
        })
    }

    /// The namespace that keeps the inventory, unless it is the kubeconfig context's.
    pub(crate) fn namespace(&self) -> Option<&str> {
        match &*self.root {
            Root::KfDef(kfdef) => Some(&kfdef.namespace),
            _ => self.default_namespace(),
        }
    }

    /// Where an object that names no namespace goes, unless it is to the kubeconfig context's.
    pub(crate) fn default_namespace(&self) -> Option<&str> {
        let configured = match &*self.root {
            Root::Pipeline(pipeline) => pipeline.namespace.as_deref(),
            Root::KfDef(_) | Root::Kustomization => None,
        };
        self.options.namespace.as_deref().or(configured).filter(|namespace| !namespace.is_empty())
    }

    /// Applying needs the objects' dependencies, so `ordering` runs even without a Pipeline.
    pub(crate) fn build_to_apply(&self, lookup: &dyn Lookup) -> Result<Build> {
        self.evaluate(lookup, or_default_ordering, None)
    }

    pub(crate) fn build_to_print(&self, lookup: &dyn Lookup) -> Result<Build> {
        self.evaluate(lookup, self.ordering_to_print(), None)
    }

    /// As [`build`](Self::build), for a caller that can get ahead with the objects meanwhile.
    pub(crate) fn build_while(&self, work: SpareWork<'_>) -> Result<Build> {
        thread::run(|| self.evaluate(&NoCluster, self.ordering_to_print(), Some(work)))
    }

    /// Without a Pipeline, the objects are kustomize's or kfctl's, in their order.
    fn ordering_to_print(&self) -> fn(Vec<Step>) -> Vec<Step> {
        match *self.root {
            Root::Pipeline(_) => or_default_ordering,
            Root::KfDef(_) | Root::Kustomization => |_| Vec::new(),
        }
    }

    /// Shows the result to the built-in `name`, whose outcome is then the last of the steps.
    pub(crate) fn build_to_inspect(&self, name: &str) -> Result<Build> {
        let mut build = self.evaluate(&NoCluster, |_| Vec::new(), None)?;
        let inspector = Transformers::load(&[built_in(name)], &self.fetcher, &self.context)?;
        build.steps.extend(inspector.run(build.objects.clone(), &NoCluster)?.steps);
        Ok(build)
    }

    /// `last_steps` turns the config's `ordering` steps into those that run after all others.
    fn evaluate(
        &self,
        lookup: &dyn Lookup,
        last_steps: impl FnOnce(Vec<Step>) -> Vec<Step>,
        spare_work: Option<SpareWork<'_>>,
    ) -> Result<Build> {
        let warnings = Warnings::kept_and_passed_to(self.options.ui.clone());
        let context = BuildContext { warnings, ..self.context.clone() };
        let mut tree = Tree::read(self, &context)?;
        let last = last_steps(tree.take_ordering());
        let (set, applications) = (self.options.parameters(), self.options.located_applications());
        let build = Evaluator::new(self, &context, lookup).evaluate(
            &tree,
            &set,
            &applications,
            &last,
            spare_work,
        )?;
        images::warn_of_stacked_mirrors(&build.steps, &context.warnings);
        let warnings = [self.context.warnings.to_vec(), context.warnings.to_vec()].concat();
        self.enforce_strict(warnings.len())?;
        Ok(Build { kfdef_namespaces: tree.kfdef_namespaces(), warnings, ..build })
    }

    /// Under `--strict`, refuses a build that gave any `warnings`.
    pub(crate) fn enforce_strict(&self, warnings: usize) -> Result<(), Diagnostic> {
        if !self.options.strict || warnings == 0 {
            return Ok(());
        }
        let fault =
            format!("the config gives {}, and --strict allows none", counted(warnings, "warning"));
        Err(Diagnostic::new(fault).hint("correct what they point at, or leave out --strict"))
    }

    /// Writes a KfDef's applications to `folder` as kustomizations, and says how many there are.
    pub(crate) fn eject(&self, folder: &Path) -> Result<usize> {
        let Tree::KfDef { kfdef, location, repos } = &Tree::read(self, &self.context)? else {
            let fault = Diagnostic::new(format!("{} is not a KfDef", self.location));
            return Err(fault.hint("`kfx build -o DIR` writes the objects of any config").into());
        };
        if self.options.strict {
            self.build()?;
        }
        let options = kfdef::Options {
            location,
            open_repo: &|name| repos.open(name, &self.fetcher),
            applications: &self.options.located_applications(),
            set: &self.options.parameters(),
            kustomize: self.options.kustomize(Dialect::V3),
            fetcher: &self.fetcher,
            build: &self.context,
        };
        kfdef::eject(kfdef, &options, folder)
    }

    /// The config's own transformers, as written.
    pub(crate) fn steps(&self) -> &[Step] {
        match &*self.root {
            Root::Pipeline(pipeline) => &pipeline.steps,
            Root::KfDef(_) | Root::Kustomization => &[],
        }
    }
}

fn or_default_ordering(ordering: Vec<Step>) -> Vec<Step> {
    if ordering.is_empty() { vec![built_in(ORDERING)] } else { ordering }
}

fn built_in(name: &str) -> Step {
    Step::new(Module::BuiltIn(name.to_owned()), Origin::UNKNOWN)
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config")
            .field("location", &format_args!("{}", self.location))
            .finish_non_exhaustive()
    }
}
