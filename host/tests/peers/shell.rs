//! A user's shell in an empty folder, with kfx and one tool on its `PATH`.
//!
//! The kfx is this build's, or the installed one that `KFX_UNDER_TEST` names.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use testbed::{Tool, stdout_of};

use crate::support::{Project, repository};

pub struct Shell {
    pub project: Project,
    tool: Tool,
    variables: Vec<(&'static str, PathBuf)>,
}

impl Shell {
    pub fn new(tool: Tool) -> Self {
        Self { project: Project::new(), tool, variables: Vec::new() }
    }

    pub fn env(mut self, name: &'static str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name, value.as_ref().into()));
        self
    }

    pub fn in_copy_of(self, example: &str) -> Self {
        let shell = self.env("EXAMPLE", repository().join("examples").join(example));
        shell.run(r#"cp -RL "$EXAMPLE"/. ."#);
        shell
    }

    /// The output of `script`, every command of which must succeed.
    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        let kfx = env::var_os("KFX_UNDER_TEST").unwrap_or(env!("CARGO_BIN_EXE_kfx").into());
        let own = [Path::new(&kfx).parent().unwrap().to_owned(), self.tool.bin().unwrap()];
        let inherited = env::var_os("PATH").unwrap();
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(self.project.root());
        shell.env(
            "PATH",
            env::join_paths(own.into_iter().chain(env::split_paths(&inherited))).unwrap(),
        );
        // Compilers keep the user's registry settings. Nothing else of the user's is seen.
        for variable in ["DOCKER_CONFIG", "KUBECONFIG", "XDG_CONFIG_HOME", "XDG_DATA_HOME"] {
            shell.env(variable, self.project.path(".settings").join(variable));
        }
        shell.env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        stdout_of(shell.envs(self.variables.iter().cloned())).unwrap()
    }
}
