//! Collects the faults of one object, and finds the path and the line of each.
//!
//! A check names a field by its node alone. Nearly all objects have no fault, so paths are worked
//! out afterwards, from the nodes' addresses.

use std::fmt::Display;
use std::hash::Hash;
use std::ptr;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{KubernetesVersion, Subject};
use crate::diagnostic::{Diagnostic, Origin};
use crate::explain::{Field, FieldSegment};
use crate::resource::{Fields, Node, key, secret};

#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub diagnostic: Diagnostic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// The schema has no such kind or field. A later release of Kubernetes may.
    Unknown,
    /// A value has the wrong type.
    Malformed,
    /// An item has the key of an earlier one.
    Repeated,
    /// A required field is absent.
    Missing,
    /// A value breaks a rule.
    Invalid,
    /// It looks like a mistake, but the server may accept it.
    Doubtful,
}

impl FaultKind {
    /// Whether the server refuses it while it decodes the object, and so before any webhook runs.
    pub fn precedes_admission(self) -> bool {
        matches!(self, Self::Unknown | Self::Malformed | Self::Repeated)
    }
}

pub struct Faults<'a> {
    pub version: KubernetesVersion,
    found: Vec<Finding<'a>>,
}

struct Finding<'a> {
    node: &'a Node,
    /// The field that `node` lacks.
    absent: Option<String>,
    kind: FaultKind,
    /// Its message goes after the path.
    diagnostic: Diagnostic,
}

impl<'a> Faults<'a> {
    pub fn new(version: KubernetesVersion) -> Self {
        Self { version, found: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    pub fn add(&mut self, kind: FaultKind, node: &'a Node, diagnostic: Diagnostic) {
        self.found.push(Finding { node, absent: None, kind, diagnostic });
    }

    /// Adds those of `others` that are of this `kind`.
    pub fn take(&mut self, others: Self, kind: FaultKind) {
        self.found.extend(others.found.into_iter().filter(|finding| finding.kind == kind));
    }

    /// `problem` continues a sentence that starts with the field's path.
    pub fn invalid(&mut self, node: &'a Node, problem: impl Display) {
        self.add(FaultKind::Invalid, node, Diagnostic::new(problem.to_string()));
    }

    pub fn wrong_type(&mut self, node: &'a Node, expected: &str) {
        let mut fault = Diagnostic::new(format!("takes {expected}, not {}", node.describe()));
        if expected == "a string" && node.as_scalar().is_some() {
            fault = fault.hint("put it in quotes");
        }
        self.add(FaultKind::Malformed, node, fault);
    }

    pub fn unknown<'k>(
        &mut self,
        (key, node): (&str, &'a Node),
        valid: impl IntoIterator<Item = &'k str>,
    ) {
        self.add(FaultKind::Unknown, node, Diagnostic::new("is not a field").suggest(key, valid));
    }

    pub fn missing(&mut self, holder: &'a Node, key: &str) {
        let (absent, diagnostic) = (Some(key.to_owned()), Diagnostic::new("is required"));
        self.found.push(Finding { node: holder, absent, kind: FaultKind::Missing, diagnostic });
    }

    pub fn require(&mut self, holder: &'a Node, key: &str) {
        if !holder.field(key).is_set() {
            self.missing(holder, key);
        }
    }

    /// For a field that Go tells from an absent one even if it is empty.
    pub fn not_empty(&mut self, node: &'a Node) {
        if node.is_string() && !node.is_set() {
            self.invalid(node, "cannot be empty");
        }
    }

    /// `when` ends the sentence, as in "with `type: None`".
    pub fn forbid(&mut self, holder: &'a Node, key: &str, when: &str) {
        if holder.field(key).is_set() {
            self.invalid(holder.field(key), format_args!("is not allowed {when}"));
        }
    }

    pub fn one_of<'v>(&mut self, node: &'a Node, valid: impl IntoIterator<Item = &'v str>) {
        let valid = Vec::from_iter(valid);
        if node.is_set() && !valid.contains(&node.str()) && node.as_scalar().is_some() {
            let fault = Diagnostic::new("is not one of the choices").suggest(node.str(), valid);
            self.add(FaultKind::Invalid, node, fault);
        }
    }

    /// Reports each of `nodes` that has the key of an earlier one.
    pub fn distinct<K: Eq + Hash>(
        &mut self,
        kind: FaultKind,
        nodes: impl IntoIterator<Item = (&'a Node, K)>,
        what: &str,
    ) {
        let mut seen = FxHashSet::default();
        for (node, key) in nodes {
            if !seen.insert(key) {
                self.add(kind, node, Diagnostic::new(format!("repeats {what} of an earlier item")));
            }
        }
    }

    /// The same for one field of each item, where that is set.
    pub fn distinct_by(&mut self, items: impl IntoIterator<Item = &'a Node>, key: &str) {
        let values = items.into_iter().map(|item| item.field(key)).filter(|value| value.is_set());
        let keyed = values.map(|value| (value, value.to_json()));
        self.distinct(FaultKind::Invalid, keyed, &format!("the `{key}`"));
    }

    /// Keeps the first fault of each field, since the others tend to follow from it.
    pub fn locate(self, subject: Subject<'_>) -> Vec<Fault> {
        let mut places: Places =
            self.found.iter().map(|it| (ptr::from_ref(it.node), None)).collect();
        if !places.is_empty() {
            find(subject.body, &mut Vec::new(), subject.origin, &mut places);
        }
        let is_about_secret = secret::is_secret(subject.body);
        let mut reported = FxHashSet::default();
        let faults = self.found.into_iter().filter_map(|finding| {
            let place = places[&ptr::from_ref(finding.node)].clone();
            let (mut field, origin) = place.unwrap_or((Field::default(), subject.origin));
            if let (true, Some(FieldSegment::Key(key))) = (is_about_secret, field.0.last_mut()) {
                *key = key::quotable(key, origin).as_ref().into();
            }
            field.0.extend(finding.absent.map(|key| FieldSegment::Key(key.into())));
            let (path, problem) = (field.to_string(), &finding.diagnostic.message);
            let message = match path.as_str() {
                "" => format!("{} {problem}", subject.identity),
                _ => format!("{}: `{path}` {problem}", subject.identity),
            };
            // Several rules may be about one map.
            let is_scalar = finding.node.as_scalar().is_some();
            reported.insert(if is_scalar { path } else { message.clone() }).then(|| {
                let mut diagnostic = finding.diagnostic.at(origin);
                (diagnostic.message, diagnostic.is_about_secret) = (message, is_about_secret);
                Fault { kind: finding.kind, diagnostic }
            })
        });
        faults.collect()
    }
}

type Places = FxHashMap<*const Node, Option<(Field, Origin)>>;

fn find(node: &Node, path: &mut Vec<FieldSegment>, nearest: Origin, places: &mut Places) {
    let origin = node.origin.or(nearest);
    if let Some(place @ None) = places.get_mut(&ptr::from_ref(node)) {
        *place = Some((Field(path.clone()), origin));
    }
    let entries = node.entries().map(|(key, value)| (FieldSegment::Key(key.clone()), value));
    let items = node.items().iter().enumerate().map(|(i, item)| (FieldSegment::Index(i), item));
    for (segment, child) in entries.chain(items) {
        path.push(segment);
        find(child, path, origin, places);
        path.pop();
    }
}
