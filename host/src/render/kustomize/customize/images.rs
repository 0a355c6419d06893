//! Changes the names, tags and digests of images.
//!
//! kustomize finds a container's image twice, by search and by field spec, and so adds a
//! `tagSuffix` twice. Here an entry changes a field once.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;

use crate::diagnostic::{Diagnostic, Origin};
use crate::render::kustomize::Dialect;
use crate::render::kustomize::context::KustomizationContext;
use crate::render::kustomize::kustomization::Image;
use crate::render::kustomize::lints;
use crate::render::kustomize::model::rewrite::{self, Rewritten};
use crate::render::kustomize::model::{Budget, Resources, Tracked};
use crate::render::kustomize::specs::Specs;
use crate::resource::{Cause, Located, Node, Pattern, PatternSet, Text, Value};
use crate::ui::Warnings;

const CONTAINER_LISTS: [&str; 2] = ["containers", "initContainers"];

pub fn set(
    context: KustomizationContext<'_>,
    entries: &[&Located<Image>],
    specs: &Specs,
    resources: &mut Resources,
) -> Result<()> {
    let dialect = context.dialect();
    let rules: Vec<Rule<'_>> =
        entries.iter().filter_map(|entry| Rule::new(entry, dialect, context.warnings())).collect();
    let names: PatternSet = rules.iter().map(|rule| &rule.name).collect();
    let next_match = |image: &str, done: usize| {
        let candidates = spellings(image, dialect).flat_map(|name| names.candidates(name));
        candidates.filter(|&number| number >= done && rules[number].matches(image)).min()
    };
    let fields = Fields { specs, dialect };
    let first = Cause::new("images", entries.first().map_or(Origin::UNKNOWN, |entry| entry.origin));
    resources.edit_all(|tracked| {
        if tracked.id().gvk.is_crd() {
            return Ok(());
        }
        let (mut images, mut done) = (fields.list(tracked, &first)?, 0);
        // Each entry sees what the earlier ones have made.
        while let Some(number) = images.iter().filter_map(|it| next_match(it, done)).min() {
            let rule = &rules[number];
            let cause = Cause::new("images", rule.entry.origin);
            fields.visit(tracked, &cause, &mut |image| rule.apply(image, context.budget))?;
            (images, done) = (fields.list(tracked, &cause)?, number + 1);
        }
        Ok(())
    })?;
    let damaging = rules.iter().filter(|rule| rule.gave_two_tags.load(Relaxed));
    context.lint(damaging.map(|rule| lints::images::second_tag(rule.entry)));
    let unmatched: Vec<_> = rules.iter().filter(|rule| !rule.has_matched.load(Relaxed)).collect();
    if !unmatched.is_empty() {
        let images = fields.list_all(resources, &first)?;
        let names = lints::images::Names::of(&images, unmatched.len());
        context.lint(
            unmatched
                .iter()
                .filter_map(|rule| lints::images::unmatched(context, rule.entry, &names)),
        );
    }
    Ok(())
}

/// The fields that hold images.
struct Fields<'a> {
    specs: &'a Specs,
    dialect: Dialect,
}

impl Fields<'_> {
    fn list_all(&self, resources: &Resources, cause: &Cause) -> Result<BTreeSet<Text>> {
        let mut images = BTreeSet::new();
        for tracked in resources.iter().filter(|tracked| !tracked.id().gvk.is_crd()) {
            images.extend(self.list(&mut tracked.clone(), cause)?);
        }
        Ok(images)
    }

    fn list(&self, tracked: &mut Tracked, cause: &Cause) -> Result<Vec<Text>> {
        let mut images = Vec::new();
        self.visit(tracked, cause, &mut |image| {
            images.extend(image.as_scalar().map(|image| image.text.clone()));
            Ok(None)
        })?;
        Ok(images)
    }

    fn visit(
        &self,
        tracked: &mut Tracked,
        cause: &Cause,
        change: &mut dyn FnMut(&Node) -> Rewritten,
    ) -> Result<()> {
        tracked.rewrite(cause, |body| self.search(body, change))?;
        let gvk = tracked.id().gvk.clone();
        for spec in self.specs.selecting(&gvk) {
            let mut steps = spec.path.rsplit('/').map(|step| step.trim_end_matches("[]"));
            let is_searched = self.dialect == Dialect::V5
                && steps.next() == Some("image")
                && steps.next().is_some_and(|list| CONTAINER_LISTS.contains(&list));
            // The walk still runs, since it turns a null list into an empty one.
            tracked.rewrite(cause, |body| {
                spec.update(body, self.dialect, &mut |image| {
                    if is_searched { Ok(None) } else { change(image) }
                })
            })?;
        }
        Ok(())
    }

    /// Visits the image of each item of every list of containers.
    fn search(&self, node: &Node, change: &mut dyn FnMut(&Node) -> Rewritten) -> Rewritten {
        let Value::Map(map) = &node.value else {
            return rewrite::children(node, |item| self.search(item, change));
        };
        let is_last =
            self.dialect == Dialect::V3 && CONTAINER_LISTS.iter().any(|key| map.get(key).is_some());
        rewrite::values(node, |key, value| {
            let deeper = if is_last { None } else { self.search(value, change)? };
            if !CONTAINER_LISTS.contains(&key.as_str()) {
                return Ok(deeper);
            }
            let changed = rewrite::items(deeper.as_ref().unwrap_or(value), |_, container| {
                let image = container.get("image").map_or(Ok(None), &mut *change)?;
                Ok(image.map(|image| rewrite::with(container, "image", image)))
            })?;
            Ok(changed.or(deeper))
        })
    }
}

