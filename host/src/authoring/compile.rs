//! Makes a component of a project, with its language's own tools.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use anyhow::{Context, Result};
use serde_json::Value;
use wit_component::ComponentEncoder;

use super::{Language, Project, scaffold};
use crate::diagnostic::Diagnostic;

/// Needs no WASI library, so every distribution of Rust has it.
const TARGET: &str = "wasm32-unknown-unknown";

const WIT: &str = "vendor/kfx/wit";

/// The interface's types, for editors and type checkers.
const BINDINGS: &str = "bindings";

impl Project {
    /// Writes the module, and leaves the old one if the build fails. Returns its size, or none
    /// for a script, which is its own module.
    pub fn build(&self) -> Result<Option<usize>> {
        let component = match self.language {
            Language::Rust => self.build_rust(),
            Language::Python => self.build_python(),
            Language::Js => self.build_js(),
            Language::Starlark => return Ok(None),
        }?;
        scaffold::write(&self.module(), &component)?;
        Ok(Some(component.len()))
    }

    fn build_rust(&self) -> Result<Vec<u8>> {
        let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
        let library = self.run(rustc.args(["--print=target-libdir", "--target", TARGET]))?;
        if !Path::new(library.trim_end()).is_dir() {
            return Err(Diagnostic::new(format!("Rust's {TARGET} target is not installed"))
                .hint(format!(
                    "run `rustup target add {TARGET}`; if Rust came from conda, install rust-std-{TARGET}"
                ))
                .into());
        }
        let mut cargo = Command::new("cargo");
        cargo.args(["rustc", "--lib", "--crate-type=cdylib", "--release", "--target", TARGET]);
        let messages = self.run(cargo.arg("--message-format=json-render-diagnostics"))?;
        let module = last_module(&messages).context("cargo wrote no .wasm file")?;
        let encoder = ComponentEncoder::default().validate(true).module(&fs::read(module)?);
        encoder.and_then(|mut encoder| encoder.encode()).map_err(|error| {
            Diagnostic::new(format!("cannot make a component of {}", self.name))
                .cause(error)
                .hint("a dependency may expect a browser or an operating system; the sandbox is neither")
                .into()
        })
    }

    fn build_python(&self) -> Result<Vec<u8>> {
        let tool = || {
            let mut tool = Command::new("componentize-py");
            tool.args(["--quiet", "--wit-path", WIT, "--world", "transformer"]);
            tool
        };
        self.run(tool().arg("bindings").arg(self.clear_bindings()?))?;
        self.capture(tool().args(["componentize", "app", "--output"]))
    }

    fn build_js(&self) -> Result<Vec<u8>> {
        let local = self.root.join("node_modules/.bin/jco");
        let tool = || Command::new(if local.exists() { &local } else { Path::new("jco") });
        self.run(
            tool().args(["guest-types", WIT, "--quiet", "--out-dir"]).arg(self.clear_bindings()?),
        )?;
        // The sandbox has a clock, entropy and a log for stdio, but no HTTP.
        let without_http = ["--disable", "http", "fetch-event"];
        self.capture(
            tool().args(["componentize", "index.js", "--wit", WIT]).args(without_http).arg("--out"),
        )
    }

    fn clear_bindings(&self) -> Result<PathBuf> {
        // Any Python or JavaScript project may have a folder of that name.
        if !self.root.join(WIT).is_dir() {
            return Err(Diagnostic::new(format!("{} has no {WIT}", self.name))
                .hint("if it is a transformer's project, run `kfx transformer update`")
                .into());
        }
        let folder = self.root.join(BINDINGS);
        if folder.exists() {
            fs::remove_dir_all(&folder).context("cannot replace the bindings")?;
        }
        Ok(folder)
    }

    /// What `command` writes to the file that is added as its last argument.
    fn capture(&self, command: &mut Command) -> Result<Vec<u8>> {
        let scratch = tempfile::tempdir()?;
        let file = scratch.path().join("component.wasm");
        self.run(command.arg(&file))?;
        Ok(fs::read(file)?)
    }

    /// Returns the program's output. Its errors go straight to the user.
    fn run(&self, command: &mut Command) -> Result<String, Diagnostic> {
        let program = command.get_program().display().to_string();
        match command.current_dir(&self.root).stderr(Stdio::inherit()).output() {
            Ok(output) if output.status.success() => {
                Ok(String::from_utf8_lossy(&output.stdout).into())
            }
            Ok(_) => Err(Diagnostic::new(format!("{program} could not build {}", self.name))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(Diagnostic::new(format!(
                "{program} is not installed"
            ))
            .hint(match self.language {
                Language::Rust => {
                    format!("install Rust with rustup, then run `rustup target add {TARGET}`")
                }
                Language::Python => "run `pip install componentize-py`".to_owned(),
                Language::Js => "run `npm install` in the project".to_owned(),
                Language::Starlark => "a script needs no build".to_owned(),
            })),
            Err(error) => Err(Diagnostic::new(format!("cannot run {program}")).cause(error)),
        }
    }
}

/// The last `.wasm` file among cargo's messages, since the project is compiled last.
fn last_module(messages: &str) -> Option<PathBuf> {
    messages.lines().rev().find_map(|line| {
        let message: Value = line.parse().ok()?;
        let mut files = message["filenames"].as_array()?.iter().filter_map(Value::as_str);
        files.find(|file| file.ends_with(".wasm")).map(PathBuf::from)
    })
}
