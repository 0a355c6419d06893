//! Makes text fit to show to a person.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// `count` and `noun`, which takes an "s" in the plural.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first `width` characters of `text`, with `…` if it has more.
pub fn shortened(text: &str, width: usize) -> String {
    match text.char_indices().nth(width) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Makes text from a file, a guest or a server safe to show: it cannot drive the terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    if text.contains(is_unsafe) { text.replace(is_unsafe, "\u{fffd}").into() } else { text.into() }
}

/// Hides the user and the password of each URL in `text`.
pub fn without_passwords(text: &str) -> String {
    const PATTERN: &str = r#"(?x)
        (?<start> :// ) (?:
            # A user has no `?` or `#`, and a URL in JSON ends at a quote before punctuation.
            [^/\x00-\x20"?\#:]* (?: : (?: [^/\x00-\x20"] | "[^/\x00-\x20,:}\]] )* "? )?
            # A password with a slash. Digits alone before that are a port.
          | [^/\x00-\x20"?\#:\[]* : [0-9]* [^0-9/\x00-\x20"?\#] [^\x00-\x20"@]*
        ) (?<end> @ )
      | (?<key> [?&;] (?i: password ) = ) [^&;\x00-\x20"]+
    "#;
    static PASSWORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(PATTERN).expect("the pattern is valid"));
    PASSWORD.replace_all(text, "${start}${key}***${end}").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_hidden_whatever_its_letters() {
        for password in ["hunter2", "p@ss", "pässword", "a?b#c", "a\"b\""] {
            let text = format!("see http://me:{password}@proxy/a@b, or ask me@corp");
            assert_eq!(without_passwords(&text), "see http://***@proxy/a@b, or ask me@corp");
        }
    }

    #[test]
    fn a_password_is_hidden_with_a_slash_in_it_and_in_a_query() {
        let text = "postgres://me:a/b@db/x jdbc:mysql://db/x?password=c&ssl=true";
        let hidden = "postgres://***@db/x jdbc:mysql://db/x?password=***&ssl=true";
        assert_eq!(without_passwords(text), hidden);
    }

    #[test]
    fn an_address_after_a_url_is_no_password() {
        let texts = [
            r#"{"issuer":"https://idp:5556","admin":"me@corp"}"#,
            "https://idp?hint=me@corp",
            "oci://localhost:5000/m@sha256:0",
        ];
        assert_eq!(texts.map(without_passwords), texts);
    }
}
