//! Stops a few lines of a kustomization from making gigabytes.

use std::sync::atomic::{AtomicU64, Ordering};

use super::rewrite;
use crate::diagnostic::{Diagnostic, Origin};
use crate::limits::{COPIED_BYTES, MIB};
use crate::resource::Node;

/// What one build has copied into objects so far.
#[derive(Default)]
pub struct Budget(AtomicU64);

impl Budget {
    pub fn spend(&self, bytes: u64) -> Result<(), Diagnostic> {
        if self.0.fetch_add(bytes, Ordering::Relaxed) + bytes <= COPIED_BYTES {
            return Ok(());
        }
        let limit = COPIED_BYTES / MIB;
        Err(Diagnostic::new(format!(
            "this build copies more than {limit} MiB into its objects"
        ))
        .hint("look for a value that is copied into itself, or a large one that goes to many places"))
    }

    pub fn spend_on(&self, copy: &Node) -> Result<(), Diagnostic> {
        self.spend(copy.weight())
    }

    /// [`rewrite::string_over`], paid for.
    pub fn string_over(&self, old: &Node, text: &str, origin: Origin) -> Result<Node, Diagnostic> {
        self.spend(text.len() as u64).map(|()| rewrite::string_over(Some(old), text, origin))
    }

    pub fn spent(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}
