//! The unified diff of two forms of an object. It shows which keys of a Secret change, never how.

use std::time::Duration;

use similar::TextDiff;

use crate::resource::{Identity, Node, secret, yaml};
use crate::text::without_passwords;

/// After this the diff is still right, but may not be the shortest.
const EFFORT: Duration = Duration::from_secs(2);

pub fn unified_diff(object: &Identity, before: Option<&Node>, after: Option<&Node>) -> String {
    let sides = secret::masked_pair(before, after);
    let [old, new] = sides.map(|side| side.as_ref().map(yaml::write).unwrap_or_default());
    let diff = TextDiff::configure().timeout(EFFORT).diff_lines(&old, &new);
    let text = diff
        .unified_diff()
        .header(&format!("live/{object}"), &format!("config/{object}"))
        .to_string();
    without_passwords(&text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_copy_that_another_tool_keeps_of_a_secret_is_hidden() {
        let live =
            r#"{"kind":"Secret","metadata":{"annotations":{"kapp.k14s.io/original":"key"}}}"#;
        let name =
            Identity { group: "".into(), kind: "Secret".into(), namespace: None, name: "a".into() };
        let diff = unified_diff(&name, Node::from_json(live).ok().as_ref(), None);
        assert!(diff.contains("kapp.k14s.io/original: '***'"), "{diff}");
    }
}
