//! Stops a few lines of patches, vars or replacements from making gigabytes.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::diagnostic::Diagnostic;
use crate::limits::{COPIED_BYTES, MIB};
use crate::resource::{Node, Value};

/// What a node counts for, beside its text.
const NODE_BYTES: u64 = 16;

/// What one build has copied into objects so far.
#[derive(Default)]
pub struct Budget(AtomicU64);

impl Budget {
    pub fn spend(&self, bytes: u64) -> Result<(), Diagnostic> {
        if self.0.fetch_add(bytes, Ordering::Relaxed) + bytes <= COPIED_BYTES {
            return Ok(());
        }
        let limit = COPIED_BYTES / MIB;
        Err(Diagnostic::new(format!(
            "patches, replacements and vars copy more than {limit} MiB into the objects"
        ))
        .hint("look for a value that is copied into itself"))
    }

    pub fn spend_on(&self, copy: &Node) -> Result<(), Diagnostic> {
        self.spend(Self::size_of(copy))
    }

    pub fn size_of(node: &Node) -> u64 {
        NODE_BYTES
            + match &node.value {
                Value::Scalar(scalar) => scalar.text.len() as u64,
                Value::List(list) => list.iter().map(Self::size_of).sum(),
                Value::Map(map) => {
                    map.iter().map(|(key, value)| key.len() as u64 + Self::size_of(value)).sum()
                }
            }
    }
}
