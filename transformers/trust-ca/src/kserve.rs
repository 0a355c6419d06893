//! KServe's storage initializer, which downloads models in users' namespaces.
//!
//! KServe copies a ConfigMap there by itself, if its config names one in its own namespace.

use kfx_sdk::prelude::*;

use crate::NAME;

const CONFIG: &str = "inferenceservice-config";
const KEY: &str = "storageInitializer";
const SETTING: &str = "/caBundleConfigMapName";

/// Returns the configs that now name our ConfigMap.
pub fn configure(items: &Items) -> Result<Vec<Object>> {
    let mut configured = Vec::new();
    for config in
        items.writable().filter(|found| found.is("", "ConfigMap") && found.name() == CONFIG)
    {
        let Some(text) = config.data(KEY)? else { continue };
        let document =
            Document::parse(&text).with_context(|| format!("cannot read `{KEY}` of {config}"))?;
        match document.get(SETTING).and_then(Value::as_str) {
            // This release does not have the setting.
            None => {}
            Some("" | NAME) => {
                config.edit_data(KEY, |value| pointer::set(value, SETTING, NAME))?;
                configured.push(config);
            }
            Some(own) => config.warn(format!("keeps its own bundle, {own}, which may lack the CA")),
        }
    }
    Ok(configured)
}
