//! A stream of YAML documents.

use super::{Part, is_blank_or_comment, push_lines};
use crate::resource::Node;
use crate::resource::yaml::{self, Document};

/// Each document with its text, which takes in the empty documents before it.
pub fn sources<'a, 'd>(
    text: &'a str,
    documents: &'d [Document],
) -> impl Iterator<Item = (&'d Node, &'a str)> {
    documents.iter().scan(0, move |start, document| {
        let span = std::mem::replace(start, document.span.end)..document.span.end;
        Some((&document.node, &text[span]))
    })
}

/// The document itself, or the items of a `List`.
pub fn objects(document: &Node) -> Vec<Node> {
    match document.list_items() {
        Some(items) => items.iter().flat_map(objects).collect(),
        None => vec![document.clone()],
    }
}

pub fn write(parts: Vec<Part>) -> String {
    let mut out = String::new();
    for part in parts {
        let text = match part {
            Part::Untouched(text) => text.to_owned(),
            Part::Rewritten(body, old) => heading(old.unwrap_or_default()) + &yaml::write(&body),
        };
        if !out.is_empty() && !text.lines().any(|line| line.starts_with("---")) {
            out.push_str("---\n");
        }
        push_lines(&mut out, &text);
    }
    out
}

/// The marker and the comments before a document's content, such as Helm's `# Source:`.
fn heading(text: &str) -> String {
    let is_heading = |line: &&str| is_blank_or_comment(line.strip_prefix("---").unwrap_or(line));
    text.split_inclusive('\n').take_while(is_heading).collect()
}
