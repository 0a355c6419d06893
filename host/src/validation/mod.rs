//! Tells, with no cluster, what an API server would refuse in an object.
//!
//! It takes objects in the form in which kfx sends them. In doubt it says nothing: a rule that it
//! cannot evaluate is counted as skipped, and is never a fault.

mod built_in;
mod custom;
mod faults;
mod formats;
mod references;
mod unknown_kinds;
mod version;
mod webhooks;

use anyhow::Result;
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use self::custom::{Crd, Evaluators};
use self::faults::Faults;
pub use self::faults::{Fault, FaultKind};
pub use self::formats::is_base64;
pub use self::references::dangling_references;
pub use self::version::KubernetesVersion;
pub use self::webhooks::may_be_called;
use crate::diagnostic::Origin;
use crate::resource::{Fields, Identity, Node, split_api_version};

/// An object as it is sent.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub identity: &'a Identity,
    pub body: &'a Node,
    pub origin: Origin,
}

pub struct Validator<'a> {
    version: KubernetesVersion,
    /// By group and kind.
    crds: FxHashMap<(&'a str, &'a str), Crd<'a>>,
    /// The groups that APIServices add.
    aggregated: FxHashSet<&'a str>,
    mutating_webhooks: Vec<&'a Node>,
    evaluators: Evaluators,
}

#[derive(Default)]
pub struct Validation {
    pub faults: Vec<Fault>,
    /// If not, only its metadata was checked.
    pub has_schema: bool,
    /// The CEL rules that kfx could not evaluate.
    pub skipped_rules: usize,
    /// A webhook gets to change the object before the server validates it.
    pub may_be_mutated: bool,
}

impl<'a> Validator<'a> {
    /// Takes the CRDs, APIServices and mutating webhooks from `objects`.
    pub fn new(version: KubernetesVersion, objects: impl IntoIterator<Item = Subject<'a>>) -> Self {
        let (crds, aggregated, mutating_webhooks, evaluators) = Default::default();
        let mut validator = Self { version, crds, aggregated, mutating_webhooks, evaluators };
        for Subject { identity, body, .. } in objects {
            if identity.is("apiextensions.k8s.io", "CustomResourceDefinition") {
                let crd = Crd(body);
                validator.crds.insert((crd.group(), crd.kind()), crd);
            } else if identity.is("apiregistration.k8s.io", "APIService") {
                validator.aggregated.insert(body.field("spec").field("group").str());
            } else if identity.is("admissionregistration.k8s.io", "MutatingWebhookConfiguration") {
                validator.mutating_webhooks.push(body);
            }
        }
        validator
    }

    /// One for each of `subjects`. It blocks.
    pub fn validate_all(&self, subjects: &[Subject<'_>]) -> Result<Vec<Validation>> {
        // The most deeply nested rule that CEL's parser takes needs far more than a usual stack.
        const STACK_BYTES: usize = 32 << 20;
        let pool = ThreadPoolBuilder::new().stack_size(STACK_BYTES).build()?;
        Ok(pool.install(|| subjects.par_iter().map(|&subject| self.validate(subject)).collect()))
    }

    fn validate(&self, subject: Subject<'_>) -> Validation {
        let Subject { identity, body, .. } = subject;
        let group = split_api_version(body.field("apiVersion").str()).0;
        let mut validation = Validation::default();
        let mut faults = Faults::new(self.version);
        built_in::check_metadata(identity, body, &mut faults);
        let plural = match self.crds.get(&(group, &identity.kind)) {
            Some(crd) => {
                validation = crd.validate(subject, self.version, &self.evaluators);
                crd.plural()
            }
            None if self.aggregated.contains(group) => "",
            None if built_in::has_group(group) => {
                validation.has_schema = true;
                built_in::check(body, &mut faults).unwrap_or_default()
            }
            None => {
                let known = self.crds.keys().copied().chain(built_in::kinds());
                unknown_kinds::check(body, known, &mut faults);
                ""
            }
        };
        validation.faults.extend(faults.locate(subject));
        validation.faults.sort_by_key(|fault| fault.diagnostic.origin.line());
        validation.may_be_mutated =
            self.mutating_webhooks.iter().any(|webhooks| may_be_called(webhooks, group, plural));
        validation
    }
}
