//! References that are spread over several fields: a name beside its tag, or names under a hub.
//!
//! The program joins the fields itself, so a tag must never move into a name.

use std::collections::BTreeSet;

use kfx_sdk::prelude::*;

use crate::image::Image;
use crate::key::{Evidence, words};
use crate::scan::{Field, Scan};
use crate::{Found, products};

/// Words that a tag's key may have beyond those of its name's, as in `defaultGpuImageVersion`.
const FILLER_WORDS: [&str; 6] = ["default", "gpu", "image", "name", "repo", "repository"];

impl Scan<'_> {
    /// Rewrites each name that has its tag or its registry in another field, and returns the
    /// places of the fields that it has dealt with.
    pub fn split(&mut self, fields: &mut [Field], parent: &str) -> BTreeSet<usize> {
        let mut done = BTreeSet::new();
        for name in 0..fields.len() {
            let key = &fields[name].0;
            let is_name = key == "name" && !fields.iter().any(|(other, _)| other == "repository");
            let evidence = Evidence::of(if is_name { "repository" } else { key }, parent);
            let Some(written) =
                fields[name].1.as_str().filter(|_| evidence == Evidence::NamesImage)
            else {
                continue;
            };
            let is_set = |&i: &usize| scalar(fields[i].1).is_some();
            let set = || (0..fields.len()).filter(is_set);
            let tags = Vec::from_iter(set().filter(|&i| is_tag_of(&fields[i].0, key)));
            let takes_registry = matches!(key.as_str(), "repository" | "name" | "image");
            let registry = set().find(|&i| fields[i].0 == "registry" && takes_registry);
            let prefix = registry.and_then(|i| scalar(fields[i].1)).map(|host| host + "/");
            let image = Image::parse(&(prefix.unwrap_or_default() + written));
            let under_hub = self.has_hub && !written.contains('/');
            if let Some(image) = image.filter(|image| !image.has_version() && !under_hub)
                && (registry.is_some() || !tags.is_empty())
            {
                self.rewrite_parts(fields, &image, Parts { name, registry, tags: &tags });
                done.extend(tags.into_iter().chain(registry).chain([name]));
            }
        }
        done
    }

    fn rewrite_parts(&mut self, fields: &mut [Field], image: &Image, parts: Parts) {
        let mut tags = Vec::from_iter(parts.tags.iter().map(|&i| self.tag(fields[i].1)));
        tags.resize(tags.len().max(1), None);
        let versions = tags.into_iter().map(|tag| Image { tag, ..image.clone() });
        let versions = Vec::from_iter(versions.map(|from| (self.rewrite(&from), from)));
        let name = versions[0].0.name.clone();
        for (wanted, from) in versions {
            let mut to = Image { name: name.clone(), ..from.clone() };
            if let ([place], Some(tag), None) = (parts.tags, &wanted.tag, &wanted.digest)
                && wanted.tag != from.tag
            {
                *fields[*place].1 = tag.as_str().into();
                to.tag = Some(tag.clone());
            }
            if to != wanted {
                self.complain(format!("`{from}` is split over fields that cannot say `{wanted}`"));
            }
            self.found.push(Found { from, to });
        }
        if name == image.name {
            return;
        }
        let full = Image { name: name.clone(), ..image.clone() }.full_name();
        match (parts.registry, full.split_once('/')) {
            (Some(registry), Some((host, path))) => {
                (*fields[registry].1, *fields[parts.name].1) = (host.into(), path.into());
            }
            _ => *fields[parts.name].1 = name.into(),
        }
    }

    /// A tag that is not one, such as a variable, does not stop the name from moving.
    fn tag(&self, field: &Value) -> Option<String> {
        let tag = scalar(field)?;
        if Image::parse(&format!("image:{tag}")).is_none() {
            self.object.debug(format!("`{tag}` is not a tag, so its image is listed without one"));
            return None;
        }
        Some(tag)
    }

    /// Rewrites a `hub`, which is the prefix of the bare `image`s in the maps beside it, as in
    /// Istio's charts.
    pub fn hub(&mut self, map: &mut Value) {
        let Some((hub, sample)) = hub_of(map) else { return };
        let moved = self.relocate(&sample).name;
        let new_hub = moved.rsplit_once('/').map_or(&*hub, |(hub, _)| hub);
        let tag = self.tag(&map["tag"]);
        for (pointer, name) in bare_names(map) {
            let from = Image { name: format!("{hub}/{name}"), tag: tag.clone(), digest: None };
            let to = self.rewrite(&from);
            if to != (Image { name: format!("{new_hub}/{name}"), ..from.clone() }) {
                // A name with a slash is taken as a whole reference.
                *map.pointer_mut(&pointer).expect("just found") = to.to_string().into();
            }
            self.found.push(Found { from, to });
        }
        map["hub"] = new_hub.into();
        if let Some(Value::Array(secrets)) = map.get_mut("imagePullSecrets")
            && self.object.is_writable()
        {
            let wanted = self.settings.pull_secrets.iter().map(|name| json!(name));
            let missing = Vec::from_iter(wanted.filter(|name| !secrets.contains(name)));
            secrets.extend(missing);
        }
    }
}

/// Where the parts of one reference are, among the fields.
#[derive(Clone, Copy)]
struct Parts<'a> {
    name: usize,
    registry: Option<usize>,
    tags: &'a [usize],
}

pub fn has_hub(value: &Value) -> bool {
    hub_of(value).is_some() || value.as_object().is_some_and(|map| map.values().any(has_hub))
}

/// The map's hub, and an image under it.
fn hub_of(map: &Value) -> Option<(String, Image)> {
    let hub = map["hub"].as_str()?;
    let sample = Image::parse(&format!("{hub}/image"))?;
    let is_hub = !map["tag"].is_null() || sample.host().is_some_and(products::is_registry);
    is_hub.then(|| (hub.into(), sample))
}

fn bare_names(map: &Value) -> Vec<(String, String)> {
    let images = pointer::scalars(map).into_iter().filter(|(at, _)| at.ends_with("/image"));
    let bare = images.filter_map(|(at, value)| {
        let image = Image::parse(value.as_str()?)?;
        (!image.has_version() && !image.name.contains('/')).then_some((at, image.name))
    });
    bare.collect()
}

fn is_tag_of(key: &str, name_key: &str) -> bool {
    let mut own = words(key);
    // A bare `version` is more often the program's than the image's.
    let is_tag = match own.pop().as_deref() {
        Some("tag") => true,
        Some("version") => own.iter().any(|word| word == "image"),
        _ => false,
    };
    let stem = |mut words: Vec<String>| {
        words.retain(|word| !FILLER_WORDS.contains(&word.as_str()));
        words
    };
    is_tag && stem(own) == stem(words(name_key))
}

/// The text of a string or a number, unless it is empty.
fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}
