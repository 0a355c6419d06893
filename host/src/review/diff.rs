//! The diff of one object, as lines and as fields. Both mask Secrets, and their values anywhere else.

use std::time::Duration;

use serde::Serialize;
use similar::{ChangeTag, TextDiff};

use super::{Change, OldSide, Review, embedded, schemas};
use crate::cluster::{Forms, is_crd};
use crate::explain::Field;
use crate::resource::{Identity, List, Map, Node, Redactor, Value, yaml};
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
            let object = change.identity();
            let old_side = match self.old_side {
                OldSide::Live => "live",
                OldSide::Base => "base",
            };
            let name = change.renamed_from.as_ref().unwrap_or(&object.name).clone();
            let [old, new] =
                [&Identity { name, ..object.clone() }, object].map(|it| one_line(&it.to_string()));
            Some(format!("--- {old_side}/{old}\n+++ config/{new}\n{hunks}"))
        })
    }

    /// Empty for an object that is kept or refused.
    pub(super) fn hunks(&self, change: &Change, folding: Folding) -> String {
        let Forms { mut before, mut after } = change.forms.clone();
        let (is_folded, is_crd) = (folding == Folding::Readable, is_crd(change.identity()));
        if is_folded && is_crd {
            schemas::fold(before.as_mut(), after.as_mut());
        }
        let [mut before, mut after] = self.redactor.conceal_pair(before.as_ref(), after.as_ref());
        let embedded = match before.as_mut().zip(after.as_mut()).filter(|_| is_folded && !is_crd) {
            Some((before, after)) => embedded::extract(&Field::default(), before, after),
            None => Vec::new(),
        };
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
        let Forms { before, after } = &change.forms;
        let sides = self.redactor.conceal_pair(before.as_ref(), after.as_ref());
        let [Some(before), Some(after)] = sides else { return Vec::new() };
        let shown = |node: Option<Node>| node.map(|node| conceal(&node, &self.redactor));
        let field = |Difference { field, before, after }| FieldChange {
            field: self.redactor.redact(&field.to_string()),
            before: shown(before),
            after: shown(after),
        };
        embedded::differences(&Field::default(), before, after).into_iter().map(field).collect()
    }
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
    let [mut old_keys, mut new_keys] = [diff.old_slices(), diff.new_slices()].map(Outline::new);
    for hunk in diff.unified_diff().iter_hunks() {
        let first = hunk.iter_changes().find(|change| change.tag() != ChangeTag::Equal);
        let keys = match first.map(|change| (change.old_index(), change.new_index())) {
            Some((Some(line), _)) => old_keys.keys_above(line),
            Some((_, Some(line))) => new_keys.keys_above(line),
            _ => String::new(),
        };
        let header = match embedded {
            Some(field) => format!("@@ {field} @@"),
            None => format!("{} {keys}", hunk.header()),
        };
        text += header.trim_end();
        text.push('\n');
        for change in hunk.iter_changes() {
            text += &format!("{}{}\n", change.tag(), change.value().trim_end_matches('\n'));
        }
    }
    text
}

/// Follows the nesting of YAML lines, from the top down.
struct Outline<'a> {
    lines: &'a [&'a str],
    read: usize,
    /// The last line that was read and those that it is beneath, each with its indentation.
    open: Vec<(usize, &'a str)>,
}

impl<'a> Outline<'a> {
    fn new(lines: &'a [&'a str]) -> Self {
        Self { lines, read: 0, open: Vec::new() }
    }

    /// `line` comes after any that was asked for before.
    fn keys_above(&mut self, line: usize) -> String {
        for text in self.lines[self.read..=line].iter().filter(|text| !text.trim().is_empty()) {
            let content = text.trim_start_matches([' ', '-']);
            let indent = text.len() - content.len();
            self.open.retain(|&(outer, _)| outer < indent);
            self.open.push((indent, content));
        }
        self.read = line;
        let above = self.open[..self.open.len().saturating_sub(1)].iter();
        let keys = above.filter_map(|(_, content)| {
            content.trim_end().trim_end_matches(['|', '-', '+', ' ']).strip_suffix(':')
        });
        Vec::from_iter(keys).join(".")
    }
}
