//! A scratch folder in which the real binary runs, cut off from the user's own settings.

// Each test executable uses its own part of this.
#![allow(dead_code)]

pub mod cap;
pub mod corpus;
pub mod lints;
pub mod programs;
pub mod repo;
pub mod web;

use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Once;
use std::{fmt, fs};

use serde_json::Value;
use tempfile::TempDir;

use self::cap::Cap;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub struct Project {
    folder: TempDir,
    env: Vec<(String, PathBuf)>,
    cap: Option<Cap>,
}

impl Project {
    pub fn new() -> Self {
        let parent = std::env::temp_dir().canonicalize().unwrap();
        Self { folder: TempDir::with_prefix_in("kfx", parent).unwrap(), env: Vec::new(), cap: None }
    }

    pub fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(name, content);
        self
    }

    pub fn env(mut self, name: &str, value: impl Into<PathBuf>) -> Self {
        self.env.push((name.to_owned(), value.into()));
        self
    }

    /// All projects share one cache, so that each guest is compiled once. This one gets its own.
    pub fn with_own_cache(self) -> Self {
        let cache = self.path(".cache");
        self.env("XDG_CACHE_HOME", cache)
    }

    /// From here on, a run that takes too much memory or time fails the test.
    pub fn capped(self) -> Self {
        self.with_cap(Cap::USUAL)
    }

    pub fn with_cap(self, cap: Cap) -> Self {
        // Compiling the usual guest is no part of what a test measures.
        static COMPILE: Once = Once::new();
        COMPILE.call_once(|| {
            let guest = repository().join("host/tests/puppet/puppet.wasm");
            Self::new()
                .kfx(["transformer".as_ref(), "inspect".as_ref(), guest.as_os_str()])
                .success();
        });
        Self { cap: Some(cap), ..self }
    }

    /// Copies the project's `examples` folder in.
    pub fn with_examples(self) -> Self {
        copy_folder(&repository().join("examples"), &self.path("examples"));
        self
    }

    pub fn root(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// kfx, ready to start. Its kubeconfig is this folder's `kubeconfig`, unless a test names one.
    pub fn command(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let kfx = env!("CARGO_BIN_EXE_kfx");
        let mut command = self.cap.map_or_else(|| Command::new(kfx), |cap| cap.command(kfx));
        command
            .args(args)
            .current_dir(self.root())
            .stdin(Stdio::null())
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap_or_default())
            .env("HOME", self.root())
            .env("KUBECONFIG", self.path("kubeconfig"))
            .env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"))
            .envs(self.env.iter().cloned());
        command
    }

    pub fn kfx(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Outcome {
        self.run(&mut self.command(args))
    }

    pub fn kfx_with_stdin(
        &self,
        args: impl IntoIterator<Item = impl AsRef<OsStr>>,
        stdin: &str,
    ) -> Outcome {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(stdin.as_bytes()).unwrap();
        file.rewind().unwrap();
        self.run(self.command(args).stdin(file))
    }

    pub fn run(&self, command: &mut Command) -> Outcome {
        let output = match self.cap {
            Some(cap) => cap.output(command),
            None => command.output().unwrap(),
        };
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let root = self.root().to_str().unwrap();
        let stderr = text(output.stderr).replace(root, "$PROJECT");
        assert_ne!(output.status.code(), Some(101), "it panicked:\n{stderr}");
        Outcome { exit: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr }
    }

    /// The objects of `kfx build ARGS`, which must succeed.
    #[track_caller]
    pub fn build(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Vec<Value> {
        let outcome = self.run(self.command(["build", "--output", "json"]).args(args)).success();
        serde_json::from_value(outcome.json()["items"].take()).unwrap()
    }
}

pub fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() {
            copy_folder(&from, &to);
        } else {
            fs::copy(from, to).unwrap();
        }
    }
}

/// Displays as a transcript.
pub struct Outcome {
    pub exit: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn success(self) -> Self {
        assert_eq!(self.exit, 0, "{}", self.stderr);
        self
    }

    /// The message of a run that must have failed, and printed no result.
    #[track_caller]
    pub fn failure(self) -> String {
        assert!(self.exit > 0 && self.stdout.is_empty(), "{self}");
        self.stderr
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "exit: {}", self.exit)?;
        let streams = [("stdout", &self.stdout), ("stderr", &self.stderr)];
        let mut used = streams.iter().filter(|(_, text)| !text.is_empty());
        used.try_for_each(|(name, text)| write!(f, "{name}:\n{text}"))
    }
}

/// The one object of this kind and name.
#[track_caller]
pub fn find<'a>(objects: &'a [Value], kind: &str, name: &str) -> &'a Value {
    let found: Vec<_> =
        objects.iter().filter(|o| o["kind"] == kind && o["metadata"]["name"] == name).collect();
    assert_eq!(found.len(), 1, "objects called {kind}/{name}");
    found[0]
}
