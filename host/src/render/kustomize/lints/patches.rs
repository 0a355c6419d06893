//! Patches that apply without an error, and do something other than they say.

use rustc_hash::FxHashMap;

use crate::diagnostic::Diagnostic;
use crate::resource::{Node, Object, Value};

const CONTAINERS: [&str; 2] = ["containers", "initContainers"];
const OTHERS_BY_NAME: [&str; 4] = ["env", "imagePullSecrets", "volumes", "webhooks"];
const DIRECTIVES: [&str; 4] =
    ["$deleteFromPrimitiveList/", "$patch", "$retainKeys", "$setElementOrder/"];

/// A misspelt `value` is ignored, so the field becomes null.
pub fn operations_without_a_value(operations: &Node) -> impl Iterator<Item = Diagnostic> {
    let lacks_value = |operation: &&Node| {
        matches!(operation.get("op").and_then(Node::text), Some("add" | "replace"))
            && !operation.entries().any(|(key, _)| key.eq_ignore_ascii_case("value"))
    };
    operations.items().iter().filter(lacks_value).map(|operation| {
        Diagnostic::new("as in kustomize, an operation with no `value` writes null")
            .at(operation.origin)
            .hint("check the spelling of `value`, and that a space follows its `:`")
    })
}

/// Compares `merged` with the `old` body that it was, wherever `patch` leads.
/// `is_shared` says that the patch has other targets too.
pub fn merge(old: &Node, patch: &Node, merged: &Object, is_shared: bool) -> Vec<Diagnostic> {
    let mut check = Check { object: merged, is_shared, warnings: Vec::new() };
    check.map(Place { old, patch, merged: merged.body() });
    check.warnings
}

/// One field in the three bodies. It is null in one that lacks it.
#[derive(Clone, Copy)]
struct Place<'a> {
    old: &'a Node,
    patch: &'a Node,
    merged: &'a Node,
}

struct Check<'a> {
    object: &'a Object,
    is_shared: bool,
    warnings: Vec<Diagnostic>,
}

impl Check<'_> {
    fn map(&mut self, place: Place<'_>) {
        self.warnings.extend(leftover_directive(place.merged, self.object));
        for (key, patch) in place.patch.entries() {
            let (old, merged) = (or_null(place.old.get(key)), or_null(place.merged.get(key)));
            match patch.value {
                Value::Map(_) => self.map(Place { old, patch, merged }),
                Value::List(_) => self.list(key, Place { old, patch, merged }),
                Value::Scalar(_) => {}
            }
        }
    }

    fn list(&mut self, key: &str, list: Place<'_>) {
        if !CONTAINERS.contains(&key) && !OTHERS_BY_NAME.contains(&key) {
            let items = list.merged.items().iter();
            return self
                .warnings
                .extend(items.filter_map(|it| leftover_directive(it, self.object)));
        }
        let (old, merged) = (by_name(list.old), by_name(list.merged));
        for patch in list.patch.items() {
            let name = name_of(patch).unwrap_or_default();
            let item = Place {
                old: or_null(old.get(name).copied()),
                patch,
                merged: or_null(merged.get(name).copied()),
            };
            let warning = self.item(key, item, list.old.items());
            self.warnings.extend(warning.map(|warning| warning.at(patch.origin)));
            self.map(item);
        }
    }

    fn item(&self, list: &str, item: Place<'_>, old_items: &[Node]) -> Option<Diagnostic> {
        let (object, name) = (self.object, name_of(item.patch)?);
        let old_names = old_items.iter().filter_map(name_of);
        let warning = |what: String| Diagnostic::new(format!("as in kustomize, {what}"));
        if item.patch.get("$patch").and_then(Node::text) == Some("delete") {
            // Of several targets, only some may have the item.
            return (item.old.is_null() && !self.is_shared).then(|| {
                warning(format!("this deletes nothing: {object} has no `{name}` in `{list}`"))
                    .hint("remove it from the patch")
                    .suggest(name, old_names)
            });
        }
        let lacks_image = CONTAINERS.contains(&list) && !has(item.merged, "image");
        if lacks_image && has(item.old, "image") && item.patch.get("image").is_none() {
            let what =
                format!("this replaces all of `{list}` in {object}, so `{name}` has no image");
            return Some(
                warning(what).hint("use a JSON patch, or give the type's schema under `openapi`"),
            );
        }
        if lacks_image && item.old.is_null() && old_items.first().is_some_and(|it| has(it, "image"))
        {
            let what = format!("this adds a container `{name}` with no image to {object}");
            return Some(warning(what).suggest(name, old_names));
        }
        let (kept, added) = conflicting_sources(list, item)?;
        let what = format!("`{name}` in {object} keeps its `{kept}` beside the new `{added}`");
        Some(warning(what).hint(format!("Kubernetes takes only one: add `{kept}: null`")))
    }
}

/// The old and the new source of a variable or a volume, if it is left with both.
fn conflicting_sources<'a>(list: &str, item: Place<'a>) -> Option<(&'a str, &'a str)> {
    let source_in = |side: &'a Node| {
        let keys = side.entries().map(|(key, _)| key.as_str());
        keys.filter(|key| *key != "name" && !key.starts_with('$')).find(|key| has(side, key))
    };
    if list != "env" && list != "volumes" {
        return None;
    }
    let (kept, added) = (source_in(item.old)?, source_in(item.patch)?);
    (kept != added && has(item.merged, kept)).then_some((kept, added))
}

fn leftover_directive(map: &Node, object: &Object) -> Option<Diagnostic> {
    let (directive, value) = map.entries().find_map(|(key, value)| {
        Some((DIRECTIVES.iter().find(|directive| key.starts_with(**directive))?, value))
    })?;
    Some(
        Diagnostic::new(format!(
            "as in kustomize, `{directive}` is copied into {object} as a field"
        ))
        .at(value.origin)
        .hint("kustomize does not act on it here: use a JSON patch"),
    )
}

fn by_name(list: &Node) -> FxHashMap<&str, &Node> {
    list.items().iter().map(|item| (name_of(item).unwrap_or_default(), item)).collect()
}

fn name_of(item: &Node) -> Option<&str> {
    item.get("name")?.text()
}

fn has(map: &Node, key: &str) -> bool {
    map.get(key).is_some_and(|value| !value.is_null() && value.text() != Some(""))
}

fn or_null(node: Option<&Node>) -> &Node {
    const NULL: &Node = &Node::NULL;
    node.unwrap_or(NULL)
}
