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
        // This marker ended the document before, which need not stay there.
        let text = &text[span];
        Some((&document.node, if starts_with_marker(text, "...") { &text[3..] } else { text }))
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
        if !out.is_empty() {
            out.push_str(separator(&text));
        }
        push_lines(&mut out, &text);
    }
    out
}

/// What must come between a document and the one that has this text.
fn separator(text: &str) -> &'static str {
    match text.lines().find(|line| !is_blank_or_comment(line)) {
        _ if starts_with_marker(text, "---") => "",
        Some(directive) if directive.starts_with('%') => "...\n",
        _ => "---\n",
    }
}

fn starts_with_marker(text: &str, marker: &str) -> bool {
    text.strip_prefix(marker).is_some_and(|rest| rest.starts_with(char::is_whitespace))
}

/// The marker and the comments before a document's content, such as Helm's `# Source:`.
fn heading(text: &str) -> String {
    let is_heading = |line: &&str| is_blank_or_comment(line.strip_prefix("---").unwrap_or(line));
    text.split_inclusive('\n').take_while(is_heading).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::Origin;
    use crate::resource::yaml::Rules;
    use crate::ui::Warnings;

    #[test]
    fn documents_stay_apart_in_another_order() {
        let read = |text: &str| {
            yaml::read_documents(text, Origin::UNKNOWN, Rules::KUBECTL, &Warnings::default())
                .unwrap()
        };
        for text in [
            "a: 1\n...\n---\nb: 2\n",
            "a: 1\n... # end\nb: 2\n",
            "%YAML 1.1\n---\na: 1\n---\nb: 2\n",
            "a: 1\n---x: 1\n---\nb: 2",
            "\n  # first\n---\na: 1\n---\nb: |+\n  2\n",
        ] {
            let documents = read(text);
            let mut pairs = Vec::from_iter(sources(text, &documents));
            pairs.reverse();
            let written = write(pairs.iter().map(|(_, text)| Part::Untouched(text)).collect());
            let nodes = Vec::from_iter(read(&written).into_iter().map(|document| document.node));
            assert!(nodes.iter().eq(pairs.iter().map(|(node, _)| *node)), "{written}");
            assert!(!written.starts_with("..."), "{written}");
        }
    }
}
