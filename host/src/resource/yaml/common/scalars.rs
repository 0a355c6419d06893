//! The text of plain, quoted and block scalars.
//!
//! `parent` is the column of the map or list that holds one. Its further lines are right of that.

use std::borrow::Cow;
use std::iter::repeat_n;

use super::cursor::{Column, Cursor};

impl<'a> Cursor<'a> {
    /// Leaves the cursor on the first thing of a later line.
    pub fn plain(&mut self, parent: usize) -> Option<Cow<'a, str>> {
        let mut text = Cow::Borrowed(self.plain_line()?);
        loop {
            if self.peek() != b'\n' {
                return self.skip_to_value()?.then_some(text);
            }
            self.next_line();
            let blank_lines = self.skip_blank_lines();
            if self.peek() == b'#' {
                self.next_line();
                self.skip_empty_lines();
                return Some(text);
            }
            if self.indent <= Some(parent) {
                return Some(text);
            }
            fold(text.to_mut(), blank_lines);
            text.to_mut().push_str(self.plain_words()?);
        }
    }

    /// The first line of a plain scalar. It stops at a `: `, at a comment, or at the line's end.
    pub fn plain_line(&mut self) -> Option<&'a str> {
        self.can_start_plain().then(|| self.plain_words())?
    }

    fn plain_words(&mut self) -> Option<&'a str> {
        let start = self.at;
        loop {
            let rest = self.rest();
            self.advance(memchr::memchr3(b'\n', b':', b'#', rest).unwrap_or(rest.len()));
            match self.peek() {
                b':' if !matches!(self.peek_at(1), b' ' | b'\n') => self.advance(1),
                b'#' if !self.text[..self.at].ends_with(' ') => self.advance(1),
                _ => break,
            }
        }
        let words = self.text[start..self.at].trim_end_matches(' ');
        (!words.as_bytes().contains(&b'\t')).then_some(words)
    }

    /// One that is on one line.
    pub fn plain_in_brackets(&mut self) -> Option<&'a str> {
        let start = self.can_start_plain().then_some(self.at)?;
        loop {
            match (self.peek(), self.peek_at(1)) {
                (b',' | b']' | b'}' | b'\n', _) | (b':', b' ') => break,
                (b'[' | b'{' | b'#' | b'\t', _) => return None,
                (b':' | b'-', b',' | b'[' | b']' | b'{' | b'}' | b'\n') => return None,
                _ => self.advance(1),
            }
        }
        Some(self.text[start..self.at].trim_end_matches(' '))
    }

    fn can_start_plain(&self) -> bool {
        match self.peek() {
            b'-' => !matches!(self.peek_at(1), b' ' | b'\n'),
            b'?' | b':' | b',' | b'[' | b']' | b'{' | b'}' | b'#' | b'&' | b'*' | b'!' => false,
            b'|' | b'>' | b'\'' | b'"' | b'%' | b'@' | b'`' | b'\n' => false,
            _ => true,
        }
    }

    /// Leaves the cursor after the closing quote.
    pub fn quoted(&mut self, parent: Column) -> Option<Cow<'a, str>> {
        let quote = self.peek();
        let escape = if quote == b'"' { b'\\' } else { quote };
        self.advance(1);
        let mut text = String::new();
        loop {
            let length = memchr::memchr3(quote, escape, b'\n', self.rest())?;
            let words = Some(&self.text[self.at..][..length]).filter(|it| !it.contains('\t'))?;
            self.advance(length);
            match (self.peek(), self.peek_at(1)) {
                (b'\'', b'\'') => {
                    text.extend([words, "'"]);
                    self.advance(2);
                }
                (b'\n', _) => {
                    text.push_str(words.trim_end_matches(' '));
                    fold(&mut text, self.continue_quoted(parent)?);
                }
                (b'\\', b'\n') => {
                    text.push_str(words);
                    self.continue_quoted(parent).filter(|&blank_lines| blank_lines == 0)?;
                }
                (b'\\', _) => {
                    text.push_str(words);
                    text.push(self.escape()?);
                }
                _ => {
                    self.advance(1);
                    return Some(if text.is_empty() {
                        words.into()
                    } else {
                        (text + words).into()
                    });
                }
            }
        }
    }

    /// Answers with the number of blank lines before the next one.
    fn continue_quoted(&mut self, parent: Column) -> Option<usize> {
        self.next_line();
        let blank_lines = self.skip_blank_lines();
        (parent.is_some() && self.indent > parent).then_some(blank_lines)
    }

    fn escape(&mut self) -> Option<char> {
        let (escaped, length) = match self.peek_at(1) {
            b'n' => ('\n', 2),
            b'r' => ('\r', 2),
            b't' => ('\t', 2),
            same @ (b'"' | b'\\' | b'/' | b' ') => (same.into(), 2),
            b'u' => {
                let digits = self.text.get(self.at + 2..self.at + 6)?;
                let code =
                    u32::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'));
                (char::from_u32(code?)?, 6)
            }
            _ => return None,
        };
        self.advance(length);
        Some(escaped)
    }

    /// The text after a `|` or a `>`, and the line on which it starts. Leaves the cursor on the
    /// first thing of a later line.
    pub fn block(&mut self, parent: usize) -> Option<(String, usize)> {
        let is_folded = self.peek() == b'>';
        self.advance(1);
        let stated = self.take(|byte| matches!(byte, b'1'..=b'9'));
        let chomping = self.take(|byte| matches!(byte, b'-' | b'+'));
        self.skip_to_line_end()?.then(|| self.next_line())?;

        let mut first = *self;
        while first.rest().starts_with(b"\n") {
            first.next_line();
        }
        let spaces = first.skip_spaces();
        let indent = stated.map_or(spaces, |digit| parent + usize::from(digit - b'0'));
        if indent <= parent || spaces < indent || matches!(first.peek(), b'\n' | b'\t') {
            return None;
        }
        let (mut text, mut line_breaks, mut was_prose) = (String::new(), 0, false);
        while !self.is_at_end() {
            let mut next = *self;
            let spaces = next.skip_spaces();
            if spaces < indent && next.peek() != b'\n' {
                break;
            }
            self.advance(spaces.min(indent));
            let line = self.next_line();
            // The dialects differ on a last line that has no line break.
            self.text[..self.at].ends_with('\n').then_some(())?;
            if !line.is_empty() {
                let is_prose = is_folded && !line.starts_with([' ', '\t']);
                if is_prose && was_prose {
                    fold(&mut text, line_breaks - 1);
                } else {
                    text.extend(repeat_n('\n', line_breaks));
                }
                text.push_str(line);
                (line_breaks, was_prose) = (0, is_prose);
            }
            line_breaks += 1;
        }
        let kept = match chomping {
            Some(b'-') => 0,
            Some(_) => line_breaks,
            None => 1,
        };
        text.extend(repeat_n('\n', kept));
        self.skip_empty_lines();
        Some((text, first.line))
    }
}

/// A line break becomes a space, unless blank lines follow it.
fn fold(text: &mut String, blank_lines: usize) {
    match blank_lines {
        0 => text.push(' '),
        _ => text.extend(repeat_n('\n', blank_lines)),
    }
}
