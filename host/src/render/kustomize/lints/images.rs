//! Entries of `images` that miss their image, or that damage it.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::diagnostic::Diagnostic;
use crate::render::kustomize::Dialect;
use crate::render::kustomize::context::KustomizationContext;
use crate::render::kustomize::customize::images::split;
use crate::render::kustomize::kustomization::Image;
use crate::resource::{Located, Text};

/// A long list of mirrors cannot be compared with every image. Past this many comparisons in all,
/// an entry is compared only with its neighbours in each order.
const COMPARISONS: usize = 100_000;
const FEWEST_NEIGHBOURS: usize = 32;

/// The names of the images in a build.
pub struct Names<'a> {
    sorted: Vec<&'a str>,
    /// Sorted by how they end, which finds a name whose slip is near its start.
    sorted_backwards: Vec<&'a str>,
    by_last_part: FxHashMap<&'a str, &'a str>,
    /// On each side.
    neighbours: usize,
}

impl<'a> Names<'a> {
    pub fn of(images: &'a BTreeSet<Text>, entries: usize) -> Self {
        let sorted = Vec::from_iter(BTreeSet::from_iter(images.iter().map(|image| split(image).0)));
        let mut sorted_backwards = sorted.clone();
        sorted_backwards.sort_by(|a, b| a.bytes().rev().cmp(b.bytes().rev()));
        let by_last_part = sorted.iter().rev().map(|name| (last_part(name), *name)).collect();
        let neighbours = (COMPARISONS / 4 / entries).max(FEWEST_NEIGHBOURS);
        Self { sorted, sorted_backwards, by_last_part, neighbours }
    }

    /// Those that start or end most like `typed`.
    fn near(&self, typed: &str) -> BTreeSet<&'a str> {
        let forwards = self.sorted.partition_point(|name| *name < typed);
        let backwards = self
            .sorted_backwards
            .partition_point(|name| name.bytes().rev().lt(typed.bytes().rev()));
        let places = [(&self.sorted, forwards), (&self.sorted_backwards, backwards)];
        let near = places.into_iter().flat_map(|(names, at)| {
            let start = at
                .saturating_sub(self.neighbours)
                .min(names.len().saturating_sub(2 * self.neighbours));
            names[start..].iter().take(2 * self.neighbours)
        });
        near.copied().collect()
    }
}

/// For an `entry` that matches none of `images`.
///
/// Bases, and trees written for dialect 3, often keep entries for images that they no longer have.
/// There only a misspelling counts.
pub fn unmatched(
    context: KustomizationContext<'_>,
    entry: &Located<Image>,
    images: &Names<'_>,
) -> Option<Diagnostic> {
    // A name with a var in it is not yet the name of an image.
    if images.sorted.is_empty() || entry.name.contains("$(") {
        return None;
    }
    let warning = Diagnostic::new(format!("the image `{}` matches none in the build", entry.name))
        .at(entry.name.origin);
    let wanted = split(&entry.name).0;
    let names = images.near(wanted);
    if let Some(name) = names.iter().find(|name| is_misspelling(wanted, name)) {
        return Some(warning.hint(format!("did you mean `{name}`?")));
    }
    if !context.is_top || context.dialect() == Dialect::V3 {
        return None;
    }
    if let Some(name) = images.by_last_part.get(last_part(wanted)) {
        return Some(warning.hint(format!("write the name that it has after its bases: `{name}`")));
    }
    // A list of mirrors may well name images that are not in use.
    let sets_version =
        [&entry.new_tag, &entry.tag_suffix, &entry.digest].iter().any(|it| !it.is_empty());
    sets_version.then(|| warning.suggest(wanted, names))
}

fn is_misspelling(typed: &str, name: &str) -> bool {
    let slips = (last_part(name).len() / 5).min(2);
    typed.len().abs_diff(name.len()) <= slips
        && (1..=slips).contains(&strsim::osa_distance(typed, name))
}

fn last_part(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

pub fn second_tag(entry: &Located<Image>) -> Diagnostic {
    Diagnostic::new(format!("as in kustomize, this gives `{}` two tags", entry.name))
        .at(entry.origin)
        .hint("write a tag only under `newTag`, and a digest only under `digest`")
}
