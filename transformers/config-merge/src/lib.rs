//! Edits the YAML or JSON inside a ConfigMap or Secret, and rolls the workloads that read it.

mod merge;
#[cfg(test)]
mod tests;

use kfx_sdk::prelude::*;

transformer!(run, capabilities: [Secrets]);

/// The characters of the hash that kustomize appends to a generated name.
const HASH_ALPHABET: &str = "2456789bcdfghkmt";

#[derive(Deserialize, JsonSchema)]
struct Settings {
    /// The ConfigMap or Secret. A generated one is named without its hash.
    name: String,
    /// Its namespace. By default, every namespace.
    namespace: Option<String>,
    /// The key that holds the YAML or JSON. It may be left out if there is only one.
    key: Option<String>,
    /// What to merge in. `null` deletes. A list merges by `id` or `name`, or else is replaced.
    merge: Value,
}

fn run(settings: Settings, items: &Items) -> Result<()> {
    if !settings.merge.is_object() && !settings.merge.is_array() {
        return Err(
            anyhow!("`merge` must be a map or a list").hint("write it as YAML, not as text")
        );
    }
    if merge::has_stray_directive(&settings.merge) {
        let error = anyhow!("`merge` has a `$patch` that means nothing there");
        return Err(error.hint(
            "`$patch: delete` removes a list's item by its `id` or `name`; `null` removes a key",
        ));
    }
    let configs = Vec::from_iter(items.writable().filter(|object| settings.names(object)));
    let mut targets = Vec::new();
    for config in &configs {
        targets.extend(settings.key_in(config)?.map(|key| (config, key)));
    }
    if configs.is_empty() {
        let place = settings.namespace.as_ref().map(|namespace| format!(" in `{namespace}`"));
        let (name, place) = (&settings.name, place.unwrap_or_default());
        items.warn(format!("no ConfigMap or Secret is named `{name}`{place}"));
    } else if targets.is_empty() {
        let key = settings.key.as_ref().map_or("data".into(), |key| format!("key `{key}`"));
        configs.iter().for_each(|config| config.warn(format!("has no {key}")));
    }
    for (config, key) in targets {
        edit(config, &key, &settings.merge)?;
        items.roll(config);
    }
    Ok(())
}

fn edit(config: &Object, key: &str, patch: &Value) -> Result<()> {
    config.edit_data(key, |value| {
        let is_alike =
            value.is_object() == patch.is_object() && value.is_array() == patch.is_array();
        if !value.is_null() && !is_alike {
            let shape = if patch.is_array() { "list" } else { "map" };
            let error = anyhow!("it is not a YAML or JSON {shape}");
            return Err(error.hint("to replace the whole value, use `patches`"));
        }
        merge::merge(value, patch, "", &mut |pointer| {
            config.warn(format!("`{key}` has no {pointer} to delete"));
        });
        Ok(())
    })?;
    Ok(())
}

impl Settings {
    fn names(&self, object: &Object) -> bool {
        let is_hash =
            |suffix: &str| suffix.len() == 10 && suffix.chars().all(|c| HASH_ALPHABET.contains(c));
        let generated = object.name().rsplit_once('-').filter(|(_, suffix)| is_hash(suffix));
        (object.is("", "ConfigMap") || object.is("", "Secret"))
            && (object.name() == self.name || generated.is_some_and(|(name, _)| name == self.name))
            && (self.namespace.is_none() || object.namespace() == self.namespace.as_deref())
    }

    fn key_in(&self, config: &Object) -> Result<Option<String>> {
        let mut keys = config.data_keys();
        match &self.key {
            Some(key) => Ok(keys.take(key)),
            None if keys.len() <= 1 => Ok(keys.pop_first()),
            None => Err(anyhow!("{config} has several keys")
                .hint(format!("set `key` to one of {}", Vec::from_iter(keys).join(", ")))),
        }
    }
}
