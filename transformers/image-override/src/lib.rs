//! Finds image references wherever they are written, rewrites them, and reports each one.
//!
//! A string counts as a reference by its shape and by the key that holds it (`key`). `scan` walks
//! objects and the documents inside them, `split` joins references that span several fields, and
//! `text` reads what is not YAML. Only `products` knows of any particular program.

mod defaults;
mod image;
mod key;
mod products;
mod rules;
mod scan;
mod split;
#[cfg(test)]
mod tests;
mod text;

use std::collections::BTreeSet;

use kfx_sdk::prelude::*;

use crate::rules::{ImageRule, RegistryRule, Rules};
use crate::scan::Scan;

transformer!(run);

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Settings {
    /// New names, tags or digests for single images, as in a kustomization.
    images: Vec<ImageRule>,
    /// Moves everything under one registry or path to another.
    registries: Vec<RegistryRule>,
    /// Where every other image is: `busybox:1` goes to `MIRROR/docker.io/library/busybox:1`.
    mirror: String,
    /// Secrets to add to the `imagePullSecrets` of every pod spec.
    pull_secrets: Vec<String>,
    /// Fail, instead of warning, on what may be an image and cannot be rewritten safely.
    strict: bool,
}

fn run(settings: Settings, items: &Items) -> Result<()> {
    let rules = Rules::new(&settings)?;
    let mut found = Vec::new();
    let mut scan_with = |object: &Object, visit: &dyn Fn(&mut Scan, &[Found])| {
        let mut scan = Scan::new(object, &rules, &settings);
        visit(&mut scan, &found);
        found.extend(scan.found);
    };
    for object in items.iter().filter(|o| o.may_hold_pods() || o.is("", "ConfigMap")) {
        scan_with(&object, &|scan, _| scan.value(&mut object.edit()));
    }
    // A script's default takes its tag from the same image elsewhere in the list.
    for object in items.iter().filter(defaults::may_have_some) {
        scan_with(&object, &|scan, found| defaults::make_explicit(scan, found));
    }

    for Found { from, to } in &found {
        items.report("image", json!({"from": from.to_string(), "to": to.to_string()}));
    }
    for setting in rules.unmatched() {
        items.warn(format!("{setting} matched no image"));
    }
    if !settings.pull_secrets.is_empty() {
        add_pull_secrets(&settings.pull_secrets, items);
    }
    Ok(())
}

/// A reference, before and after.
struct Found {
    from: image::Image,
    to: image::Image,
}

fn add_pull_secrets(names: &[String], items: &Items) {
    let mut users = Vec::new();
    for object in items.writable() {
        for mut pod in object.edit().pods() {
            names.iter().for_each(|name| pod.add_pull_secret(name));
            users.push(object.clone());
        }
    }
    if users.is_empty() {
        items.warn("`pullSecrets` matched no pod spec");
    }
    let namespaces = BTreeSet::from_iter(users.iter().filter_map(Object::namespace));
    for name in names {
        let secret = |namespace| Ref::new("v1", "Secret", name).within(namespace);
        let lacking = namespaces.iter().copied().filter(|ns| items.find(&secret(*ns)).is_none());
        let lacking = Vec::from_iter(lacking).join(", ");
        if !lacking.is_empty() {
            items.info(format!("the pull secret `{name}` must also exist in {lacking}"));
        }
    }
}
