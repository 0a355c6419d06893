//! The thread on which a config is loaded or built.
//!
//! The caller's own will not do. Its stack may be too small for the deepest input that the limits
//! allow, and it may belong to an async runtime, where the client that fetches sources panics.

use std::panic::resume_unwind;
use std::thread::{self, Builder};

use anyhow::Result;

/// As much as a main thread has on Linux and macOS.
const STACK_BYTES: usize = 8 << 20;

pub fn builder() -> Builder {
    Builder::new().name("kfx-build".into()).stack_size(STACK_BYTES)
}

/// Blocks until `work` is done.
pub fn run<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread::scope(|scope| {
        builder().spawn_scoped(scope, work)?.join().unwrap_or_else(|panic| resume_unwind(panic))
    })
}
