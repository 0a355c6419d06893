//! The transformers that ship inside kfx: whatever is in `builtins/` when it is compiled.

use anyhow::Result;
use rayon::prelude::*;

use super::{Description, Guest};
use crate::config::Limits;
use crate::diagnostic::{Diagnostic, Origin};
use crate::ui::Warnings;

const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/builtins.rs"));

/// What each built-in says of itself, by name.
pub fn built_ins() -> Result<Vec<Description>> {
    let modules: Vec<_> = modules().collect();
    let describe = |(name, bytes)| {
        Guest::built_in(name, bytes, Origin::UNKNOWN)?
            .describe(Limits::default(), &Warnings::default())
    };
    modules.into_par_iter().map(describe).collect()
}

pub(super) fn find(name: &str) -> Result<&'static [u8], Diagnostic> {
    let found = modules().find(|(built_in, _)| *built_in == name);
    found.map(|(_, bytes)| bytes).ok_or_else(|| {
        Diagnostic::new(format!("there is no built-in transformer `{name}`"))
            .suggest(name, modules().map(|(name, _)| name))
    })
}

fn modules() -> impl Iterator<Item = (&'static str, &'static [u8])> {
    FILES.iter().filter_map(|&(file, bytes)| Some((file.strip_suffix(".wasm")?, bytes)))
}
