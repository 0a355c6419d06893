//! Bounds the memory that a guest can make kfx spend on its behalf.
//!
//! Whatever a guest writes is counted before it is parsed. Its text says little of its cost: a
//! value takes room as a node, and its indentation takes more when it is printed as YAML.

use memchr::memchr2;

use super::Result;
use crate::diagnostic::Diagnostic;
use crate::limits::{GUEST_OUTPUT_BYTES, MIB, NESTING};
use crate::resource::{Node, Text};

/// A node with its key, beside their text.
const VALUE_BYTES: usize = size_of::<(Text, Node)>();

/// The smallest map has a header and one entry. The smallest list has room for four items.
const MAP_BYTES: usize = 16 + VALUE_BYTES;
const LIST_BYTES: usize = 32 + 4 * size_of::<Node>();

/// A report or a dependency, beside what it holds.
const RECORD_BYTES: usize = 256;

/// Where YAML folds its lines.
const LINE_WIDTH: usize = 80;

#[derive(Default)]
pub struct Quota {
    spent: u64,
}

impl Quota {
    /// Counts and parses a value that goes `depth` levels down in an object.
    pub fn parse(&mut self, json: &str, depth: usize) -> Result<Node> {
        self.spend(json_cost(json, depth))?;
        Node::from_json(json).map_err(|error| Diagnostic::new("it wrote invalid JSON").cause(error))
    }

    /// Counts the map or list that holds `key`, which a pointer makes on its way.
    pub fn charge_key(&mut self, key: &str, depth: usize) -> Result<()> {
        // JSON spells a control character in six bytes.
        let escapes = key.bytes().filter(u8::is_ascii_control).count();
        let holder = if key == "-" { LIST_BYTES } else { MAP_BYTES };
        self.spend((holder + indentation(depth) + key.len() + 5 * escapes) as u64)
    }

    /// Counts a report with this topic, or a dependency with this condition.
    pub fn charge_record(&mut self, text: &str) -> Result<()> {
        self.spend((RECORD_BYTES + text.len() + text.matches('/').count() * VALUE_BYTES) as u64)
    }

    pub fn spend(&mut self, bytes: u64) -> Result<()> {
        self.spent += bytes;
        if self.spent > GUEST_OUTPUT_BYTES {
            let limit = GUEST_OUTPUT_BYTES / MIB;
            return Err(Diagnostic::new(format!("its output takes more than {limit} MiB")));
        }
        Ok(())
    }
}

/// What is nested past the limit is refused for that.
fn indentation(depth: usize) -> usize {
    2 * depth.min(NESTING)
}

fn json_cost(json: &str, mut depth: usize) -> u64 {
    let mut cost = (json.len() + VALUE_BYTES) as u64;
    let mut rest = json.as_bytes();
    while let [byte, after @ ..] = rest {
        rest = after;
        cost += match byte {
            b'"' => {
                let (length, escapes) = measure_string(rest);
                rest = rest.get(length + 1..).unwrap_or_default();
                // Any escape may be a line break, and the deeper a line starts, the less it holds.
                let folds = length / LINE_WIDTH.saturating_sub(indentation(depth)).max(2);
                (escapes + folds) * indentation(depth)
            }
            b'[' | b'{' => {
                depth += 1;
                indentation(depth) + if *byte == b'[' { LIST_BYTES } else { MAP_BYTES }
            }
            b']' | b'}' => {
                depth = depth.saturating_sub(1);
                0
            }
            b',' => VALUE_BYTES + indentation(depth),
            _ => 0,
        } as u64;
    }
    cost
}

/// The bytes up to the closing quote, and the escapes among them.
fn measure_string(text: &[u8]) -> (usize, usize) {
    let (mut length, mut escapes) = (0, 0);
    while let Some(mark) = text.get(length..).and_then(|rest| memchr2(b'"', b'\\', rest)) {
        if text[length + mark] == b'"' {
            return (length + mark, escapes);
        }
        escapes += 1;
        length += mark + 2;
    }
    (text.len(), escapes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::resource::yaml;

    #[test]
    fn marks_within_strings_start_no_values() {
        assert_eq!(
            json_cost(r#"["a,b\",[", "\\", {}]"#, 0),
            json_cost(r#"["a-b\"--", "\\", {}]"#, 0)
        );
    }

    #[test]
    fn no_value_takes_more_as_yaml_than_it_was_charged() {
        let (words, lines) = ("a ".repeat(5_000) + "a", "a\\n".repeat(5_000));
        let values = [format!("\"{words}\""), format!("\"{lines}\""), format!("{:?}", [0; 5_000])];
        for (value, depth) in values.iter().flat_map(|v| [1, 10, 30, 39, 110].map(|d| (v, d))) {
            let json = r#"{"a":"#.repeat(depth) + value + &"}".repeat(depth);
            let printed = yaml::write(&Node::from_json(&json).unwrap()).len() as u64;
            assert!(printed <= json_cost(&json, 0), "{} at {depth}", &value[..5]);
        }
    }
}
