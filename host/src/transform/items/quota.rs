//! Bounds the memory that a guest can make kfx spend on its behalf.

use super::Result;
use crate::diagnostic::Diagnostic;
use crate::limits::{GUEST_OUTPUT_BYTES, MIB};
use crate::resource::Node;

/// Roughly what a parsed value takes beside its text: `[0,0,0]` is small only as JSON.
const VALUE_BYTES: usize = 48;

#[derive(Default)]
pub struct Quota {
    spent: u64,
}

impl Quota {
    /// Counts JSON or a pointer, before any of it is parsed.
    pub fn charge(&mut self, text: &str) -> Result<()> {
        let values =
            1 + text.bytes().filter(|byte| matches!(byte, b',' | b'[' | b'{' | b'/')).count();
        self.spent += (text.len() + values * VALUE_BYTES) as u64;
        if self.spent > GUEST_OUTPUT_BYTES {
            let limit = GUEST_OUTPUT_BYTES / MIB;
            return Err(Diagnostic::new(format!("its output takes more than {limit} MiB")));
        }
        Ok(())
    }

    pub fn parse(&mut self, json: &str) -> Result<Node> {
        self.charge(json)?;
        Node::from_json(json).map_err(|error| Diagnostic::new("it wrote invalid JSON").cause(error))
    }
}
