//! The `ResourceList` in which kustomize and kpt call a KRM function.

use super::{Part, Result, is_blank_or_comment, push_lines};
use crate::diagnostic::{Diagnostic, Origin};
use crate::resource::yaml::{self, Rules};
use crate::resource::{List, Map, Node};
use crate::ui::Warnings;

pub const RULES: Rules = Rules::KUSTOMIZE_5;

pub fn is_one(document: &Node) -> bool {
    let text = |key| document.get(key).and_then(Node::text).unwrap_or_default();
    text("kind") == "ResourceList" && text("apiVersion").starts_with("config.kubernetes.io/")
}

pub fn items(list: &Node) -> Result<&[Node]> {
    let items = list.get("items").filter(|items| items.as_list().is_some() || items.is_null());
    let missing = || Diagnostic::new("this ResourceList has no list of `items`").at(list.origin);
    items.map(Node::items).ok_or_else(missing)
}

/// How far the items' dashes are indented, and the text of each item that can stand on its own.
pub fn sources<'a>(text: &'a str, items: &[Node]) -> (usize, Vec<Option<&'a str>>) {
    let (indent, bounds) = bounds(text);
    let source = |(index, item): (usize, &Node)| {
        let source = &text[*bounds.get(index)?..*bounds.get(index + 1)?];
        // One that uses another's anchor cannot.
        let alone = yaml::read_one(source, Origin::UNKNOWN, RULES, &Warnings::default()).ok()?;
        (alone.items() == std::slice::from_ref(item)).then_some(source)
    };
    (indent, items.iter().enumerate().map(source).collect())
}

/// The indentation of a block list under `items:`, where each item starts, and where the last ends.
fn bounds(text: &str) -> (usize, Vec<usize>) {
    let lines = text.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        Some((*end - line.len(), line))
    });
    let lines = lines.skip_while(|(_, line)| !line.starts_with("items:")).skip(1);
    let mut lines = lines.filter(|(_, line)| !is_blank_or_comment(line)).peekable();
    let depth = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let indent = lines.peek().map_or(0, |(_, line)| depth(line));
    let mut bounds = Vec::new();
    for (start, line) in lines.filter(|(_, line)| depth(line) <= indent) {
        bounds.push(start);
        if line.split_whitespace().next() != Some("-") {
            return (indent, bounds);
        }
    }
    bounds.push(text.len());
    (indent, bounds)
}

pub fn write(list: &Node, indent: usize, parts: Vec<Part>) -> String {
    let head =
        ["apiVersion", "kind"].into_iter().filter_map(|key| Some((key, list.get(key)?.clone())));
    let mut out = yaml::write(&head.collect::<Map>().into());
    out.push_str(if parts.is_empty() { "items: []\n" } else { "items:\n" });
    for part in parts {
        match part {
            Part::Untouched(text) => push_lines(&mut out, text),
            Part::Rewritten(body, _) => {
                for line in yaml::write(&List::from([body]).into()).split_inclusive('\n') {
                    out.extend(std::iter::repeat_n(' ', if line == "\n" { 0 } else { indent }));
                    out.push_str(line);
                }
            }
        }
    }
    out
}
