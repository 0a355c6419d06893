//! The unified diff of two forms of an object. It shows which keys of a Secret change, never how.

use std::time::Duration;

use similar::TextDiff;

use crate::diagnostic::without_passwords;
use crate::resource::{Identity, Map, Node, yaml};

/// After this the diff is still right, but may not be the shortest.
const EFFORT: Duration = Duration::from_secs(2);

pub fn unified(object: &Identity, mut before: Option<Node>, mut after: Option<Node>) -> String {
    if object.is("", "Secret") {
        let [old, new] = [&before, &after]
            .map(|side| side.as_ref().and_then(|s| s.get("data")?.as_map().cloned()));
        mask(before.as_mut(), new.as_ref(), "*** (before)");
        mask(after.as_mut(), old.as_ref(), "*** (after)");
    }
    let [old, new] = [before, after].map(|side| side.as_ref().map(yaml::write).unwrap_or_default());
    let diff = TextDiff::configure().timeout(EFFORT).diff_lines(&old, &new);
    let text = diff
        .unified_diff()
        .header(&format!("live/{object}"), &format!("config/{object}"))
        .to_string();
    without_passwords(&text)
}

fn mask(secret: Option<&mut Node>, other: Option<&Map>, if_changed: &str) {
    let data = secret.and_then(|secret| secret.get_mut("data")?.as_map_mut());
    for (key, value) in data.into_iter().flat_map(Map::iter_mut) {
        let is_changed = other.and_then(|other| other.get(key)).is_some_and(|other| other != value);
        *value = if is_changed { if_changed } else { "***" }.into();
    }
}
