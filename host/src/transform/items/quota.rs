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
        self.spent += (text.len() + count_values(text) * VALUE_BYTES) as u64;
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

/// At least as many as `text` has. A comma in a string, as in a long `NO_PROXY`, starts no value.
fn count_values(text: &str) -> usize {
    if text.starts_with('/') {
        return text.matches('/').count();
    }
    let (mut count, mut is_quoted, mut bytes) = (1, false, text.bytes());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_quoted = !is_quoted,
            b',' | b'[' | b'{' if !is_quoted => count += 1,
            _ => {}
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_marks_outside_strings_count_as_values() {
        assert_eq!(count_values(r#"["a,b\",[", "\\", {}]"#), 5);
        assert_eq!(count_values(r#"/a/"/b"#), 3);
    }
}