struct Rule<'a> {
    entry: &'a Located<Image>,
    name: Pattern,
    dialect: Dialect,
    has_matched: AtomicBool,
    gave_two_tags: AtomicBool,
}

impl<'a> Rule<'a> {
    /// A name that is not a regular expression matches nothing, as in kustomize.
    fn new(entry: &'a Located<Image>, dialect: Dialect, warnings: &Warnings) -> Option<Self> {
        let unusable = |fault: Diagnostic| {
            fault
                .at(entry.name.origin)
                .hint("kustomize reads an image's `name` as one")
                .warn(warnings)
        };
        let name =
            Pattern::new(&entry.name).map_err(unusable).ok().filter(|_| !entry.name.is_empty())?;
        Some(Self { entry, name, dialect, has_matched: false.into(), gave_two_tags: false.into() })
    }

    fn matches(&self, image: &str) -> bool {
        spellings(image, self.dialect).any(|name| self.name.matches(name))
    }

    fn apply(&self, field: &Node, budget: &Budget) -> Rewritten {
        let Some(image) = field.text().filter(|image| self.matches(image)) else {
            return Ok(None);
        };
        let Image { new_name, new_tag, tag_suffix, digest, .. } = &self.entry.value;
        let (name, old_tag, old_digest) = split(image);
        let suffixed = format!("{old_tag}{tag_suffix}");
        let (tag, digest) = match self.dialect {
            Dialect::V3 if !digest.is_empty() => ("", digest.as_str()),
            _ if !new_tag.is_empty() || !digest.is_empty() => (new_tag.as_str(), digest.as_str()),
            Dialect::V5 if !tag_suffix.is_empty() => (suffixed.as_str(), ""),
            _ => (old_tag, old_digest),
        };
        let mut image = if new_name.is_empty() { name.to_owned() } else { new_name.clone() };
        for (mark, part) in [(":", tag), ("@", digest)] {
            if !part.is_empty() {
                image.extend([mark, part]);
            }
        }
        self.has_matched.store(true, Relaxed);
        self.gave_two_tags.fetch_or(split(&image).1.contains(':'), Relaxed);
        budget.string_over(field, &image, self.entry.origin).map(Some)
    }
}

/// What an entry's name may match: `image` with and without its tag and digest.
fn spellings(image: &str, dialect: Dialect) -> impl Iterator<Item = &str> {
    let is_allowed = |c: char| {
        c.is_ascii_alphanumeric()
            || "_.-".contains(c)
            || (dialect == Dialect::V5 && "{}".contains(c))
    };
    let without = |text: &'_ str, mark: &str| -> Option<usize> {
        let (before, after) = text.rsplit_once(mark)?;
        after.chars().all(is_allowed).then_some(before.len())
    };
    let undigested = without(image, "@sha256:");
    let tagged = undigested.filter(|_| dialect == Dialect::V5).unwrap_or(image.len());
    let untagged = without(&image[..tagged], ":");
    [Some(image.len()), undigested, untagged].into_iter().flatten().map(|end| &image[..end])
}

/// The name, the tag and the digest. A colon before the first slash is a port's.
pub fn split(image: &str) -> (&str, &str, &str) {
    let (tagged, digest) = image.split_once('@').unwrap_or((image, ""));
    let path = tagged.find('/').unwrap_or(0);
    match tagged[path..].find(':') {
        Some(colon) => (&tagged[..path + colon], &tagged[path + colon + 1..], digest),
        None => (tagged, "", digest),
    }
}
