//! Which images a change replaces, adds and drops, by the fields that are called `image`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;

use super::Change;
use crate::cluster::is_crd;
use crate::resource::{Fields, Node, Redactor};
use crate::text::without_passwords;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct ImageChange {
    pub from: Option<String>,
    pub to: Option<String>,
}

/// An image, with the name of the container that has it.
type Use<'a> = (&'a str, &'a str);

/// Replaced images come first, and dropped ones last.
pub fn changes(changes: &[Change], redactor: &Redactor) -> Vec<ImageChange> {
    let (mut replaced, mut gone, mut new) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    // The data of a Secret may have any key.
    for change in
        changes.iter().filter(|it| !is_crd(it.identity()) && it.identity().kind != "Secret")
    {
        let [before, after] = [&change.forms.before, &change.forms.after].map(|side| {
            let mut uses = BTreeSet::new();
            side.iter().for_each(|body| collect(body, &mut uses));
            uses
        });
        let [old_images, new_images] =
            [&before, &after].map(|uses| BTreeSet::from_iter(uses.iter().map(|&(_, image)| image)));
        let ended = BTreeMap::from_iter(before.difference(&after).copied());
        for &(container, image) in after.difference(&before) {
            match ended.get(container) {
                Some(&old) => _ = replaced.insert((old, image)),
                None => new.extend(Some(image).filter(|image| !old_images.contains(image))),
            }
        }
        gone.extend(old_images.difference(&new_images));
    }
    // An object that has a new name takes its image along.
    let (mut gone, mut new): (BTreeSet<&str>, BTreeSet<&str>) = (&gone - &new, &new - &gone);
    for (old, image) in &replaced {
        gone.remove(old);
        new.remove(image);
    }
    let mut by_repository = BTreeMap::from_iter(gone.iter().map(|&old| (repository(old), old)));
    for image in new.clone() {
        if let Some(old) = by_repository.remove(repository(image)) {
            replaced.insert((old, image));
            gone.remove(old);
            new.remove(image);
        }
    }
    let all = (replaced.into_iter().map(|(from, to)| (Some(from), Some(to))))
        .chain(new.into_iter().map(|to| (None, Some(to))))
        .chain(gone.into_iter().map(|from| (Some(from), None)));
    let shown = |image: &str| without_passwords(&redactor.redact(image));
    all.map(|(from, to)| ImageChange { from: from.map(shown), to: to.map(shown) }).collect()
}

fn collect<'a>(node: &'a Node, uses: &mut BTreeSet<Use<'a>>) {
    let image = node.field("image").str();
    if !image.is_empty() && !image.contains(char::is_whitespace) {
        uses.insert((node.field("name").str(), image));
    }
    node.entries().map(|(_, value)| value).chain(node.items()).for_each(|it| collect(it, uses));
}

/// The tag and the digest of `image`, with their separators.
pub fn version(image: &str) -> &str {
    &image[repository(image).len()..]
}

/// `image` without its tag and digest.
fn repository(image: &str) -> &str {
    let name = image.split('@').next().unwrap_or(image);
    name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(name, |(name, _)| name)
}

/// With as much of its digest as Docker shows.
fn abbreviated(image: &str) -> &str {
    const DIGEST: &str = "@sha256:";
    image.find(DIGEST).and_then(|start| image.get(..start + DIGEST.len() + 12)).unwrap_or(image)
}

impl fmt::Display for ImageChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [from, to] = [&self.from, &self.to].map(|image| image.as_deref().map(abbreviated));
        match (from, to) {
            (Some(from), Some(to))
                if repository(from) == repository(to) && repository(to) != to =>
            {
                write!(f, "{from} -> {}", version(to).trim_start_matches(':'))
            }
            (Some(from), Some(to)) => write!(f, "{from} -> {to}"),
            (None, to) => write!(f, "+ {}", to.unwrap_or_default()),
            (from, None) => write!(f, "- {}", from.unwrap_or_default()),
        }
    }
}
