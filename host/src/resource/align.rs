//! Follows a list's items through an edit, by what they are and not by their index.

use rustc_hash::FxHashMap;

use super::Node;

/// What tells the items of Kubernetes' lists apart, most telling first.
const ITEM_KEYS: [&str; 6] = ["mountPath", "name", "containerPort", "port", "id", "type"];

/// Items with no key are compared in pairs, but not if more than this many were edited.
const COMPARED: usize = 64;

/// For each item of `new`, the item of `old` that it was.
pub fn align(old: &[Node], new: &[Node]) -> Vec<Option<usize>> {
    if std::ptr::eq(old, new) {
        return (0..new.len()).map(Some).collect();
    }
    let mut by_mark: FxHashMap<String, Vec<usize>> = FxHashMap::default();
    for (index, item) in old.iter().enumerate().rev() {
        by_mark.entry(mark(item)).or_default().push(index);
    }
    let mut earlier: Vec<_> = new.iter().map(|item| by_mark.get_mut(&mark(item))?.pop()).collect();
    let mut unclaimed = Vec::from_iter(by_mark.into_values().flatten());
    if unclaimed.len() <= COMPARED {
        pair_the_most_alike(old, new, &mut earlier, &mut unclaimed);
    }
    // What is left was edited in place, if that place is free on both sides.
    for index in unclaimed {
        if let Some(place @ None) = earlier.get_mut(index) {
            *place = Some(index);
        }
    }
    earlier
}

fn key(item: &Node) -> Option<&Node> {
    ITEM_KEYS.iter().find_map(|key| item.get(key))
}

fn mark(item: &Node) -> String {
    key(item).unwrap_or(item).to_json()
}

/// For maps that have no key, such as tolerations and a Role's rules.
fn pair_the_most_alike(
    old: &[Node],
    new: &[Node],
    earlier: &mut [Option<usize>],
    unclaimed: &mut Vec<usize>,
) {
    let mut pairs = Vec::new();
    for (index, item) in new.iter().enumerate() {
        for &was in unclaimed.iter().filter(|_| earlier[index].is_none() && key(item).is_none()) {
            let equal = item.entries().filter(|(key, value)| old[was].get(key) == Some(value));
            pairs.push((equal.count(), was == index, index, was));
        }
    }
    pairs.retain(|&(equal, ..)| equal > 0);
    pairs.sort_unstable();
    for (_, _, index, was) in pairs.into_iter().rev() {
        if earlier[index].is_none() && unclaimed.contains(&was) {
            earlier[index] = Some(was);
            unclaimed.retain(|&other| other != was);
        }
    }
}
