//! The transformers that ship inside kfx: whatever is in `builtins/` when it is compiled.

use crate::diagnostic::Diagnostic;

const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/builtins.rs"));

/// It runs scripts, and no step may `use` it.
pub(super) const INTERPRETER: &str = "script";

pub(super) fn find(name: &str) -> Result<&'static [u8], Diagnostic> {
    let found = modules().find(|(built_in, _)| *built_in == name);
    found.map(|(_, bytes)| bytes).ok_or_else(|| {
        let fault = Diagnostic::new(format!("there is no built-in transformer `{name}`"));
        match name {
            INTERPRETER => fault.hint("write the script under `script`, or `use` its .star file"),
            _ => fault.suggest(name, modules().map(|(name, _)| name)),
        }
    })
}

pub(super) fn interpreter() -> &'static [u8] {
    let found = all().find(|(name, _)| *name == INTERPRETER);
    found.expect("the interpreter is among the built-ins").1
}

pub(super) fn modules() -> impl Iterator<Item = (&'static str, &'static [u8])> {
    all().filter(|(name, _)| *name != INTERPRETER)
}

fn all() -> impl Iterator<Item = (&'static str, &'static [u8])> {
    FILES.iter().filter_map(|&(file, bytes)| Some((file.strip_suffix(".wasm")?, bytes)))
}
