//! Why a module cannot be loaded. The compiler's process hands this to its parent as JSON.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::compiler::SCALE_VARIABLE;
use crate::diagnostic::Diagnostic;
use crate::limits::MIB;

/// The interface that a transformer exports, up to its version.
pub const EXPORT: &str = "kfx:transformer/guest@";

#[derive(Debug, Deserialize, Serialize)]
pub enum Refusal {
    Invalid(String),
    OtherWorld {
        exports: Vec<String>,
    },
    OtherVersion(String),
    /// It needs what the host does not have, or exports functions of other types.
    Misfit(String),
    OutOfTime {
        limit: Duration,
    },
    OutOfMemory {
        limit: u64,
    },
}

impl From<Refusal> for Diagnostic {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Invalid(cause) => Self::new("it is not a valid WebAssembly component")
                .cause(cause)
                .hint("the file may be damaged; build or fetch it again"),
            Refusal::OtherWorld { exports } => {
                let exports =
                    if exports.is_empty() { "nothing".to_owned() } else { exports.join(", ") };
                Self::new("it is a component for another world, not a transformer")
                    .cause(format!("it exports {exports}, and no {EXPORT}1"))
                    .hint("`kfx transformer new` starts a project for the right one")
            }
            Refusal::OtherVersion(version) => Self::new(format!(
                "it is built for kfx:transformer@{version}, and this kfx has version 1"
            ))
            .hint("upgrade kfx, or run `kfx transformer update` in its project and build it again"),
            Refusal::Misfit(cause) => Self::new("it does not fit the interface of this kfx")
                .cause(cause)
                .hint("it may need a newer kfx; a guest can import only kfx:transformer and WASI 0.2, without HTTP"),
            Refusal::OutOfTime { limit } => {
                too_costly(&format!("{:.1} s of CPU time", limit.as_secs_f64()))
            }
            Refusal::OutOfMemory { limit } => too_costly(&format!("{} MiB of memory", limit / MIB)),
        }
    }
}

fn too_costly(limit: &str) -> Diagnostic {
    Diagnostic::new(format!("compiling it takes more than {limit}")).hint(format!(
        "build it for release; if you trust it, or this machine is very slow, {SCALE_VARIABLE}=4 allows four times as much"
    ))
}
