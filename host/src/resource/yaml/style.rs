//! The choices that Go's YAML writer makes: how to quote a string, and how to order keys.

use std::cmp::Ordering;

use super::Rules;
use super::rules::is_not_finite;
use crate::resource::ScalarKind;
use crate::resource::scalar::timestamp;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    Plain,
    SingleQuoted,
    DoubleQuoted,
    Literal,
}

/// Tabs and emoji are not. Nor are the Unicode line breaks, which readers disagree about.
pub(super) fn is_printable(c: char) -> bool {
    matches!(c, '\n' | ' '..='~' | '\u{a0}'..='\u{d7ff}' | '\u{e000}'..='\u{fffd}')
        && !matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}')
}

/// Whether `text` is written in quotes or as a block.
pub fn needs_quotes(text: &str) -> bool {
    style_of(text) != Style::Plain
}

pub(super) fn style_of(text: &str) -> Style {
    // One branch-free pass settles most strings.
    let (mut is_unusual, mut has_newline, mut has_mark) = (false, false, false);
    for &byte in text.as_bytes() {
        is_unusual |= !matches!(byte, b'\n' | b' '..=b'~');
        has_newline |= byte == b'\n';
        has_mark |= matches!(byte, b':' | b'#');
    }
    if is_unusual && !text.chars().all(is_printable) {
        Style::DoubleQuoted
    } else if has_newline {
        if text.ends_with(' ') || text.contains(" \n") {
            Style::DoubleQuoted
        } else {
            Style::Literal
        }
    } else if reads_as_another_type(text) {
        Style::DoubleQuoted
    } else if has_syntax_at_an_end(text)
        || (has_mark && (text.contains(": ") || text.contains(" #")))
    {
        Style::SingleQuoted
    } else {
        Style::Plain
    }
}

fn reads_as_another_type(text: &str) -> bool {
    Rules::KUBECTL.kind_of(text) != ScalarKind::String
        || is_not_finite(text)
        || is_base_60(text)
        || timestamp(text).is_some()
}

/// `12:30`, a number to YAML 1.1.
fn is_base_60(text: &str) -> bool {
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_');
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if !unsigned.starts_with(|c: char| c.is_ascii_digit()) {
        return false;
    }
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    whole.split_once(':').is_some_and(|(first, places)| {
        let is_place =
            |place: &str| matches!(place.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']);
        is_digits(first) && is_digits(fraction) && places.split(':').all(is_place)
    })
}

fn has_syntax_at_an_end(text: &str) -> bool {
    match text.as_bytes() {
        [b'-', b'-', b'-', ..] | [b'.', b'.', b'.', ..] => true,
        [b'-' | b'?' | b':'] | [b'-' | b'?' | b':', b' ', ..] | [.., b' ' | b':'] => true,
        [first, ..] => b" #,[]{}&*!|>'\"%@`".contains(first),
        [] => false,
    }
}

/// Letters by code point and after everything else, and runs of digits by value.
///
/// This is not transitive (`2` < `10` < `1a` < `2`), so the standard sorts may panic on it.
pub(super) fn compare_keys(a: &str, b: &str) -> Ordering {
    let Some(((at, x), y)) = a.char_indices().zip(b.chars()).find(|((_, x), y)| x != y) else {
        return a.len().cmp(&b.len());
    };
    match (x.is_alphabetic(), y.is_alphabetic()) {
        (true, true) => x.cmp(&y),
        (false, false) => {
            let mut digits_before = a[..at].bytes().rev().take_while(u8::is_ascii_digit);
            let is_mid_number = (x == '0' || y == '0') && digits_before.any(|digit| digit != b'0');
            let run = |text: &str| {
                let digits = text.bytes().take_while(u8::is_ascii_digit);
                digits.fold((i64::from(is_mid_number), 0), |(value, length), digit| {
                    (value.wrapping_mul(10).wrapping_add((digit - b'0').into()), length + 1)
                })
            };
            run(&a[at..]).cmp(&run(&b[at..])).then(x.cmp(&y))
        }
        (x_is_letter, y_is_letter) => x_is_letter.cmp(&y_is_letter),
    }
}
