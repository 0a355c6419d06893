//! The other side of the guest interface: kfx itself under Wasm, and a stand-in natively.
//!
//! The two `Host`s have the same methods and both speak JSON text, so all the code above them is
//! the same in a test as in the sandbox.

#[cfg(not(target_family = "wasm"))]
pub(crate) mod native;
#[cfg(target_family = "wasm")]
pub mod wasm;

#[cfg(not(target_family = "wasm"))]
use native as backend;
#[cfg(target_family = "wasm")]
use wasm as backend;

pub(crate) use backend::Host;

use crate::Value;

pub(crate) type Id = u32;

/// How much a message matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// Shown with `--verbose`.
    Debug,
    /// Always shown.
    Info,
    /// Something that the user should look into.
    Warning,
    /// Fails the run when the transformer returns.
    Error,
}

/// What [`Items::lookup`](crate::Items::lookup) learnt.
#[derive(Clone, Debug, PartialEq)]
pub enum Live {
    /// The object as the cluster has it.
    Found(Value),
    /// There is no such object.
    Absent,
    /// The command has no cluster to ask, so the object may or may not exist.
    NoCluster,
}

/// Fills `bytes` with entropy that is fit for keys.
pub fn fill_random(bytes: &mut [u8]) {
    backend::fill_random(bytes);
}
