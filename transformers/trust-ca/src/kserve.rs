//! KServe's storage initializer, which downloads models in users' namespaces.
//!
//! If its config names a ConfigMap, KServe copies that there and mounts it. Most releases then use
//! it for S3 alone, so the container's template gets variables that name the same file.

use kfx_sdk::prelude::*;
use products::kserve::{
    BundleServes, STORAGE_CONTAINER, STORAGE_INITIALIZER, STORAGE_INITIALIZER_KEY as KEY, is_config,
};

use crate::variables::VARIABLES;
use crate::{ALL, NAME};

const BUNDLE: &str = "caBundleConfigMapName";
const DEFAULT_MOUNT_PATH: &str = "/etc/ssl/custom-certs";

pub fn is_template(object: &Object) -> bool {
    (object.group(), object.kind()) == STORAGE_CONTAINER
}

/// Returns the configs that now name our ConfigMap.
pub fn configure(items: &Items) -> Result<Vec<Object>> {
    let mut templates = Vec::from_iter(items.writable().filter(is_template));
    let mut configured = Vec::new();
    for config in items.writable().filter(is_config) {
        let Some(text) = config.data(KEY)? else { continue };
        let document =
            Document::parse(&text).with_context(|| format!("cannot read `{KEY}` of {config}"))?;
        let setting = |key| document.value()[key].as_str().filter(|text| !text.is_empty());
        let serves = setting("image").map(|image| STORAGE_INITIALIZER.rule(image, items));
        if serves == Some(&BundleServes::Nothing) && document.value().get(BUNDLE).is_none() {
            config.warn("this release cannot be given a CA for downloading models");
        } else if let Some(own) = setting(BUNDLE).filter(|name| *name != NAME) {
            config.warn(format!("keeps its own bundle, {own}, which may lack the CA"));
        } else {
            config.edit_data(KEY, |value| pointer::set(value, &pointer::join("", BUNDLE), NAME))?;
            if templates.is_empty() && serves == Some(&BundleServes::S3) {
                let kind = STORAGE_CONTAINER.1;
                config.warn(format!("only downloads from S3 get the CA, since there is no {kind}"));
            }
            let folder = setting("caBundleVolumeMountPath").unwrap_or(DEFAULT_MOUNT_PATH);
            templates.retain(|template| !point_at(template, folder));
            configured.push(config);
        }
    }
    for template in templates {
        template.warn("does not get the CA, since KServe mounts no bundle of kfx's there");
    }
    Ok(configured)
}

/// Says whether the template is one in which KServe mounts the bundle.
fn point_at(template: &Object, folder: &str) -> bool {
    if template.get_str("/spec/workloadType").is_some_and(|kind| kind != "initContainer") {
        return false;
    }
    // KServe copies one file, and takes AWS_CA_BUNDLE from the user's credentials.
    let wanted =
        VARIABLES.iter().filter(|found| found.file == ALL && found.name != "AWS_CA_BUNDLE");
    let path = format!("{}/{ALL}", folder.trim_end_matches('/'));
    for mut container in template.edit().containers() {
        let is_own = |name| container.env(name).is_some_and(|variable| variable["value"] != path);
        match wanted.clone().find(|variable| is_own(variable.name)) {
            Some(own) => {
                template.warn(format!("keeps its own {}, which may lack the CA", own.name))
            }
            None => wanted.clone().for_each(|variable| container.set_env(variable.name, &path)),
        }
    }
    true
}
