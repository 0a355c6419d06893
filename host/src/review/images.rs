//! Which images a change replaces, adds and drops, by the fields that are called `image`.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;

use super::Change;
use crate::cluster::is_crd;
use crate::resource::{Fields, Node};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct ImageChange {
    pub from: Option<String>,
    pub to: Option<String>,
}

/// Replaced images come first, and dropped ones last.
pub fn changes(changes: &[Change]) -> Vec<ImageChange> {
    let (mut found, mut gone, mut new) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    // The data of a Secret may have any key.
    for change in
        changes.iter().filter(|it| !is_crd(it.identity()) && it.identity().kind != "Secret")
    {
        let [before, after] = [&change.forms.before, &change.forms.after].map(|side| {
            let mut images = Vec::new();
            side.iter().for_each(|body| collect(body, &mut images));
            images
        });
        let dropped =
            Vec::from_iter(before.iter().filter(|it| after.iter().all(|other| other.1 != it.1)));
        for &(holder, image) in after.iter().filter(|it| !before.contains(it)) {
            match before.iter().find(|old| old.0 == holder && !after.contains(old)) {
                Some(&(_, old)) => found.insert((old, image)),
                None => before.iter().all(|old| old.1 != image) && new.insert(image),
            };
        }
        gone.extend(dropped.into_iter().map(|&(_, image)| image));
    }
    // An object that has a new name takes its image along.
    let moved = Vec::from_iter(gone.intersection(&new).copied());
    gone.retain(|image| !moved.contains(image) && found.iter().all(|pair| pair.0 != *image));
    new.retain(|image| !moved.contains(image) && found.iter().all(|pair| pair.1 != *image));
    for image in new.clone() {
        if let Some(old) = gone.iter().copied().find(|old| repository(old) == repository(image)) {
            found.insert((old, image));
            gone.remove(old);
            new.remove(image);
        }
    }
    let pairs = found.into_iter().map(|(from, to)| (Some(from), Some(to)));
    let all = pairs
        .chain(new.into_iter().map(|to| (None, Some(to))))
        .chain(gone.into_iter().map(|from| (Some(from), None)));
    all.map(|(from, to)| ImageChange { from: from.map(Into::into), to: to.map(Into::into) })
        .collect()
}

/// Each image, with the name of the container that has it.
fn collect<'a>(node: &'a Node, images: &mut Vec<(&'a str, &'a str)>) {
    let image = node.field("image").str();
    if !image.is_empty() && !image.contains(char::is_whitespace) {
        images.push((node.field("name").str(), image));
    }
    node.entries().map(|(_, value)| value).chain(node.items()).for_each(|it| collect(it, images));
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
                write!(f, "{from} -> {}", to[repository(to).len()..].trim_start_matches(':'))
            }
            (Some(from), Some(to)) => write!(f, "{from} -> {to}"),
            (None, to) => write!(f, "+ {}", to.unwrap_or_default()),
            (from, None) => write!(f, "- {}", from.unwrap_or_default()),
        }
    }
}
