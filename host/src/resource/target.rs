//! kustomize's way of picking objects, which a transformer's `select` and `exclude` use too.

use std::fmt;

use regex::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Located, Object, Selector};
use crate::diagnostic::Diagnostic;
use crate::limits::REGEX_BYTES;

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

/// A regular expression for a whole string. Most are plain names, and are never compiled.
#[derive(Clone, Debug)]
pub enum Pattern {
    Any,
    Exact(String),
    /// A name in which each `.` stands for any one character.
    Dotted(String),
    Regex(Regex),
}

impl Pattern {
    pub fn new(text: &str) -> Result<Self, Diagnostic> {
        if text.is_empty() {
            Ok(Self::Any)
        } else if text.chars().all(|c| c.is_alphanumeric() || "-_:/.".contains(c)) {
            let form = if text.contains('.') { Self::Dotted } else { Self::Exact };
            Ok(form(text.to_owned()))
        } else {
            compile_regex(&format!("^(?:{text})$")).map(Self::Regex)
        }
    }

    pub fn matches(&self, text: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Exact(exact) => exact == text,
            Self::Dotted(name) => {
                let mut rest = text.chars();
                name.chars().all(|wanted| rest.next().is_some_and(|c| c == wanted || wanted == '.'))
                    && rest.next().is_none()
            }
            Self::Regex(regex) => regex.is_match(text),
        }
    }
}

/// Compiles a user's regular expression, up to the size limit.
pub fn compile_regex(pattern: &str) -> Result<Regex, Diagnostic> {
    RegexBuilder::new(&with_ascii_classes(pattern))
        .size_limit(REGEX_BYTES)
        .build()
        .map_err(|error| Diagnostic::new("this is not a usable regular expression").cause(error))
}

/// In Go, `\w` and `\d` are ASCII. Unicode's are so large that `\w{63}` would pass the limit.
fn with_ascii_classes(pattern: &str) -> String {
    let mut rewritten = String::new();
    let mut rest = pattern.chars();
    while let Some(c) = rest.next() {
        let escaped = if c == '\\' { rest.next() } else { None };
        match escaped {
            Some('d') => rewritten += "[[:digit:]]",
            Some('D') => rewritten += "[[:^digit:]]",
            Some('w') => rewritten += "[[:word:]]",
            Some('W') => rewritten += "[[:^word:]]",
            _ => rewritten.extend([c].into_iter().chain(escaped)),
        }
    }
    rewritten
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_are_ascii_as_in_go() {
        for (pattern, text, is_match) in [
            (r"[\w-]{1,253}", "web-1", true),
            (r"[\w-.]+", "a-b.c", true),
            (r"\w", "é", false),
            (r"\d\D\W", "1a-", true),
            (r"[^\d]", "1", false),
            (r"\\w\.", r"\w.", true),
        ] {
            assert_eq!(Pattern::new(pattern).unwrap().matches(text), is_match, "{pattern}");
        }
    }

    #[test]
    fn an_expression_past_the_size_limit_is_refused() {
        let fault = Pattern::new("(a{1000}){1000}").unwrap_err().text();
        assert!(fault.contains(&format!("limit of {REGEX_BYTES} bytes")), "{fault}");
    }
}
