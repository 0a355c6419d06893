//! Writes documents with `---` between them, on every core.

use std::borrow::Cow;
use std::mem;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::write::{append, write};
use crate::resource::{Map, Node};

/// Few, since the large ones, which are CRDs, come together.
const DOCUMENTS_PER_PART: usize = 4;

pub fn write_stream<'a>(nodes: impl IntoIterator<Item = &'a Node>) -> String {
    StreamWriter::default().parts(nodes).concat()
}

/// It can write a document ahead of time, for the case that the document does not change.
#[derive(Default)]
pub struct StreamWriter {
    /// By the map's address. While the map is held here, an edit goes to a copy of it.
    written: FxHashMap<usize, (Map, String)>,
}

impl StreamWriter {
    pub fn write_ahead(&mut self, node: &Node) {
        if let Some(map) = node.as_map() {
            self.written.insert(map.address(), (map.clone(), write(node)));
        }
    }

    /// The stream, for a caller that has no need of one string.
    pub fn parts<'a>(&self, nodes: impl IntoIterator<Item = &'a Node>) -> Vec<Cow<'_, str>> {
        let nodes: Vec<(usize, &Node)> = nodes.into_iter().enumerate().collect();
        let parts = |nodes: &[(usize, &Node)]| {
            let (mut parts, mut text) = (Vec::new(), String::new());
            for &(number, node) in nodes {
                if number > 0 {
                    text.push_str("---\n");
                }
                match node.as_map().and_then(|map| self.written.get(&map.address())) {
                    Some((_, written)) => {
                        parts.extend([mem::take(&mut text).into(), written.into()])
                    }
                    None => text = append(text, node),
                }
            }
            parts.into_iter().chain([text.into()])
        };
        nodes.par_chunks(DOCUMENTS_PER_PART).with_max_len(1).flat_map_iter(parts).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_document_that_was_written_ahead_is_written_again_only_if_it_changed() {
        let mut nodes =
            [r#"{"a": {"b": 1}}"#, r#"{"c": 2}"#].map(|it| Node::from_json(it).unwrap());
        let mut writer = StreamWriter::default();
        nodes.iter().for_each(|node| writer.write_ahead(node));
        *nodes[0].find_mut(&["a", "b"]).unwrap() = "new".into();

        let parts = writer.parts(&nodes);
        assert_eq!(parts.concat(), "a:\n  b: new\n---\nc: 2\n");
        assert!(matches!(parts[1], Cow::Borrowed("c: 2\n")));
    }
}
