//! The real binary, with nothing else: no cluster, no network and no other program.

#[path = "../support/mod.rs"]
mod support;
mod rust_examples;

mod kfdef;
mod lock;
mod registry;
mod sources;
