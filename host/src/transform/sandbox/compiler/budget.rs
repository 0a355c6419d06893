//! The CPU time and the memory that compiling one module may take.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::diagnostic::Diagnostic;
use crate::environment;
use crate::limits::{
    COMPILE_BYTES, COMPILE_BYTES_CEILING, COMPILE_BYTES_PER_MIB, COMPILE_TIME,
    COMPILE_TIME_CEILING, COMPILE_TIME_PER_MIB, MIB,
};

/// Multiplies both. It is a variable because it describes the machine, and no config may raise it.
pub const SCALE_VARIABLE: &str = "KFX_COMPILE_SCALE";

/// How much longer the compiler takes in a debug build of kfx.
const SLOWDOWN: f64 = if cfg!(debug_assertions) { 4.0 } else { 1.0 };

#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Budget {
    /// Summed over all threads. Unlike the time on the clock, it does not grow on a busy machine.
    pub cpu_time: Duration,
    pub memory: u64,
}

impl Budget {
    pub fn for_module(wasm: &[u8]) -> Result<Self, Diagnostic> {
        let (mebibytes, scale) = (wasm.len() as f64 / MIB as f64, scale()?);
        let cpu_time = COMPILE_TIME + COMPILE_TIME_PER_MIB.mul_f64(mebibytes);
        let memory = COMPILE_BYTES + (COMPILE_BYTES_PER_MIB as f64 * mebibytes) as u64;
        Ok(Self {
            cpu_time: cpu_time.min(COMPILE_TIME_CEILING).mul_f64(scale * SLOWDOWN),
            memory: (memory.min(COMPILE_BYTES_CEILING) as f64 * scale) as u64,
        })
    }
}

fn scale() -> Result<f64, Diagnostic> {
    let Some(text) = environment::variable(SCALE_VARIABLE) else {
        return Ok(1.0);
    };
    text.parse().ok().filter(|scale| (0.01..=1000.0).contains(scale)).ok_or_else(|| {
        Diagnostic::new(format!("{SCALE_VARIABLE} is not a number from 0.01 to 1000"))
    })
}
