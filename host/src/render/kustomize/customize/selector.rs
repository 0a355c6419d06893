//! A replacement's `select` or `reject`.
//!
//! kustomize 5.7 compares its fields as text and 5.8 as regular expressions. Here either will do,
//! so a name like `$(team)` matches itself.

use rustc_hash::FxHashSet;

use crate::diagnostic::{Diagnostic, Origin};
use crate::render::kustomize::lints::former_names;
use crate::render::kustomize::model::{Key, Query, Resources, Tracked};
use crate::resource::{Pattern, Selector, Target};

/// As text and, if it is one, as a regular expression.
type Field<'a> = (&'a str, Option<Pattern>);

pub struct ObjectSelector<'a> {
    /// Group, version, kind, name and namespace.
    fields: [Field<'a>; 5],
    labels: Selector,
    annotations: Selector,
}

impl<'a> ObjectSelector<'a> {
    pub fn new(target: &'a Target) -> Result<Self, Diagnostic> {
        let fields =
            [&target.group, &target.version, &target.kind, &target.name, &target.namespace];
        let fields = fields.map(|text| (text.as_str(), Pattern::new(text).ok()));
        let (labels, annotations) = target.selectors()?;
        Ok(Self { fields, labels, annotations })
    }

    /// For the objects that have both its ID and its labels.
    pub fn query(&self) -> Query<'_> {
        let [_, _, (_, kind), (name, name_pattern), (_, namespace)] = &self.fields;
        let query = name_pattern
            .as_ref()
            .map_or_else(|| Query::named(name), |pattern| Query::name_matching(name, pattern));
        let mut query = query.with_selectors(&self.labels, &self.annotations);
        for (pattern, key) in [(kind, Key::Kind as fn(_) -> _), (namespace, Key::Namespace)] {
            if let Some(pattern) = pattern {
                query = query.with_exact(pattern, key);
            }
        }
        query
    }

    pub fn has_id(&self, tracked: &Tracked) -> bool {
        tracked.ids().any(|id| {
            let values = [&id.gvk.group, &id.gvk.version, &id.gvk.kind, &id.name, &id.namespace];
            self.fields.iter().zip(values).all(|(field, value)| matches(field, value))
        })
    }

    /// A warning, if this at `origin` has `matched` an object by a former name alone.
    pub fn check_former_names(&self, matched: &[&Tracked], origin: Origin) -> Option<Diagnostic> {
        let [.., name, namespace] = &self.fields;
        former_names::check(matched, origin, |it| matches(name, it), |it| matches(namespace, it))
    }

    pub fn has_labels(&self, tracked: &Tracked) -> bool {
        self.labels.matches(tracked.object().labels())
            && self.annotations.matches(tracked.object().annotations())
    }

    /// The ID and the selectors each reject on their own.
    fn rejects(&self, tracked: &Tracked) -> bool {
        (self.names_id() && self.has_id(tracked))
            || (self.names_labels() && self.has_labels(tracked))
    }

    fn names_id(&self) -> bool {
        self.fields.iter().any(|(text, _)| !text.is_empty())
    }

    fn names_labels(&self) -> bool {
        !self.labels.is_empty() || !self.annotations.is_empty()
    }
}

/// Takes from `positions` the objects that any of `rejects` picks.
pub fn remove_rejected(
    positions: &mut Vec<usize>,
    rejects: &[ObjectSelector<'_>],
    resources: &Resources,
) {
    let mut rejected = FxHashSet::default();
    for reject in rejects {
        // A query holds for what has both the ID and the labels, and one object needs no search.
        if (reject.names_id() && reject.names_labels()) || positions.len() == 1 {
            positions.retain(|&at| resources.get(at).is_some_and(|it| !reject.rejects(it)));
        } else {
            rejected.extend(resources.find(&reject.query(), |tracked| reject.rejects(tracked)));
        }
    }
    positions.retain(|position| !rejected.contains(position));
}

fn matches((text, pattern): &Field<'_>, value: &str) -> bool {
    value == *text || pattern.as_ref().is_some_and(|pattern| pattern.matches(value))
}
