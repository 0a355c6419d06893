//! A place in the text, and the spaces, comments and marks between values.

use crate::resource::yaml::style::is_printable;

/// `None` is left of every column: it is that of a document's `---`, and of the end of the text.
pub type Column = Option<usize>;

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub text: &'a str,
    pub at: usize,
    pub line: usize,
    line_start: usize,
    /// Of the first thing on this line.
    pub indent: Column,
}

impl<'a> Cursor<'a> {
    /// At the first thing in `text`.
    pub fn new(text: &'a str, line: usize) -> Option<Self> {
        let mut cursor = Self { text, at: 0, line, line_start: 0, indent: None };
        has_only_usual_characters(text).then(|| cursor.skip_empty_lines())?;
        Some(cursor)
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// The end of the text reads as the end of a line.
    pub fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    pub fn peek_at(&self, offset: usize) -> u8 {
        self.text.as_bytes().get(self.at + offset).copied().unwrap_or(b'\n')
    }

    pub fn advance(&mut self, bytes: usize) {
        self.at += bytes;
    }

    /// Passes the next byte, if it is a wanted one.
    pub fn take(&mut self, is_wanted: fn(&u8) -> bool) -> Option<u8> {
        Some(self.peek()).filter(is_wanted).inspect(|_| self.advance(1))
    }

    pub fn is_at_end(&self) -> bool {
        self.at == self.text.len()
    }

    pub fn is_at_dash(&self) -> bool {
        self.peek() == b'-' && matches!(self.peek_at(1), b' ' | b'\n')
    }

    /// Only ASCII can stand before the start of a map or a list, so this may count bytes.
    pub fn column(&self) -> Column {
        Some(self.at - self.line_start)
    }

    /// Answers with how many there were.
    pub fn skip_spaces(&mut self) -> usize {
        // Half of a CRD is indentation, so this takes eight at a time.
        let start = self.at;
        while self.rest().starts_with(b"        ") {
            self.at += 8;
        }
        while self.peek() == b' ' {
            self.at += 1;
        }
        self.at - start
    }

    /// Answers with what was left of this line.
    pub fn next_line(&mut self) -> &'a str {
        let rest = &self.text[self.at..];
        let end = memchr::memchr(b'\n', rest.as_bytes());
        self.at += end.map_or(rest.len(), |end| end + 1);
        (self.line, self.line_start) = (self.line + 1, self.at);
        &rest[..end.unwrap_or(rest.len())]
    }

    /// From the start of a line, goes to the first thing that is not a comment.
    pub fn skip_empty_lines(&mut self) {
        self.skip_blank_lines();
        while self.peek() == b'#' {
            self.next_line();
            self.skip_blank_lines();
        }
    }

    /// The same, but it stops at a comment too. Answers with the number of lines.
    pub fn skip_blank_lines(&mut self) -> usize {
        let first = self.line;
        let mut spaces = self.skip_spaces();
        while self.peek() == b'\n' && !self.is_at_end() {
            self.next_line();
            spaces = self.skip_spaces();
        }
        let is_mark =
            spaces == 0 && (self.rest().starts_with(b"---") || self.rest().starts_with(b"..."));
        self.indent = (!is_mark && !self.is_at_end()).then_some(spaces);
        self.line - first
    }

    /// Goes to the next thing, and answers whether that is on a later line.
    pub fn skip_to_value(&mut self) -> Option<bool> {
        let is_last = self.skip_to_line_end()?;
        if is_last {
            self.next_line();
            self.skip_empty_lines();
        }
        Some(is_last)
    }

    /// Skips spaces, and answers whether no more than a comment is left on the line.
    pub fn skip_to_line_end(&mut self) -> Option<bool> {
        self.skip_spaces();
        match self.peek() {
            b'#' => self.text[..self.at].ends_with(' ').then_some(true),
            next => Some(next == b'\n'),
        }
    }

    /// Passes a `---` that is alone on its line.
    pub fn start_document(&mut self) -> Option<()> {
        (self.indent.is_none() && self.rest().starts_with(b"---")).then(|| self.advance(3))?;
        self.skip_to_value()?.then_some(())
    }

    /// Passes the opening bracket or a comma. Answers whether an item follows, or else passes `close`.
    pub fn next_in_brackets(&mut self, is_first: bool, close: u8, parent: Column) -> Option<bool> {
        if !is_first {
            self.skip_in_brackets(parent)?;
        }
        if is_first || self.peek() == b',' {
            self.advance(1);
            self.skip_in_brackets(parent)?;
            if self.peek() != close {
                return Some(true);
            }
        }
        (self.peek() == close).then(|| self.advance(1)).map(|()| false)
    }

    fn skip_in_brackets(&mut self, parent: Column) -> Option<()> {
        (!self.skip_to_value()? || self.indent > parent).then_some(())
    }
}

/// Tabs pass, since a block or a comment may hold them.
fn has_only_usual_characters(text: &str) -> bool {
    let is_unusual = |byte: &u8| !matches!(byte, b'\t' | b'\n' | b' '..=b'~');
    // With no early exit the compiler looks at many bytes at once.
    let has_unusual = |chunk: &[u8]| chunk.iter().fold(false, |any, byte| any | is_unusual(byte));
    text.as_bytes().chunks(256).enumerate().filter(|(_, it)| has_unusual(it)).all(|(number, it)| {
        let start = text.floor_char_boundary(number * 256);
        let end = text.ceil_char_boundary(number * 256 + it.len());
        text[start..end].chars().all(|c| c == '\t' || c > '\u{ffff}' || is_printable(c))
    })
}
