//! References in text that is not YAML: templates, scripts, `KEY=VALUE` files, lists with commas.
//!
//! Text has no structure to trust, so a word is rewritten only where a key on its line, or the key
//! of the whole text, speaks of an image.

use std::ops::Range;

use crate::key::{Evidence, Verdict};
use crate::scan::{Scan, has_trace};

impl Scan<'_> {
    /// `evidence` is that of the key which holds the text.
    pub fn text(&mut self, text: &str, evidence: Evidence) -> String {
        text.split_inclusive('\n').map(|line| self.line(line, evidence)).collect()
    }

    fn line(&mut self, line: &str, outer: Evidence) -> String {
        if line.trim_start().starts_with('#') || outer == Evidence::None && !has_trace(line) {
            return line.into();
        }
        let (mut result, mut copied) = (String::new(), 0);
        let mut previous = 0..0;
        let mut is_about_images = outer > Evidence::None;
        for word in words(line) {
            let gap = &line[previous.end..word.start];
            let key = as_key(&line[previous], gap);
            is_about_images |= key > Evidence::None;
            let is_value = gap.chars().all(|c| " \t\"':=".contains(c));
            let evidence = match key {
                Evidence::NamesImage if is_value => key,
                _ if is_about_images => Evidence::MentionsImage,
                _ => Evidence::None,
            };
            previous = word.clone();

            let (before, text, after) =
                (&line[..word.start], &line[word.clone()], &line[word.end..]);
            if before.ends_with(['$', '{', '}', ')']) {
                continue;
            }
            if after.starts_with(['$', '{']) {
                if let Verdict::Suspect(reason) = evidence.judge(&format!("{text}$")) {
                    self.suspect(text, reason);
                }
                continue;
            }
            match evidence.judge(text) {
                // `image = width/height` is arithmetic.
                Verdict::Image(image) if !image.has_version() && image.host().is_none() => {}
                Verdict::Image(image) if is_about_images => {
                    result += &line[copied..word.start];
                    result += &self.replace(image);
                    copied = word.end;
                }
                Verdict::Image(_) => self.suspect(text, "it is in the middle of other text"),
                Verdict::Suspect(_) | Verdict::Other => {}
            }
        }
        result + &line[copied..]
    }
}

/// What `word` says, if it is written as a key: `image: `, `"image": `, `IMAGE=` or `--image `.
fn as_key(word: &str, after: &str) -> Evidence {
    let assigns = after.trim_start_matches([' ', '"', '\'']).starts_with([':', '=']);
    let is_key = assigns || word.ends_with(':') || word.starts_with('-');
    if is_key { Evidence::of(word, "") } else { Evidence::None }
}

/// The runs of the characters that a reference can have. None starts with a colon.
fn words(line: &str) -> Vec<Range<usize>> {
    let mut words: Vec<Range<usize>> = Vec::new();
    for (at, byte) in line.bytes().enumerate() {
        let belongs = byte.is_ascii_alphanumeric() || b"._/:@-".contains(&byte);
        match words.last_mut() {
            Some(word) if belongs && word.end == at => word.end += 1,
            _ if belongs && byte != b':' => words.push(at..at + 1),
            _ => {}
        }
    }
    words
}
