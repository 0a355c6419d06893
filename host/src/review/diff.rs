//! The diff of one object, as lines and as fields. Both mask Secrets, and their values anywhere else.

use std::time::Duration;

use serde::Serialize;
use similar::{ChangeTag, TextDiff};

use super::{Change, Review, embedded, schemas};
use crate::cluster::{Forms, is_crd};
use crate::explain::Field;
use crate::resource::{Identity, List, Map, Node, Redactor, Value, secret, yaml};
use crate::text::{printable, without_passwords};

/// After this the diff is still right, but may not be the shortest.
const EFFORT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Folding {
    /// CRD schemas are folded, embedded documents are compared by field, and long lists are cut.
    Readable,
    None,
}

pub struct Difference {
    pub field: Field,
    pub before: Option<Node>,
    pub after: Option<Node>,
}

#[derive(Serialize)]
pub struct FieldChange {
    field: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    before: Option<Node>,
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<Node>,
}

impl Review<'_> {
    /// Each object's unified diff, with its header.
    pub fn diffs(&self, folding: Folding) -> impl Iterator<Item = String> {
        self.changes.iter().filter_map(move |change| {
            let hunks = Some(self.hunks(change, folding)).filter(|hunks| !hunks.is_empty())?;
            let (old_side, object) = (self.old_side, change.identity());
            let name = change.renamed_from.as_ref().unwrap_or(&object.name).clone();
            let [old, new] =
                [&Identity { name, ..object.clone() }, object].map(|it| one_line(&it.to_string()));
            Some(format!("--- {old_side}/{old}\n+++ config/{new}\n{hunks}"))
        })
    }

    /// Empty for an object that is kept or refused.
    pub(super) fn hunks(&self, change: &Change, folding: Folding) -> String {
        let [mut before, mut after] = masked(&change.forms);
        let mut embedded = Vec::new();
        if folding == Folding::Readable {
            if is_crd(change.identity()) {
                schemas::fold(before.as_mut(), after.as_mut());
            } else if let Some((before, after)) = before.as_mut().zip(after.as_mut()) {
                embedded = embedded::extract(&Field::default(), before, after);
            }
        }
        let [old, new] =
            [before, after].map(|side| side.as_ref().map(yaml::write).unwrap_or_default());
        let mut text = unified(&old, &new, None);
        for Difference { field, before, after } in embedded {
            let (old, new) = (lines(before.as_ref()), lines(after.as_ref()));
            text += &unified(&old, &new, Some(&field));
        }
        printable(&without_passwords(&self.redactor.redact(&text))).into_owned()
    }

    /// None for an object that comes or goes as a whole.
    pub(super) fn fields(&self, change: &Change) -> Vec<FieldChange> {
        let [Some(before), Some(after)] = masked(&change.forms) else { return Vec::new() };
        let shown = |node: Option<Node>| node.map(|node| conceal(&node, &self.redactor));
        let field = |Difference { field, before, after }| FieldChange {
            field: field.to_string(),
            before: shown(before),
            after: shown(after),
        };
        embedded::differences(&Field::default(), before, after).into_iter().map(field).collect()
    }
}

fn masked(forms: &Forms) -> [Option<Node>; 2] {
    secret::masked_pair(forms.before.as_ref(), forms.after.as_ref())
}

/// `node` without the values of Secrets, and without the passwords in its URLs.
pub fn conceal(node: &Node, redactor: &Redactor) -> Node {
    match &node.value {
        Value::Map(map) => {
            Map::from_iter(map.iter().map(|(key, value)| (key.clone(), conceal(value, redactor))))
                .into()
        }
        Value::List(list) => List::from_iter(list.iter().map(|it| conceal(it, redactor))).into(),
        Value::Scalar(scalar) => match without_passwords(&redactor.redact(&scalar.text)) {
            same if same == scalar.text.as_str() => node.clone(),
            concealed => concealed.as_str().into(),
        },
    }
}

pub fn one_line(text: &str) -> String {
    printable(text).replace(['\n', '\t'], " ")
}

/// Text of several lines is shown as it is, and anything else as YAML, which keeps `"1"` and `1` apart.
fn lines(node: Option<&Node>) -> String {
    match node.map(|node| (node, node.text().filter(|text| text.trim_end().contains('\n')))) {
        Some((_, Some(text))) => text.to_owned(),
        Some((node, None)) => yaml::write(node),
        None => String::new(),
    }
}

/// Each hunk's header has the field that it is in, as git's has the function.
fn unified(old: &str, new: &str, embedded: Option<&Field>) -> String {
    let diff = TextDiff::configure().timeout(EFFORT).diff_lines(old, new);
    let mut text = String::new();
    for hunk in diff.unified_diff().iter_hunks() {
        let first = hunk.iter_changes().find(|change| change.tag() != ChangeTag::Equal);
        let above = match first.map(|change| (change.old_index(), change.new_index())) {
            Some((Some(line), _)) => &diff.old_slices()[..=line],
            Some((_, Some(line))) => &diff.new_slices()[..=line],
            _ => &[],
        };
        let header = match embedded {
            Some(field) => format!("@@ {field} @@"),
            None => format!("{} {}", hunk.header(), enclosing_keys(above)),
        };
        text += header.trim_end();
        text.push('\n');
        for change in hunk.iter_changes() {
            text += &format!("{}{}\n", change.tag(), change.value().trim_end_matches('\n'));
        }
    }
    text
}

/// The keys that the last of these lines of YAML is beneath.
fn enclosing_keys(lines: &[&str]) -> String {
    let (mut keys, mut indent) = (Vec::new(), None);
    for line in lines.iter().rev().filter(|line| !line.trim().is_empty()) {
        let content = line.trim_start_matches([' ', '-']);
        let own = line.len() - content.len();
        if indent.is_some_and(|indent| own < indent) {
            let key = content.trim_end().trim_end_matches(['|', '-', '+', ' ']);
            keys.extend(key.strip_suffix(':'));
        }
        indent = Some(indent.map_or(own, |indent: usize| indent.min(own)));
    }
    keys.reverse();
    keys.join(".")
}
