//! A replacement's `select` or `reject`.
//!
//! kustomize 5.7 compares its fields as text and 5.8 as regular expressions. Here either will do,
//! so a name like `$(team)` matches itself.

use crate::diagnostic::{Diagnostic, Origin};
use crate::render::kustomize::lints::former_names;
use crate::render::kustomize::model::Tracked;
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

    pub fn exact_name(&self) -> Option<&str> {
        let [.., (name, pattern), _] = &self.fields;
        matches!(pattern, None | Some(Pattern::Exact(_))).then_some(name)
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
    pub fn rejects(&self, tracked: &Tracked) -> bool {
        let names_id = self.fields.iter().any(|(text, _)| !text.is_empty());
        let names_labels = !self.labels.is_empty() || !self.annotations.is_empty();
        (names_id && self.has_id(tracked)) || (names_labels && self.has_labels(tracked))
    }
}

fn matches((text, pattern): &Field<'_>, value: &str) -> bool {
    value == *text || pattern.as_ref().is_some_and(|pattern| pattern.matches(value))
}
