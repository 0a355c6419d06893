//! Takes a config through the stages that need no cluster: fetch, render and transform.

pub mod images;
mod list;
mod load;
mod pipeline;
mod repos;
mod tree;

use std::path::{Path, PathBuf};

use anyhow::Result;

use self::load::Root;
use self::pipeline::{Evaluator, Parameters};
use self::tree::Tree;
use crate::config::{Location, Module, Step};
use crate::diagnostic::{Diagnostic, Origin};
use crate::render::kfdef;
use crate::render::kustomize::{self, Dialect, Lints, LoadRestrictor};
use crate::resource::{Located, Object};
use crate::source::{self, Fetcher, Pinning};
use crate::transform::{Lookup, StepOutcome, Transformers};

/// Always runs, and runs last.
const ORDERING: &str = "ordering";

/// What the command line says about the config.
#[derive(Clone, Debug, Default)]
pub struct LoadOptions {
    pub config: String,
    pub repos: Vec<(String, String)>,
    pub applications: Vec<String>,
    pub set: Vec<(String, String)>,
    pub name: Option<String>,
    pub namespace: Option<String>,
    pub trust: bool,
    pub locked: bool,
    pub offline: bool,
    pub pinning: Pinning,
    pub dialect: Option<Dialect>,
    pub load_restrictor: Option<LoadRestrictor>,
    pub helm: Option<PathBuf>,
}

/// A config that has been read. Nothing that it names has been.
pub struct Config {
    pub request: LoadOptions,
    pub location: Location,
    pub fetcher: Fetcher,
    root: Root,
}

#[derive(Default)]
pub struct Build {
    pub objects: Vec<Object>,
    /// The objects of the applications that were not asked for.
    pub left_out: Vec<Object>,
    /// The namespace of each KfDef, which `run` creates and labels as kfctl did.
    pub kfdef_namespaces: Vec<String>,
    /// What each transformer did, in the order in which they ran.
    pub steps: Vec<StepOutcome>,
}

impl LoadOptions {
    pub fn kustomize(&self, default: Dialect) -> kustomize::Options {
        kustomize::Options {
            dialect: self.dialect.unwrap_or(default),
            load_restrictor: self.load_restrictor,
            helm: self.helm.clone(),
            lints: Lints::Warn,
        }
    }

    fn parameters(&self) -> Parameters {
        let flag = |key: &str, value: &str| Located {
            value: value.to_owned(),
            origin: Origin::named(format!("--set {key}")),
        };
        self.set.iter().map(|(key, value)| (key.clone(), flag(key, value))).collect()
    }

    fn applications(&self) -> Vec<Located<String>> {
        let flag =
            |name: &String| Located { value: name.clone(), origin: Origin::named("--application") };
        self.applications.iter().map(flag).collect()
    }
}

impl Config {
    pub fn new(mut request: LoadOptions) -> Result<Self> {
        // As for kubectl, `--namespace "$UNSET"` says nothing.
        request.namespace.take_if(|namespace| namespace.is_empty());
        let location = load::locate(&request)?;
        let fetcher = Fetcher::new(source::Options {
            folder: location.folder().to_owned(),
            locked: request.locked,
            offline: request.offline,
            pinning: request.pinning,
        });
        let root = Root::read(&location, &request, &fetcher)?;
        Ok(Self { request, location, fetcher, root })
    }

    /// The installation's name, which every command that touches a cluster needs.
    pub fn name(&self) -> Result<&str, Diagnostic> {
        let configured = match &self.root {
            Root::Pipeline(pipeline) => pipeline.name.as_deref(),
            Root::KfDef(kfdef) => Some(kfdef.name.as_str())
                .filter(|_| kfdef.is_named || self.location != Location::Stdin),
            Root::Kustomization => None,
        };
        self.request.name.as_deref().or(configured).filter(|name| !name.is_empty()).ok_or_else(|| {
            Diagnostic::new("the installation has no name")
                .at(self.location.origin())
                .hint("set `metadata.name`, or pass --name; kfx remembers what it applied under that name")
        })
    }

    /// The namespace that keeps the inventory, unless it is the kubeconfig context's.
    pub fn namespace(&self) -> Option<&str> {
        match &self.root {
            Root::KfDef(kfdef) => Some(&kfdef.namespace),
            _ => self.default_namespace(),
        }
    }

    /// Where an object that names no namespace goes, unless it is to the kubeconfig context's.
    pub fn default_namespace(&self) -> Option<&str> {
        let configured = match &self.root {
            Root::Pipeline(pipeline) => pipeline.namespace.as_deref(),
            Root::KfDef(_) | Root::Kustomization => None,
        };
        self.request.namespace.as_deref().or(configured).filter(|namespace| !namespace.is_empty())
    }

    /// The objects to apply, with the graph between them.
    pub fn assemble(&self, lookup: &dyn Lookup) -> Result<Build> {
        self.run(
            lookup,
            |ordering| if ordering.is_empty() { vec![built_in(ORDERING)] } else { ordering },
        )
    }

    /// The objects to print. Without a Pipeline they are kustomize's or kfctl's, in their order.
    pub fn build(&self, lookup: &dyn Lookup) -> Result<Vec<Object>> {
        let build = match self.root {
            Root::Pipeline(_) => self.assemble(lookup),
            Root::KfDef(_) | Root::Kustomization => self.run(lookup, |_| Vec::new()),
        };
        Ok(build?.objects)
    }

    /// Shows the result to the built-in `name`, whose outcome is then the last of the steps.
    pub fn inspect(&self, name: &str, lookup: &dyn Lookup) -> Result<Build> {
        let mut build = self.run(lookup, |_| Vec::new())?;
        let inspector = Transformers::load(&[built_in(name)], &self.fetcher)?;
        build.steps.extend(inspector.run(build.objects.clone(), lookup)?.steps);
        Ok(build)
    }

    /// `ending` turns the config's `ordering` steps into those that run after all others.
    fn run(
        &self,
        lookup: &dyn Lookup,
        ending: impl FnOnce(Vec<Step>) -> Vec<Step>,
    ) -> Result<Build> {
        let mut tree = Tree::read(self)?;
        let last = ending(tree.take_ordering());
        let set = self.request.parameters();
        let build = Evaluator::new(self, lookup).assemble(
            &tree,
            &set,
            &self.request.applications(),
            &last,
        )?;
        images::warn_of_stacked_mirrors(&build.steps);
        Ok(Build { kfdef_namespaces: tree.kfdef_namespaces(), ..build })
    }

    /// Writes a KfDef's applications to `folder` as kustomizations, and says how many there are.
    pub fn eject(&self, folder: &Path) -> Result<usize> {
        let Tree::KfDef { kfdef, location, repos } = &Tree::read(self)? else {
            let fault = Diagnostic::new(format!("{} is not a KfDef", self.location));
            return Err(fault.hint("`kfx build -o DIR` writes the objects of any config").into());
        };
        let options = kfdef::Options {
            location,
            open_repo: &|name| repos.open(name, &self.fetcher),
            applications: &self.request.applications(),
            set: &self.request.parameters(),
            kustomize: self.request.kustomize(Dialect::V3),
        };
        kfdef::eject(kfdef, &options, &self.fetcher, folder)
    }

    /// The config's own transformers, as written.
    pub fn steps(&self) -> &[Step] {
        match &self.root {
            Root::Pipeline(pipeline) => &pipeline.steps,
            Root::KfDef(_) | Root::Kustomization => &[],
        }
    }
}

fn built_in(name: &str) -> Step {
    Step::new(Module::BuiltIn(name.to_owned()), Origin::UNKNOWN)
}
