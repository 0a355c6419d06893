//! Finds what one rendering of a config lacks of another, as when a file is cut short.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rustc_hash::FxHashMap;

use crate::diagnostic::display_path;
use crate::resource::{Node, Object, Value};

pub struct Rendering {
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    pub objects: Vec<Object>,
}

/// Describes something of `old` that `new` lacks.
pub fn find(old: &Rendering, new: &Rendering) -> Option<String> {
    lost_object(&old.objects, &new.objects).or_else(|| lost_end(old, new))
}

/// A patch that is cut short removes nothing, but leaves the base's values in place.
fn lost_end(old: &Rendering, new: &Rendering) -> Option<String> {
    let (file, _) = old.files.iter().find(|&(file, old)| {
        new.files.get(file).is_some_and(|new| new.len() < old.len() && old.starts_with(new))
    })?;
    Some(format!("the end of {}", display_path(file)))
}

/// An object of `old` that `new` lacks, or has only a part of.
fn lost_object(old: &[Object], new: &[Object]) -> Option<String> {
    let by_identity: FxHashMap<_, _> = new.iter().map(|it| (it.identity(), it)).collect();
    // A generated object has a new name after each edit of its data, and is no loss for that.
    let by_generator: FxHashMap<_, _> =
        new.iter().filter_map(|it| Some((it.identity().without_hash()?, it))).collect();
    old.iter().find_map(|old| {
        let identity = old.identity();
        let regenerated = || by_generator.get(&identity.without_hash()?);
        match by_identity.get(&identity).or_else(regenerated) {
            None => Some(identity.to_string()),
            Some(new) if is_cut(old.body(), new.body()) => Some(format!("a part of {identity}")),
            Some(_) => None,
        }
    })
}

/// Whether `new` lacks a key or an item of `old`, or the end of one of its values.
fn is_cut(old: &Node, new: &Node) -> bool {
    match (&old.value, &new.value) {
        (Value::Map(old), Value::Map(new)) => {
            old.iter().any(|(key, old)| new.get(key).is_none_or(|new| is_cut(old, new)))
        }
        (Value::List(old), Value::List(new)) if old.len() == new.len() => {
            old.iter().zip(new).any(|(old, new)| is_cut(old, new))
        }
        (Value::List(old), Value::List(new)) => new.len() < old.len(),
        (Value::Scalar(_), Value::Scalar(_)) => is_cut_text(old.text(), new.text()),
        _ => !old.is_null(),
    }
}

/// Text that is cut short still gets its last line break, or its base64 padding.
fn is_cut_text(old: Option<&str>, new: Option<&str>) -> bool {
    let (old, new) = (old.unwrap_or_default(), new.unwrap_or_default());
    let mut start = new.trim_end();
    if let Some(unpadded) = start.strip_suffix('=') {
        // The last letter before the padding has bits of the missing byte.
        let mut letters = unpadded.trim_end_matches('=').chars();
        letters.next_back();
        start = letters.as_str();
    }
    new.len() < old.len() && old.starts_with(start)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::context::BuildContext;
    use crate::diagnostic::Origin;
    use crate::resource::yaml::{self, Rules};
    use crate::ui::Warnings;

    const WHOLE: &str = "\
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings-2456789bcd
data:
  script: |
    first line
    second line
  mode: fast
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  ports:
  - port: 8080
    name: http
  - port: 443";

    fn parse(text: &str) -> Option<Vec<Object>> {
        Object::from_documents(
            yaml::read(text, Origin::UNKNOWN, Rules::KUBECTL, &Warnings::default()).ok()?,
            &BuildContext::default(),
        )
        .ok()
    }

    #[test]
    fn a_file_that_is_cut_at_any_byte_is_invalid_or_lacks_something() {
        let whole = parse(WHOLE).unwrap();
        let valid =
            Vec::from_iter((0..WHOLE.len()).filter_map(|end| Some((end, parse(&WHOLE[..end])?))));
        assert!(valid.len() > 50);
        for (end, cut) in valid {
            assert!(lost_object(&whole, &cut).is_some(), "{}", &WHOLE[..end]);
        }
    }

    #[test]
    fn what_is_added_changed_or_generated_anew_is_no_omission() {
        let edits = [
            ("mode: fast", "mode: fast\n  more: x"),
            ("mode: fast", "mode: on-demand"),
            ("port: 8080", "port: 90"),
            ("  ports:", "  ports:\n  - port: 1"),
            ("2456789bcd", "fghkmt2456"),
        ];
        for (from, to) in edits {
            let edited = parse(&WHOLE.replace(from, to)).unwrap();
            assert_eq!(lost_object(&parse(WHOLE).unwrap(), &edited), None, "{to}");
        }
    }

    #[test]
    fn the_base64_of_a_cut_file_is_cut() {
        let whole = Some("c2VjcmV0IGtleQ==");
        assert!(
            ["c2VjcmV0", "c2VjcmU=", "c2Vjcg=="].iter().all(|cut| is_cut_text(whole, Some(cut)))
        );
        assert!(!is_cut_text(whole, Some("b3RoZXI=")));
    }
}
