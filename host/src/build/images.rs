//! What the steps of `image-override` reported, read across all of them.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Build;
use crate::diagnostic::Diagnostic;
use crate::resource::Object;
use crate::transform::StepOutcome;
use crate::ui::Warnings;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Pair {
    pub from: String,
    pub to: String,
}

#[derive(Deserialize)]
struct Report {
    #[serde(flatten)]
    pair: Pair,
    /// `mirror` moved it, and its name did not show that it was in a mirror before.
    #[serde(default)]
    mirrored: bool,
}

fn reports(step: &StepOutcome) -> impl Iterator<Item = Report> {
    let reports = step.reports.iter().filter(|report| report.topic == "image");
    reports.filter_map(|report| serde_json::from_str(&report.data.to_json()).ok())
}

/// Each image as upstream wrote it, with the one that will be pulled. The last step must be one
/// that changed nothing, and reported all that it saw.
pub fn pulled(build: &Build) -> BTreeSet<Pair> {
    let Some((last, earlier)) = build.steps.split_last() else { return BTreeSet::new() };
    let objects = LazyCell::new(|| Vec::from_iter(build.objects.iter().map(Object::to_json)));
    let is_written = |image: &str| objects.iter().any(|object| contains_whole(object, image));
    let mut pairs = rewrites(last);
    for step in earlier.iter().rev() {
        let rewrites = rewrites(step);
        // At a company's registry, a reference may no longer look like one.
        let unseen = rewrites.iter().filter(|rewrite| {
            let is_seen = pairs.iter().any(|pair| pair.from == rewrite.to || pair.to == rewrite.to);
            rewrite.from != rewrite.to && !is_seen && is_written(&rewrite.to)
        });
        let unseen = Vec::from_iter(unseen.cloned());
        pairs = trace_back(pairs, &rewrites);
        pairs.extend(unseen);
    }
    pairs
}

fn rewrites(step: &StepOutcome) -> BTreeSet<Pair> {
    reports(step).map(|report| report.pair).collect()
}

fn contains_whole(text: &str, image: &str) -> bool {
    let continues = |c: char| c.is_ascii_alphanumeric() || "._-:@/".contains(c);
    text.split(image).skip(1).any(|rest| !rest.starts_with(continues))
}

/// Gives each pair the `from` that its own had before an `earlier` step rewrote it.
fn trace_back(pairs: BTreeSet<Pair>, earlier: &BTreeSet<Pair>) -> BTreeSet<Pair> {
    let mut traced = BTreeSet::new();
    for pair in pairs {
        let mut sources = earlier.iter().filter(|rewrite| rewrite.to == pair.from).peekable();
        if sources.peek().is_none() {
            traced.insert(pair.clone());
        }
        traced.extend(
            sources.map(|rewrite| Pair { from: rewrite.from.clone(), to: pair.to.clone() }),
        );
    }
    traced
}

/// A step cannot see that an image is where an earlier one put it, unless its name shows that.
pub(super) fn warn_of_stacked_mirrors(steps: &[StepOutcome], warnings: &Warnings) {
    let reporting = Vec::from_iter(steps.iter().filter(|step| !step.reports.is_empty()));
    if reporting.len() < 2 {
        return;
    }
    let mut moved = BTreeSet::new();
    for step in reporting {
        let reports = Vec::from_iter(reports(step));
        let is_stacked = |report: &&Report| report.mirrored && moved.contains(&report.pair.from);
        if let Some(Report { pair, .. }) = reports.iter().find(is_stacked) {
            let message = "`mirror` is laid over images that an earlier step has moved already";
            Diagnostic::new(format!("{message}, such as {}", pair.from))
                .at(step.origin)
                .hint("to move them instead, name their registry as `from` under `registries`")
                .warn(warnings);
        }
        let pairs = reports.into_iter().map(|report| report.pair);
        moved.extend(pairs.filter(|pair| pair.from != pair.to).map(|pair| pair.to));
    }
}
