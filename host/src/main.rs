//! kfx loads manifests, passes them through sandboxed transformers, and applies the result.
//!
//! `ARCHITECTURE.md` has the map of these modules, and the order in which they use each other.

mod authoring;
mod build;
mod cli;
mod cluster;
mod config;
mod diagnostic;
mod explain;
mod files;
mod function;
mod limits;
mod render;
mod resource;
mod source;
mod terminal;
mod transform;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    transform::serve_as_compiler().unwrap_or_else(cli::main)
}
