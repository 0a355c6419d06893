//! Entries of `images` that miss their image, or that damage it.

use std::collections::BTreeSet;

use crate::diagnostic::Diagnostic;
use crate::render::kustomize::Dialect;
use crate::render::kustomize::context::KustomizationContext;
use crate::render::kustomize::customize::images::split;
use crate::render::kustomize::kustomization::Image;
use crate::resource::{Located, Text};

/// For an `entry` that matches none of `images`.
///
/// Bases, and trees written for dialect 3, often keep entries for images that they no longer have.
/// There only a misspelling counts.
pub fn unmatched(
    context: KustomizationContext<'_>,
    entry: &Located<Image>,
    images: &BTreeSet<Text>,
) -> Option<Diagnostic> {
    // A name with a var in it is not yet the name of an image.
    if images.is_empty() || entry.name.contains("$(") {
        return None;
    }
    let warning = Diagnostic::new(format!("the image `{}` matches none in the build", entry.name))
        .at(entry.name.origin);
    let wanted = split(&entry.name).0;
    let names = BTreeSet::from_iter(images.iter().map(|image| split(image).0));
    if let Some(name) = names.iter().find(|name| is_misspelling(wanted, name)) {
        return Some(warning.hint(format!("did you mean `{name}`?")));
    }
    if !context.is_top || context.dialect() == Dialect::V3 {
        return None;
    }
    if let Some(name) = names.iter().find(|name| last_part(name) == last_part(wanted)) {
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
