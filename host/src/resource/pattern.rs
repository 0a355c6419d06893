//! The regular expressions of a config, which are mostly plain names.

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::Look;
use regex_syntax::hir::literal::Extractor;
use rustc_hash::FxHashMap;

use crate::diagnostic::Diagnostic;
use crate::limits::REGEX_BYTES;

/// A regular expression for a whole string. Most are plain names, and are never compiled.
#[derive(Clone, Debug)]
pub enum Pattern {
    Any,
    Exact(String),
    /// A name in which each `.` stands for any one character.
    Dotted(String),
    Regex(Regex),
}

impl Pattern {
    pub fn new(text: &str) -> Result<Self, Diagnostic> {
        if text.is_empty() {
            Ok(Self::Any)
        } else if text.chars().all(|c| c.is_alphanumeric() || "-_:/.".contains(c)) {
            let form = if text.contains('.') { Self::Dotted } else { Self::Exact };
            Ok(form(text.to_owned()))
        } else {
            compile_regex(&format!("^(?:{text})$")).map(Self::Regex)
        }
    }

    pub fn matches(&self, text: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Exact(exact) => exact == text,
            Self::Dotted(name) => {
                let mut rest = text.chars();
                name.chars().all(|wanted| rest.next().is_some_and(|c| c == wanted || wanted == '.'))
                    && rest.next().is_none()
            }
            Self::Regex(regex) => regex.is_match(text),
        }
    }

    /// Whatever matches starts with one of these. The empty string says nothing.
    pub fn starts(&self) -> Vec<String> {
        match self {
            Self::Any => vec![String::new()],
            Self::Exact(name) | Self::Dotted(name) => {
                name.split('.').take(1).map(Into::into).collect()
            }
            Self::Regex(regex) => literal_starts(regex).unwrap_or_else(|| vec![String::new()]),
        }
    }
}

fn literal_starts(regex: &Regex) -> Option<Vec<String>> {
    let syntax = regex_syntax::parse(regex.as_str()).ok()?;
    // The parentheses of `a)|(b` undo the anchor that is put around it.
    let is_anchored = syntax.properties().look_set_prefix().contains(Look::Start);
    let literals = is_anchored.then(|| Extractor::new().extract(&syntax))?;
    literals
        .literals()?
        .iter()
        .map(|start| String::from_utf8(start.as_bytes().into()).ok())
        .collect()
}

/// Many patterns, numbered in order, and indexed so that a string is tried against only a few.
#[derive(Default)]
pub struct PatternSet {
    /// Plain names, by their length in characters and then by the places of their dots.
    names: FxHashMap<usize, FxHashMap<Vec<usize>, Numbers>>,
    /// The other patterns by how their matches start, and first by the length of that in bytes.
    starts: FxHashMap<usize, Numbers>,
}

type Numbers = FxHashMap<String, Vec<usize>>;

impl<'a> FromIterator<&'a Pattern> for PatternSet {
    fn from_iter<I: IntoIterator<Item = &'a Pattern>>(patterns: I) -> Self {
        let mut set = Self::default();
        for (number, pattern) in patterns.into_iter().enumerate() {
            if let Pattern::Exact(name) | Pattern::Dotted(name) = pattern {
                let dots = (0..).zip(name.chars()).filter(|(_, c)| *c == '.').map(|(at, _)| at);
                let of_length = set.names.entry(name.chars().count()).or_default();
                let alike = of_length.entry(dots.collect()).or_default();
                alike.entry(name.clone()).or_default().push(number);
                continue;
            }
            for start in pattern.starts() {
                set.starts.entry(start.len()).or_default().entry(start).or_default().push(number);
            }
        }
        set
    }
}

impl PatternSet {
    /// At least the patterns that match `text`, in no order.
    pub fn candidates(&self, text: &str) -> impl Iterator<Item = usize> {
        let of_length = self.names.get(&text.chars().count()).into_iter().flatten();
        let names = of_length.filter_map(|(dots, names)| {
            let dotted = |(at, c)| if dots.contains(&at) { '.' } else { c };
            names.get(&text.chars().enumerate().map(dotted).collect::<String>())
        });
        let starts = self.starts.iter().filter_map(|(&end, starts)| starts.get(text.get(..end)?));
        names.chain(starts).flatten().copied()
    }
}

