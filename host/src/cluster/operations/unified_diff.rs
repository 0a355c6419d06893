//! The unified diff of two forms of an object. It shows which keys of a Secret change, never how.

use std::time::Duration;

use similar::TextDiff;

use crate::cluster::Forms;
use crate::resource::{Identity, Redactor, yaml};
use crate::text::without_passwords;

/// After this the diff is still right, but may not be the shortest.
const EFFORT: Duration = Duration::from_secs(2);

pub fn unified_diff(object: &Identity, forms: &Forms, redactor: &Redactor) -> String {
    let sides = redactor.conceal_pair(forms.before.as_ref(), forms.after.as_ref());
    let [old, new] = sides.map(|side| side.as_ref().map(yaml::write).unwrap_or_default());
    let diff = TextDiff::configure().timeout(EFFORT).diff_lines(&old, &new);
    let text = diff
        .unified_diff()
        .header(&format!("live/{object}"), &format!("config/{object}"))
        .to_string();
    without_passwords(&redactor.redact(&text))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::resource::Node;

    #[test]
    fn the_copy_that_another_tool_keeps_of_a_secret_is_hidden() {
        let live =
            r#"{"kind":"Secret","metadata":{"annotations":{"kapp.k14s.io/original":"key"}}}"#;
        let name =
            Identity { group: "".into(), kind: "Secret".into(), namespace: None, name: "a".into() };
        let forms = Forms { before: Node::from_json(live).ok(), after: None };
        let diff = unified_diff(&name, &forms, &Redactor::default());
        assert!(diff.contains("kapp.k14s.io/original: '***'"), "{diff}");
    }
}
