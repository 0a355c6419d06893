//! kfx loads manifests, passes them through sandboxed transformers, and applies the result.
//!
//! `ARCHITECTURE.md` has the map. Each stage uses only those listed before it.

mod diagnostic;
mod files;
mod limits;
mod terminal;

mod config;
mod render;
mod resource;
mod source;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {}
