//! Checks a custom resource against its CRD, in the order in which the server does: the fields and
//! their types, then defaults, then the rules of OpenAPI, and then those in CEL.

mod cel;
mod cel_functions;
mod cel_values;
mod structure;
mod values;

use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use regex::Regex;
use rustc_hash::FxHashMap;

use self::cel::Interpreter;
use super::faults::{FaultKind, Faults};
use super::{KubernetesVersion, Subject, Validation};
use crate::diagnostic::Diagnostic;
use crate::resource::{Fields, Node, Text, split_api_version};

/// The first release in which servers evaluate CEL rules by default.
const HAS_CEL: KubernetesVersion = KubernetesVersion(25);

/// The body of a CRD, in `v1` or `v1beta1`.
#[derive(Clone, Copy)]
pub struct Crd<'a>(pub &'a Node);

/// Patterns and rules are compiled when an object first reaches them. Few of a CRD's ever are.
#[derive(Default)]
pub struct Evaluators {
    patterns: Compiled<Text, Option<Regex>>,
    cel: OnceLock<Interpreter>,
}

struct Compiled<K, V>(Mutex<FxHashMap<K, Arc<V>>>);

impl<K, V> Default for Compiled<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V> Compiled<K, V> {
    fn get(&self, source: K, compile: impl FnOnce(&K) -> V) -> Arc<V> {
        let mut compiled = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(compiled.entry(source).or_insert_with_key(|source| compile(source).into()))
    }
}

impl<'a> Crd<'a> {
    pub fn group(self) -> &'a str {
        self.spec().field("group").str()
    }

    pub fn kind(self) -> &'a str {
        self.spec().field("names").field("kind").str()
    }

    pub fn plural(self) -> &'a str {
        self.spec().field("names").field("plural").str()
    }

    fn spec(self) -> &'a Node {
        self.0.field("spec")
    }

    /// The name and the schema of each version that is served.
    fn versions(self) -> impl Iterator<Item = (&'a str, &'a Node)> {
        let shared = self.spec().field("validation");
        let listed = self.spec().field("versions").items().iter();
        let served = listed.filter(|version| version.field("served").boolean() == Some(true));
        let named = served.map(move |it| (it.field("name"), it.get("schema").unwrap_or(shared)));
        let all = named.chain(self.spec().get("version").map(|name| (name, shared)));
        all.map(|(name, schema)| (name.str(), schema.field("openAPIV3Schema")))
    }

    /// Unless it says otherwise, a `v1beta1` CRD keeps every field.
    fn prunes(self) -> bool {
        let is_old = self.0.field("apiVersion").str().ends_with("v1beta1");
        !self.spec().field("preserveUnknownFields").boolean().unwrap_or(is_old)
    }

    pub fn validate(
        self,
        subject: Subject<'_>,
        version: KubernetesVersion,
        evaluators: &Evaluators,
    ) -> Validation {
        let api_version = subject.body.field("apiVersion");
        let wanted = split_api_version(api_version.str()).1;
        let schema = self.versions().find(|(name, _)| *name == wanted).map(|(_, schema)| schema);
        let Some(schema) = schema else {
            let mut faults = Faults::new(version);
            let fault = Diagnostic::new("has a version that its CRD does not serve")
                .suggest(wanted, self.versions().map(|(name, _)| name));
            faults.add(FaultKind::Malformed, api_version, fault);
            let faults = faults.locate(subject);
            return Validation { faults, has_schema: true, ..Validation::default() };
        };

        let mut body = subject.body.clone();
        structure::fill_defaults(&mut body, schema);
        let mut faults = Faults::new(version);
        structure::check_root(&body, schema, self.prunes(), &mut faults);
        values::check(&body, schema, evaluators, &mut faults);
        let skipped_rules = match version >= HAS_CEL {
            true => cel::check(&body, schema, &evaluators.cel, &mut faults),
            false => 0,
        };
        let faults = faults.locate(Subject { body: &body, ..subject });
        Validation { faults, has_schema: schema.is_set(), skipped_rules, may_be_mutated: false }
    }
}

/// The fields or items of `node` that `schema` describes, each with its own schema.
fn children<'n, 's>(
    node: &'n Node,
    schema: &'s Node,
) -> impl Iterator<Item = (&'n Node, &'s Node)> {
    let fields = node.entries().map(move |(key, value)| (value, schema_of(key, schema)));
    let items = node.items().iter().map(move |item| (item, schema.field("items")));
    fields.chain(items).filter(|(_, schema)| schema.as_map().is_some())
}

fn schema_of<'s>(key: &str, holder: &'s Node) -> &'s Node {
    holder.field("properties").get(key).unwrap_or(holder.field("additionalProperties"))
}

fn is_on(schema: &Node, key: &str) -> bool {
    schema.field(key).boolean() == Some(true)
}