/// Compiles a user's regular expression, up to the size limit.
pub fn compile_regex(pattern: &str) -> Result<Regex, Diagnostic> {
    RegexBuilder::new(&from_go_syntax(pattern))
        .size_limit(REGEX_BYTES)
        .build()
        .map_err(|error| Diagnostic::new("this is not a usable regular expression").cause(error))
}

/// Spells out what Go reads differently. There `\w` and `\d` are ASCII, a class has no operators
/// such as `&&`, and `\<` is no boundary.
fn from_go_syntax(pattern: &str) -> String {
    let mut rewritten = String::new();
    // Inside a class, the place of its first member.
    let mut class: Option<usize> = None;
    let mut rest = pattern.char_indices();
    while let Some((place, c)) = rest.next() {
        let ahead = &pattern[place + c.len_utf8()..];
        match (c, class) {
            ('\\', _) => match rest.next().map(|(_, escaped)| escaped) {
                Some('d') => rewritten += "[[:digit:]]",
                Some('D') => rewritten += "[[:^digit:]]",
                Some('w') => rewritten += "[[:word:]]",
                Some('W') => rewritten += "[[:^word:]]",
                Some('s') => rewritten += r"[\t\n\f\r ]",
                Some('S') => rewritten += r"[^\t\n\f\r ]",
                Some(bracket @ ('<' | '>')) => rewritten.push(bracket),
                escaped => rewritten.extend([c].into_iter().chain(escaped)),
            },
            ('[', Some(_)) if ahead.starts_with(':') && ahead.contains(":]") => {
                let name = rest.by_ref().map(|(_, c)| c).take_while(|&c| c != ']');
                rewritten.extend([c].into_iter().chain(name).chain([']']));
            }
            ('[' | '&' | '~', Some(_)) => rewritten.extend(['\\', c]),
            ('-', Some(first))
                if place == first || place > first + 1 && rewritten.ends_with('-') =>
            {
                rewritten += r"\x2d";
            }
            _ => {
                class = match (c, class) {
                    ('[', _) => Some(place + 1 + usize::from(ahead.starts_with('^'))),
                    (']', Some(first)) if place > first => None,
                    _ => class,
                };
                rewritten.push(c);
            }
        }
    }
    rewritten
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_means_what_it_does_in_go() {
        for (pattern, text, is_match) in [
            (r"[\w-]{1,253}", "web-1", true),
            (r"[\w-.]+", "a-b.c", true),
            (r"\w", "é", false),
            (r"\d\D\W", "1a-", true),
            (r"[^\d]", "1", false),
            (r"[a-z&&~]+", "a&~", true),
            (r"[+--]", ",", true),
            (r"[--/]", ".", true),
            (r"[a~~]", "~", true),
            (r"[[a]", "[", true),
            (r"[]a]&&[[:alpha:]-]+", "]&&b-", true),
            (r"\<a\>", "<a>", true),
            (r"\S", "\u{a0}", true),
            (r"\\w\.", r"\w.", true),
        ] {
            assert_eq!(Pattern::new(pattern).unwrap().matches(text), is_match, "{pattern}");
        }
    }

    #[test]
    fn a_set_offers_each_pattern_that_matches_and_few_others() {
        let patterns = [
            "web", "w.b", "..b", "w.", "é.b", "web.*", "web|db", "(?i)WEB", "x?web", "[vw]eb",
            "x)|(b", ".*b", "", "we{0}b", "webs?",
        ];
        let compiled = patterns.map(|pattern| Pattern::new(pattern).unwrap());
        let set = PatternSet::from_iter(&compiled);
        for text in ["web", "wb", "w.b", "wéb", "éab", "webs", "db", "xweb", "Web", "veb", ""] {
            let offered = Vec::from_iter(set.candidates(text));
            for (number, pattern) in compiled.iter().enumerate().filter(|(_, p)| p.matches(text)) {
                assert!(offered.contains(&number), "{} on {text}", patterns[number]);
                assert!(pattern.starts().iter().any(|start| text.starts_with(start)));
            }
        }
        let offered = Vec::from_iter(set.candidates("cache").map(|number| patterns[number]));
        assert_eq!(offered, ["x)|(b", ".*b", ""]);
    }

    #[test]
    fn an_expression_past_the_size_limit_is_refused() {
        let fault = Pattern::new("(a{1000}){1000}").unwrap_err().text();
        assert!(fault.contains(&format!("limit of {REGEX_BYTES} bytes")), "{fault}");
    }
}
