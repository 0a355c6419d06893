//! The transformers that ship inside kfx: whatever is in `builtins/` when it is compiled.

use crate::diagnostic::Diagnostic;

const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/builtins.rs"));

pub(super) fn find(name: &str) -> Result<&'static [u8], Diagnostic> {
    let found = modules().find(|(built_in, _)| *built_in == name);
    found.map(|(_, bytes)| bytes).ok_or_else(|| {
        Diagnostic::new(format!("there is no built-in transformer `{name}`"))
            .suggest(name, modules().map(|(name, _)| name))
    })
}

pub(super) fn modules() -> impl Iterator<Item = (&'static str, &'static [u8])> {
    FILES.iter().filter_map(|&(file, bytes)| Some((file.strip_suffix(".wasm")?, bytes)))
}
