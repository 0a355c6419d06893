//! YAML or JSON held in a string, edited without disturbing the rest of the text.
//!
//! An edit is made to the value first. The text is then spliced to match, and read again: a result
//! that does not mean the edited value is never returned.

mod plan;
mod render;
mod scalar;
mod splice;
mod tree;

use std::fmt::{self, Display};

use self::render::Multiline;
use self::splice::{Aliases, splice};
use self::tree::Node;
use crate::{Context, Result, Value, ensure, pointer};

/// A YAML or JSON document that keeps its comments, order and layout when it is edited.
///
/// `yes` and `on` are read as strings, and quoted when written, since readers disagree on them.
///
/// ```
/// # use kfx_sdk::prelude::*;
/// let mut config = Document::parse("web:\n  http: :80  # plain\nname: 'dex'\n")?;
/// config.set("/name", "auth")?;
/// config.set("/web/https", ":443")?;
/// assert_eq!(config.as_str(), "web:\n  http: :80  # plain\n  https: \":443\"\nname: 'auth'\n");
/// # Ok::<(), kfx_sdk::Error>(())
/// ```
#[derive(Clone)]
pub struct Document {
    text: String,
    /// None if the text has only comments.
    root: Option<Node>,
    value: Value,
}

impl Document {
    /// Reads one document. An empty one is null.
    pub fn parse(text: &str) -> Result<Self> {
        let mut documents = Self::parse_all(text)?;
        ensure!(documents.len() == 1, "expected one YAML document, not {}", documents.len());
        Ok(documents.remove(0))
    }

    /// Reads a stream of at least one document. Their texts, joined, are the stream's.
    pub fn parse_all(mut text: &str) -> Result<Vec<Self>> {
        let mut documents = Vec::new();
        loop {
            let first = tree::read_first(text)?;
            let (own, rest) = text.split_at(first.length);
            documents.push(Self { text: own.into(), root: first.root, value: first.value });
            if rest.is_empty() {
                return Ok(documents);
            }
            text = rest;
        }
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// What the text means, with aliases and merge keys expanded.
    pub fn value(&self) -> &Value {
        &self.value
    }

    /// The value at a JSON pointer, if there is one.
    pub fn get(&self, pointer: &str) -> Option<&Value> {
        self.value.pointer(pointer)
    }

    /// Every value that is neither a map nor a list, with its pointer.
    pub fn scalars(&self) -> Vec<(String, &Value)> {
        pointer::scalars(&self.value)
    }

    /// Writes `value` at a JSON pointer, making any missing maps on the way.
    pub fn set(&mut self, pointer: &str, value: impl Into<Value>) -> Result<()> {
        self.edit(|root| pointer::set(root, pointer, value))
    }

    /// Appends `value` to the list at a JSON pointer, making the list if there is none.
    pub fn push(&mut self, pointer: &str, value: impl Into<Value>) -> Result<()> {
        self.edit(|root| pointer::push(root, pointer, value))
    }

    /// Removes the field or list item at a JSON pointer, if there is one.
    pub fn unset(&mut self, pointer: &str) -> Result<()> {
        self.edit(|root| {
            pointer::unset(root, pointer);
            Ok(())
        })
    }

    /// Makes any number of changes to the value, and rewrites only the text that they touch.
    ///
    /// Fails, leaving the document as it was, if `edit` does or if the text cannot say the change,
    /// as when a key that comes from `<<` is removed.
    pub fn edit<T>(&mut self, edit: impl FnOnce(&mut Value) -> Result<T>) -> Result<T> {
        let mut wanted = self.value.clone();
        let result = edit(&mut wanted)?;
        if wanted != self.value {
            let rewritten = self.rewritten(&wanted);
            *self =
                rewritten.context("this change cannot be made without reformatting the text")?;
        }
        Ok(result)
    }

    fn rewritten(&self, wanted: &Value) -> Option<Self> {
        let pass = |from: &Self, aliases, multiline| {
            Self::parse(&splice(from, wanted, aliases, multiline)?).ok()
        };
        let is_right = |document: &Self| document.value == *wanted;
        // A literal block reads best, but swallows any comment that is indented below it.
        pass(self, Aliases::Keep, Multiline::Literal).filter(is_right).or_else(|| {
            // Aliases wait for a second pass: a change to their anchor may settle them.
            let first = pass(self, Aliases::Keep, Multiline::Quoted)?;
            pass(&first, Aliases::Expand, Multiline::Quoted).filter(is_right)
        })
    }
}

impl Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
