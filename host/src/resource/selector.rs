//! Label selectors in Kubernetes' syntax: `tier=web,env in (dev, test),!legacy`.

use std::str::FromStr;

use super::{Fields, Map, Node};
use crate::diagnostic::Diagnostic;

/// The empty selector matches everything.
#[derive(Clone, Debug, Default)]
pub struct Selector(Vec<Requirement>);

#[derive(Clone, Debug)]
struct Requirement {
    key: String,
    test: Test,
}

#[derive(Clone, Debug)]
enum Test {
    Exists,
    Absent,
    In(Vec<String>),
    NotIn(Vec<String>),
    Above(i64),
    Below(i64),
}

impl Selector {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each key that a match must have, with the values that it may have if those are listed.
    pub fn required(&self) -> impl Iterator<Item = (&str, Option<&[String]>)> {
        self.0.iter().filter_map(|Requirement { key, test }| match test {
            Test::In(values) => Some((key.as_str(), Some(values.as_slice()))),
            Test::Exists | Test::Above(_) | Test::Below(_) => Some((key.as_str(), None)),
            Test::Absent | Test::NotIn(_) => None,
        })
    }

    pub fn matches(&self, labels: Option<&Map>) -> bool {
        self.0.iter().all(|Requirement { key, test }| {
            let label = labels.and_then(|labels| labels.get(key));
            let value = label.map(|label| Node::text(label).unwrap_or_default());
            let is_among = |values: &[String]| values.iter().any(|v| Some(v.as_str()) == value);
            let number = || value?.parse::<i64>().ok();
            match test {
                Test::Exists => value.is_some(),
                Test::Absent => value.is_none(),
                Test::In(values) => is_among(values),
                Test::NotIn(values) => !is_among(values),
                Test::Above(bound) => number().is_some_and(|number| number > *bound),
                Test::Below(bound) => number().is_some_and(|number| number < *bound),
            }
        })
    }
}

impl FromStr for Selector {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let mut in_set = false;
        let ends_requirement = |c: char| {
            in_set = (in_set || c == '(') && c != ')';
            c == ',' && !in_set
        };
        let requirements: Option<_> = text.split(ends_requirement).map(requirement).collect();
        requirements.map(Self).ok_or_else(|| {
            Diagnostic::new(format!("`{text}` is not a selector"))
                .hint("write it as for kubectl, such as `tier=web,env in (dev, test),!legacy`")
        })
    }
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_./".contains(c)
}

fn word(text: &str) -> Option<String> {
    Some(text.trim()).filter(|word| word.chars().all(is_word)).map(Into::into)
}

fn set(text: &str) -> Option<Vec<String>> {
    text.trim().strip_prefix('(')?.strip_suffix(')')?.split(',').map(word).collect()
}

fn requirement(text: &str) -> Option<Requirement> {
    let text = text.trim();
    let (key, test) = match text.strip_prefix('!') {
        Some(key) => (key, Test::Absent),
        None => {
            let (key, rest) = text.split_at(text.find(|c| !is_word(c)).unwrap_or(text.len()));
            (key, test(rest.trim_start())?)
        }
    };
    Some(Requirement { key: word(key).filter(|key| !key.is_empty())?, test })
}

fn test(text: &str) -> Option<Test> {
    let operator =
        ["==", "=", "!=", ">", "<", "in", "notin"].into_iter().find(|op| text.starts_with(op));
    let operand = text[operator.map_or(0, str::len)..].trim();
    match operator {
        None => text.is_empty().then_some(Test::Exists),
        Some("!=") => Some(Test::NotIn(vec![word(operand)?])),
        Some(">") => operand.parse().ok().map(Test::Above),
        Some("<") => operand.parse().ok().map(Test::Below),
        Some("in") => set(operand).map(Test::In),
        Some("notin") => set(operand).map(Test::NotIn),
        Some(_) => Some(Test::In(vec![word(operand)?])),
    }
}

/// For a selector in the form that objects have it, with `matchLabels` and `matchExpressions`.
pub fn selects(selector: &Node, labels: &Node) -> bool {
    let holds = |requirement: &Node| {
        let label = labels.get(requirement.field("key").str());
        let is_in = label.is_some_and(|label| requirement.field("values").items().contains(label));
        match requirement.field("operator").str() {
            "In" => is_in,
            "NotIn" => !is_in,
            "Exists" => label.is_some(),
            "DoesNotExist" => label.is_none(),
            _ => true,
        }
    };
    selector.field("matchLabels").entries().all(|(key, value)| labels.get(key) == Some(value))
        && selector.field("matchExpressions").items().iter().all(holds)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_operator_matches_as_in_kubernetes() {
        let labels = Map::from_iter([("tier", "web"), ("example.com/rank", "3")]);
        for (selector, expected) in [
            ("", true),
            ("tier", true),
            ("!tier", false),
            ("tier == web, example.com/rank>2", true),
            ("tier in (db, web),example.com/rank<3", false),
            ("tier notin (db),env!=dev", true),
            ("env=", false),
        ] {
            assert_eq!(
                selector.parse::<Selector>().unwrap().matches(Some(&labels)),
                expected,
                "{selector}"
            );
        }
    }

    #[test]
    fn malformed_selectors_are_refused() {
        for selector in ["a,", "=b", "a in b", "a in (b", "a: b", "a>b", "!a=b", "é"] {
            assert!(selector.parse::<Selector>().is_err(), "{selector}");
        }
    }
}
