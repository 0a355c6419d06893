//! Picks a chart's version by a range, as Helm does.

use std::sync::LazyLock;

use regex::Regex;
use semver::{Prerelease, Version, VersionReq};

use crate::diagnostic::Diagnostic;

pub fn is_exact(range: &str) -> bool {
    Version::parse(range.trim_start_matches('v')).is_ok()
}

pub fn is_in_range(version: &str, range: &str) -> bool {
    newest("", range, [version].into_iter()).is_ok()
}

pub fn newest<'a>(
    chart: &str,
    range: &str,
    all: impl Iterator<Item = &'a str>,
) -> Result<&'a str, Diagnostic> {
    let all = Vec::from_iter(all);
    if let Some(exact) = all.iter().find(|version| **version == range) {
        return Ok(exact);
    }
    let alternatives: Option<Vec<_>> = range.split("||").map(comparisons).collect();
    let alternatives = alternatives.ok_or_else(|| {
        Diagnostic::new(format!("`{range}` is neither a version of {chart} nor a range"))
            .hint("write it as in 1.2.3, 1.2.x, ^1.2.0 or `>=1.2 <2`")
    })?;
    let mut parsed = Vec::from_iter(
        all.iter()
            .filter_map(|&text| Some((Version::parse(text.trim_start_matches('v')).ok()?, text))),
    );
    parsed.sort_by(|a, b| b.cmp(a));
    let found =
        parsed.iter().find(|(version, _)| alternatives.iter().any(|all| admits(all, version)));
    found.map(|(_, text)| *text).ok_or_else(|| {
        let newest = Vec::from_iter(parsed.iter().take(5).map(|(_, text)| *text)).join(", ");
        let wanted = if range.is_empty() { "that is no pre-release" } else { range };
        Diagnostic::new(format!("{chart} has no version {wanted}"))
            .hint(format!("the newest are: {newest}"))
    })
}

struct Comparison {
    requirement: VersionReq,
    is_negated: bool,
}

/// A pre-release counts only if the range names one.
fn admits(all: &[Comparison], version: &Version) -> bool {
    let names_one =
        all.iter().flat_map(|it| &it.requirement.comparators).any(|it| !it.pre.is_empty());
    let holds = |Comparison { requirement, is_negated }: &Comparison| {
        // The crate compares a pre-release only with one of the same three numbers.
        let is_alike = requirement.comparators.iter().any(|it| {
            (it.major, it.minor, it.patch)
                == (version.major, Some(version.minor), Some(version.patch))
        });
        let pre = if is_alike { version.pre.clone() } else { Prerelease::EMPTY };
        requirement.matches(&Version { pre, ..version.clone() }) != *is_negated
    };
    (version.pre.is_empty() || names_one) && all.iter().all(holds)
}

/// Unlike Cargo's, Helm's ranges may lack commas, and a bare version is exact.
fn comparisons(range: &str) -> Option<Vec<Comparison>> {
    static TERM: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"([<>=!~^]*)\s*v?([^\s,<>=!~^]+)").expect("it is valid"));
    let range =
        range.split_once(" - ").map_or(range.to_owned(), |(low, high)| format!(">={low} <={high}"));
    let comparison = |term: regex::Captures<'_>| {
        let operator = match &term[1] {
            _ if ["*", "x", "X"].contains(&&term[2]) => "",
            "" | "!=" => "=",
            "~>" => "~",
            operator => operator,
        };
        let requirement = VersionReq::parse(&format!("{operator}{}", &term[2])).ok()?;
        Some(Comparison { requirement, is_negated: &term[1] == "!=" })
    };
    TERM.captures_iter(&range).map(comparison).collect()
}
