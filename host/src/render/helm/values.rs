//! Joins a chart's values, so that they reach Helm through a pipe and not through files.

use crate::diagnostic::{Diagnostic, Origin};
use crate::files;
use crate::resource::yaml::{self, Rules};
use crate::resource::{Map, Node};
use crate::ui::Warnings;

pub fn parse(content: Vec<u8>, file: Origin, warnings: &Warnings) -> Result<Vec<Node>, Diagnostic> {
    let documents = yaml::read(&files::into_text(content, file)?, file, Rules::KUBECTL, warnings)?;
    match documents.iter().find(|document| document.as_map().is_none() && !document.is_null()) {
        Some(other) => {
            Err(Diagnostic::new(format!("a chart's values are a map, not {}", other.describe()))
                .at(other.origin)
                .hint("write each as `key: value`"))
        }
        None => Ok(documents),
    }
}

/// As with several `--values`, maps are merged, and otherwise the later value wins. So does a null.
pub fn merge(layers: impl IntoIterator<Item = Node>) -> Node {
    let mut merged = Node::from(Map::new());
    layers
        .into_iter()
        .filter(|layer| !layer.is_null())
        .for_each(|layer| overlay(&mut merged, &layer));
    merged
}

fn overlay(base: &mut Node, layer: &Node) {
    match base.as_map_mut().filter(|_| layer.as_map().is_some()) {
        Some(map) => layer.entries().for_each(|(key, value)| overlay(map.entry(key), value)),
        None => base.clone_from(layer),
    }
}
