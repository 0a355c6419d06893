//! Hides the values of Secrets wherever they turn up: in a log, an error or a diff.

use std::cmp::Reverse;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::Node;

/// A shorter value, such as `root`, would blot out ordinary words.
const SHORTEST: usize = 6;

#[derive(Clone, Default)]
pub struct Redactor {
    /// Longest first, so that no value is left half shown.
    spellings: Vec<String>,
}

impl Redactor {
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a Node>) -> Self {
        let mut spellings = Vec::new();
        for secret in secrets {
            for encoded in values(secret, "data") {
                let bytes = BASE64_STANDARD.decode(encoded).unwrap_or_default();
                if bytes.len() >= SHORTEST {
                    spellings.push(encoded.to_owned());
                }
                spellings.extend(lines(&String::from_utf8_lossy(&bytes)));
            }
            spellings.extend(values(secret, "stringData").flat_map(lines));
        }
        spellings.retain(|spelling| spelling.len() >= SHORTEST);
        spellings.sort_by(|a, b| (Reverse(a.len()), a).cmp(&(Reverse(b.len()), b)));
        spellings.dedup();
        Self { spellings }
    }

    pub fn redact(&self, mut text: String) -> String {
        for spelling in &self.spellings {
            if text.contains(spelling) {
                text = text.replace(spelling, "***");
            }
        }
        text
    }
}

fn values<'a>(secret: &'a Node, field: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let map = secret.get(field).and_then(Node::as_map);
    map.into_iter().flat_map(|map| map.values().filter_map(Node::text))
}

/// Each line of `text`, as it is and as it would be between quotes.
fn lines(text: &str) -> impl Iterator<Item = String> {
    text.lines().map(str::trim).flat_map(|line| {
        let quoted = Node::from(line).to_json();
        [line.to_owned(), quoted[1..quoted.len() - 1].to_owned()]
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_hidden_as_base64_as_text_and_as_a_quoted_string() {
        let encoded = BASE64_STANDARD.encode("pass\"word\n");
        let secret = Node::from_json(&format!(r#"{{"data":{{"key":"{encoded}"}}}}"#)).unwrap();
        let text = format!(r#"{encoded}, pass"word, "pass\"word\n""#);
        assert_eq!(Redactor::new([&secret]).redact(text), r#"***, ***, "***\n""#);
    }
}
