//! Replaces each `List` that a transformer wrote by its items, as kubectl and kustomize would.

use super::json::items_of;
use super::list::{Item, List};
use crate::host::Id;
use crate::{Result, Value, ensure};

pub(super) fn unwrap_lists(list: &mut List) -> Result<()> {
    // The items get ids at the end, and are looked at in their turn.
    let mut id = 0;
    while let Some(item) = list.items.get(id) {
        if may_have_new_items(item) && is_list(&item.value) {
            let members = flattened(&item.value);
            members.into_iter().try_fold(id as Id, |last, member| list.add(member, Some(last)))?;
            list.items[id].is_removed = true;
        } else if may_have_new_items(item) {
            ensure!(!holds_objects(&item.value), "it left objects in the `items` of {item}");
        }
        id += 1;
    }
    Ok(())
}

fn may_have_new_items(item: &Item) -> bool {
    let is_as_given =
        |key| item.original.as_ref().is_some_and(|o| o.get(key) == item.value.get(key));
    !(item.is_removed || is_as_given("items") && is_as_given("kind"))
}

/// A custom resource such as an `AllowList` of strings is none.
fn is_list(object: &Value) -> bool {
    object["kind"].as_str().is_some_and(|kind| kind.ends_with("List"))
        && matches!(object.get("items"), Some(Value::Array(_) | Value::Null))
        && (object["kind"] == "List" || holds_objects(object))
}

fn holds_objects(object: &Value) -> bool {
    let is_object = |item: &Value| item.get("metadata").is_some() || holds_objects(item);
    items_of(&object["items"]).iter().any(is_object)
}

fn flattened(object: &Value) -> Vec<Value> {
    if is_list(object) {
        items_of(&object["items"]).iter().flat_map(flattened).collect()
    } else {
        vec![object.clone()]
    }
}
