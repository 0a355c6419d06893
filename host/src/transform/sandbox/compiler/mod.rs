//! Compiles a module from outside in a process of its own, which ends when it passes its budget.
//!
//! The cost of compiling cannot be told from a module's size or shape: it can be quadratic in a
//! function's locals and branches, and exponential in the nesting of components. Nor can a thread
//! that compiles be stopped. So the running program starts itself again, as the compiler.

mod budget;
mod child;

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Output, Stdio};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::{env, thread};

use wasmtime::Engine;
use wasmtime::component::Component;

use self::budget::Budget;
pub use self::budget::SCALE_VARIABLE;
use super::{Refusal, cache};
use crate::diagnostic::Diagnostic;

/// The first argument of the compiler's process. The second is its budget.
const ARGUMENT: &str = "--serve-as-kfx-compiler";

/// The running program, once it has shown that it knows [`ARGUMENT`].
static PROGRAM: OnceLock<PathBuf> = OnceLock::new();

/// What the build script made of each built-in, by name.
const PRECOMPILED: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/precompiled.rs"));

/// What wasmtime made of a module. Only this module can make one, so it is safe to run.
pub struct MachineCode(Cow<'static, [u8]>);

impl MachineCode {
    /// None if kfx was built on a machine of another architecture.
    pub fn of_built_in(name: &str) -> Option<Self> {
        PRECOMPILED
            .iter()
            .find(|(built_in, _)| *built_in == name)
            .map(|&(_, code)| Self(code.into()))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn load(&self, engine: &Engine) -> Result<Component, Diagnostic> {
        #[expect(unsafe_code, reason = "wasmtime cannot check machine code")]
        // SAFETY: wasmtime made these bytes, in this program or in its build script.
        let loaded = unsafe { Component::deserialize(engine, &self.0) };
        loaded.map_err(|error| Diagnostic::new("its machine code cannot be loaded").cause(error))
    }
}

/// Lets this program load transformers other than the built-ins. Call it first in `main`.
///
/// Compiling a module from outside may take any time and memory, and only a process can be stopped
/// at a limit. So kfx starts the running program again, as a compiler. In that process this
/// function compiles, and `main` must return the code that it gives. Otherwise it returns `None`.
///
/// A program that never calls it is never started again, and can run only the built-ins.
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     if let Some(code) = kfx::serve_as_compiler() {
///         return code;
///     }
///     // The program's own work.
///     std::process::ExitCode::SUCCESS
/// }
/// ```
pub fn serve_as_compiler() -> Option<ExitCode> {
    let mut arguments = env::args_os().skip(1);
    if arguments.next().is_some_and(|first| first == ARGUMENT) {
        let budget = serde_json::from_slice(arguments.next()?.as_encoded_bytes()).ok()?;
        return Some(child::main(budget));
    }
    if let Ok(program) = env::current_exe() {
        PROGRAM.get_or_init(|| program);
    }
    None
}

pub fn compile(engine: &Engine, wasm: &[u8]) -> Result<Component, Diagnostic> {
    /// A compiler uses every core, so a second one would only add its memory.
    static TURN: Mutex<()> = Mutex::new(());

    // Before the cache, so that what a program can run does not depend on what is cached.
    let program = PROGRAM.get().ok_or_else(|| {
        unstartable().hint(
            "a program that uses the library must call `kfx::serve_as_compiler` first in `main`",
        )
    })?;
    let cached = cache::CacheEntry::new(engine, wasm);
    if let Some(component) = cached.load() {
        return Ok(component);
    }
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    // Another step may have had the same module.
    cached.load().map_or_else(|| cached.store(&compile_in_child(program, wasm)?), Ok)
}

/// Compiles in this process, with no limit.
pub fn machine_code(engine: &Engine, wasm: &[u8]) -> Result<MachineCode, Refusal> {
    let code = engine.precompile_component(wasm);
    code.map(|code| MachineCode(code.into()))
        .map_err(|error| Refusal::Invalid(error.root_cause().to_string()))
}

fn unstartable() -> Diagnostic {
    Diagnostic::new("kfx cannot start itself to compile it")
}

fn compile_in_child(program: &Path, wasm: &[u8]) -> Result<MachineCode, Diagnostic> {
    let output =
        run(program, Budget::for_module(wasm)?, wasm).map_err(|e| unstartable().cause(e))?;
    if output.status.success() {
        return Ok(MachineCode(output.stdout.into()));
    }
    Err(match serde_json::from_slice::<Refusal>(&output.stderr) {
        Ok(refusal) => refusal.into(),
        Err(_) => Diagnostic::new(format!("the compiler crashed ({})", output.status))
            .cause(String::from_utf8_lossy(&output.stderr).trim())
            .hint("the machine may be short of memory, or the module made to crash compilers"),
    })
}

fn run(program: &Path, budget: Budget, wasm: &[u8]) -> io::Result<Output> {
    let mut child = Command::new(program)
        .args([ARGUMENT, &serde_json::to_string(&budget)?])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let mut input = child.stdin.take().expect("it is piped");
    thread::scope(|scope| {
        // If the child stops reading, its status says why.
        scope.spawn(move || input.write_all(wasm));
        child.wait_with_output()
    })
}
