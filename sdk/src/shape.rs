//! The shapes by which pod specs and containers are known, in any form of JSON.
//!
//! Public only so that the built-in `script`, which has Starlark's values, goes by the same rules.

use crate::Value;

/// A reference to a value.
pub trait Json<'a>: Copy {
    /// The value under `key`, if this is a map.
    fn field(self, key: &str) -> Option<Self>;

    /// The text, if this is a string.
    fn text(self) -> Option<&'a str>;

    /// The items, if this is a list.
    fn items(self) -> impl Iterator<Item = Self>;
}

impl<'a> Json<'a> for &'a Value {
    fn field(self, key: &str) -> Option<Self> {
        self.get(key)
    }

    fn text(self) -> Option<&'a str> {
        self.as_str()
    }

    fn items(self) -> impl Iterator<Item = Self> {
        self.as_array().into_iter().flatten()
    }
}

/// Whether `value` has a list of `containers`.
pub fn is_pod_spec<'a>(value: impl Json<'a>) -> bool {
    value.field("containers").is_some_and(|list| list.items().any(is_container))
}

/// Whether `value` is `{metadata, spec}`, as in a Deployment or a Pod.
pub fn is_pod_template<'a>(value: impl Json<'a>) -> bool {
    let text = |key| value.field(key).and_then(Json::text);
    // A custom resource's own metadata is not that of its pods.
    let is_custom = text("apiVersion").is_some() && text("kind") != Some("Pod");
    value.field("spec").is_some_and(is_pod_spec) && !is_custom
}

/// Whether `value`, which is under `key` or in a list there, is a container.
pub fn is_container_under<'a>(key: &str, value: impl Json<'a>) -> bool {
    let is_expected = match key {
        "containers" | "initContainers" | "ephemeralContainers" => true,
        // These words have other uses, so only an image settles it.
        "container" | "sidecars" | "script" => value.field("image").and_then(Json::text).is_some(),
        _ => false,
    };
    is_expected && is_container(value)
}

/// A policy's pattern for containers has the same keys, with a name such as `*`.
fn is_container<'a>(value: impl Json<'a>) -> bool {
    let text = |key| value.field(key).and_then(Json::text);
    text("name").or_else(|| text("image")).is_some_and(|text| !text.contains(['*', '?']))
}
