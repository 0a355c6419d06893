//! Matches the items of a merge patch's list to the object's, as kustomize 5 does.

use rustc_hash::FxHashMap;

use super::directive::Directive;
use crate::diagnostic::Diagnostic;
use crate::render::kustomize::model::rewrite::source_text;
use crate::resource::Node;
use crate::ui::Warnings;

/// kustomize passes over `what` in silence. kfx gives the same objects, and says so.
pub fn warn_ignored(patch: &Node, what: &str, hint: &str, warnings: &Warnings) {
    Diagnostic::new(format!("as in kustomize, {what} does nothing"))
        .at(patch.origin)
        .hint(hint)
        .warn(warnings);
}

/// The old items of a list, by their merge keys.
pub struct Keys<'a> {
    names: &'a [Node],
    items: &'a [Node],
    by_first: FxHashMap<&'a str, Vec<usize>>,
    /// Some item on either side has a second key, such as a port's `protocol`.
    pub has_second: bool,
}

impl<'a> Keys<'a> {
    pub fn new(names: &'a [Node], items: &'a [Node], patches: &[&'a Node]) -> Self {
        let mut keys = Self { names, items, by_first: FxHashMap::default(), has_second: false };
        keys.has_second = items
            .iter()
            .chain(patches.iter().copied())
            .any(|item| keys.of(item).iter().skip(1).any(Option::is_some));
        for (index, item) in items.iter().enumerate() {
            if let Some(first) = keys.first_of(item) {
                keys.by_first.entry(first).or_default().push(index);
            }
        }
        keys
    }

    fn of(&self, item: &'a Node) -> Vec<Option<&'a str>> {
        match self.names {
            [] => vec![item.text()],
            names => names.iter().map(|name| item.get(source_text(name))?.text()).collect(),
        }
    }

    fn first_of(&self, item: &'a Node) -> Option<&'a str> {
        self.names.first().map_or(Some(item), |name| item.get(source_text(name)))?.text()
    }

    /// Of items with one key and one name, kustomize reads the first, or in a new list the last.
    pub fn distinct(&self, patches: &[&'a Node], is_new_list: bool) -> Vec<&'a Node> {
        let (mut distinct, mut places) = (Vec::new(), FxHashMap::default());
        for &patch in patches {
            let identity = (self.of(patch), patch.get("name").and_then(Node::text));
            let place = *places.entry(identity).or_insert(distinct.len());
            if place == distinct.len() || self.first_of(patch).is_none() {
                distinct.push(patch);
            } else if is_new_list {
                distinct[place] = patch;
            }
        }
        distinct
    }

    /// The old items that have the first key of `patch`.
    fn alike(&self, patch: &'a Node) -> &[usize] {
        self.first_of(patch).and_then(|first| self.by_first.get(first)).map_or(&[], Vec::as_slice)
    }

    /// The old item that an ignored `patch` hides from kustomize, which then does not tidy it.
    pub fn hidden_by(&self, patch: &'a Node) -> Option<usize> {
        let &[index] = self.alike(patch) else {
            return None;
        };
        self.of(&self.items[index]).contains(&None).then_some(index)
    }

    /// The old items that `patch` is for. `None` if it is to be ignored.
    pub fn matches(&self, patch: &'a Node, warnings: &Warnings) -> Option<Vec<usize>> {
        if let (None, Some(key)) = (self.first_of(patch), self.names.first()) {
            let key = source_text(key);
            Diagnostic::new(format!(
                "this item has no `{key}`, so it matches none of the object's"
            ))
            .at(patch.origin)
            .hint(format!("add a `{key}`: without one, kustomize empties the list"))
            .warn(warnings);
        }
        let alike = self.alike(patch);
        let wanted = self.of(patch);
        let mut equal: Vec<usize> =
            alike.iter().copied().filter(|&index| self.of(&self.items[index]) == wanted).collect();
        let differs_in_form = |&index: &usize| {
            self.of(&self.items[index]).iter().zip(&wanted).any(|(a, b)| a.is_some() != b.is_some())
        };
        let second = self.names.last().map_or("", source_text);
        if equal.is_empty() && alike.iter().any(differs_in_form) {
            let what = format!("an item that differs from the object's in having a `{second}`");
            warn_ignored(patch, &what, &format!("write `{second}` as the object does"), warnings);
            return None;
        }
        if self.has_second
            && patch.get(second).is_none()
            && Directive::of(patch) == Ok(Directive::Delete)
        {
            let what = format!("deleting an item that has no `{second}`, where others have one,");
            warn_ignored(patch, &what, "remove the item with a JSON patch", warnings);
            return None;
        }
        // Where the key is not unique, as with two ports of one number, a name tells which is meant.
        let has_its_name = |index: &usize| self.items[*index].get("name") == patch.get("name");
        if equal.iter().any(has_its_name) {
            equal.retain(has_its_name);
        }
        Some(equal)
    }
}
