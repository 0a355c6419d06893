//! The arguments of `objects`, which choose among the objects without fetching any.

use kfx_sdk::{Object, Result, anyhow};
use starlark::values::Value;
use starlark::values::dict::DictRef;

use crate::tree;

/// None admits any.
pub struct Filter<'v> {
    pub groups: Option<Vec<&'v str>>,
    pub kinds: Option<Vec<&'v str>>,
    pub names: Option<Vec<&'v str>>,
    pub namespaces: Option<Vec<&'v str>>,
    pub labels: Vec<(&'v str, &'v str)>,
}

impl Filter<'_> {
    /// For an object that the script has not seen, by what kfx lists of it.
    pub fn admits(&self, object: &Object) -> bool {
        is_among(Some(object.kind()), &self.kinds)
            && is_among(Some(object.group()), &self.groups)
            && is_among(Some(object.name()), &self.names)
            && is_among(object.namespace(), &self.namespaces)
            && self.labels.iter().all(|(key, value)| object.label(key) == Some(value))
    }

    /// For one that it has seen, and may have renamed.
    pub fn admits_dict(&self, dict: Value, is_namespaced: bool) -> bool {
        let namespace = tree::text(dict, &["metadata", "namespace"]).filter(|_| is_namespaced);
        let label = |key| tree::find(dict, &["metadata", "labels", key]).map(label_text);
        let group = || {
            let api_version = tree::text(dict, &["apiVersion"])?;
            Some(api_version.split_once('/').map_or("", |(group, _)| group))
        };
        is_among(tree::text(dict, &["kind"]), &self.kinds)
            && is_among(group(), &self.groups)
            && is_among(tree::text(dict, &["metadata", "name"]), &self.names)
            && is_among(namespace, &self.namespaces)
            && self.labels.iter().all(|(key, value)| label(key).as_deref() == Some(value))
    }
}

fn is_among(text: Option<&str>, wanted: &Option<Vec<&str>>) -> bool {
    wanted.as_ref().is_none_or(|wanted| text.is_some_and(|text| wanted.contains(&text)))
}

/// As kfx lists a label, even one that a manifest forgot to quote.
fn label_text(value: Value) -> String {
    match value.unpack_bool() {
        Some(truth) => truth.to_string(),
        None if value.is_none() => String::new(),
        None => value.to_str(),
    }
}

pub fn strings<'v>(name: &str, argument: Option<Value<'v>>) -> Result<Option<Vec<&'v str>>> {
    let Some(argument) = argument.filter(|argument| !argument.is_none()) else { return Ok(None) };
    let strings = match tree::items(argument) {
        Some(items) => items.iter().map(|item| item.unpack_str()).collect(),
        None => argument.unpack_str().map(|one| vec![one]),
    };
    strings.map(Some).ok_or_else(|| anyhow!("`{name}` takes a string, or a list of strings"))
}

pub fn labels(argument: Option<Value<'_>>) -> Result<Vec<(&str, &str)>> {
    let Some(argument) = argument.filter(|it| !it.is_none()) else { return Ok(Vec::new()) };
    let pairs = DictRef::from_value(argument).and_then(|dict| {
        dict.iter().map(|(key, value)| key.unpack_str().zip(value.unpack_str())).collect()
    });
    pairs.ok_or_else(|| anyhow!(r#"`labels` takes a dict of strings, such as {{"app": "web"}}"#))
}
