//! kustomize's way of picking objects, which a transformer's `select` and `exclude` use too.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Located, Object, Pattern, PatternSet, Selector};
use crate::diagnostic::Diagnostic;

/// Picks the objects that match every field given.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
pub struct Target {
    /// A regular expression for the whole API group.
    pub group: Located<String>,
    /// A regular expression for the whole API version, without its group.
    pub version: Located<String>,
    /// A regular expression for the whole kind.
    pub kind: Located<String>,
    /// A regular expression for the whole name.
    pub name: Located<String>,
    /// A regular expression for the whole namespace.
    pub namespace: Located<String>,
    /// As for `kubectl --selector`.
    pub label_selector: Located<String>,
    /// The same, on annotations.
    pub annotation_selector: Located<String>,
}

impl Target {
    pub fn compile(&self) -> Result<Matcher, Diagnostic> {
        let pattern = |text: &Located<String>| Pattern::new(text).map_err(|e| e.at(text.origin));
        let (labels, annotations) = self.selectors()?;
        Ok(Matcher {
            group: pattern(&self.group)?,
            version: pattern(&self.version)?,
            kind: pattern(&self.kind)?,
            name: pattern(&self.name)?,
            namespace: pattern(&self.namespace)?,
            labels,
            annotations,
        })
    }

    /// The one on labels, and the one on annotations.
    pub fn selectors(&self) -> Result<(Selector, Selector), Diagnostic> {
        let parse =
            |text: &Located<String>| text.parse().map_err(|e: Diagnostic| e.at(text.origin));
        Ok((parse(&self.label_selector)?, parse(&self.annotation_selector)?))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields = [
            ("group", &self.group),
            ("version", &self.version),
            ("kind", &self.kind),
            ("name", &self.name),
            ("namespace", &self.namespace),
            ("labelSelector", &self.label_selector),
            ("annotationSelector", &self.annotation_selector),
        ];
        let given = fields.iter().filter(|(_, value)| !value.is_empty());
        let given: Vec<String> = given.map(|(key, value)| format!("{key}: {value}")).collect();
        write!(f, "{{{}}}", given.join(", "))
    }
}

#[derive(Clone, Debug)]
pub struct Matcher {
    pub group: Pattern,
    pub version: Pattern,
    pub kind: Pattern,
    pub name: Pattern,
    pub namespace: Pattern,
    pub labels: Selector,
    pub annotations: Selector,
}

impl Matcher {
    pub fn matches(&self, object: &Object) -> bool {
        self.name.matches(object.name())
            && self.namespace.matches(object.namespace().unwrap_or_default())
            && self.matches_type_and_labels(object)
    }

    /// All but the name and the namespace, for which kustomize also tries earlier values.
    pub fn matches_type_and_labels(&self, object: &Object) -> bool {
        self.kind.matches(object.kind())
            && self.group.matches(object.group())
            && self.version.matches(object.version())
            && self.labels.matches(object.labels())
            && self.annotations.matches(object.annotations())
    }
}

/// Picks the objects that any of several targets does.
pub struct Matchers {
    all: Vec<Matcher>,
    names: PatternSet,
}

impl Matchers {
    pub fn new(targets: &[Located<Target>]) -> Result<Self, Diagnostic> {
        let compile = |target: &Located<Target>| target.compile().map_err(|e| e.at(target.origin));
        let all = targets.iter().map(compile).collect::<Result<Vec<_>, _>>()?;
        Ok(Self { names: all.iter().map(|matcher| &matcher.name).collect(), all })
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn any_matches(&self, object: &Object) -> bool {
        self.names.candidates(object.name()).any(|number| self.all[number].matches(object))
    }
}
