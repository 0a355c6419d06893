//! kfx beside the programs and the real inputs that it must agree with.
//!
//! Every test here is ignored unless asked for. `cargo xtask tools` installs what they need.

mod authoring;
mod browser;
mod built_ins;
mod charts;
mod corporate;
mod function;
mod images;
mod kfdef;
mod kustomize;
mod registry;
mod scripts;
mod shell;
mod sops;
mod sources;
#[path = "../support/mod.rs"]
mod support;
