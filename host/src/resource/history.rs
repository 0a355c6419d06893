//! Who changed an object, kept only when `kfx explain` asks.
//!
//! A revision is a whole body, which costs little because nodes are shared.

use super::{Node, Text};
use crate::context::History;
use crate::diagnostic::Origin;

/// The origin of a value that was put together from several. Only a history names them all.
pub fn joint_origin(parts: &[Origin], history: History) -> Origin {
    let first = parts.first().copied().unwrap_or_default();
    if history == History::Discard || parts.iter().all(|part| *part == first) {
        return first;
    }
    let mut names: Vec<String> = parts.iter().map(ToString::to_string).collect();
    names.sort();
    names.dedup();
    Origin::named(names.join(" and "))
}

/// Why an object was made or changed.
#[derive(Clone, Debug)]
pub struct Cause {
    /// As the user wrote it: `namePrefix`, `patches`, `image-override`.
    pub what: Text,
    /// The line that asked for it.
    pub origin: Origin,
}

impl Cause {
    /// The cause of an object that was read from a file.
    pub const MANIFEST: &str = "manifest";

    pub fn new(what: impl Into<Text>, origin: Origin) -> Self {
        Self { what: what.into(), origin }
    }
}

/// An object's body just after a change.
#[derive(Clone, Debug)]
pub struct Revision {
    pub cause: Cause,
    pub body: Node,
}
