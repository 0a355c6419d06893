//! The real `helm` and `sops`, in a project's folder and with its variables.

use std::process::Command;

use testbed::Tool;

use super::{Outcome, Project};

pub const HELMS: [Tool; 2] = [Tool::HELM_3, Tool::HELM];

impl Project {
    /// Puts the tool's programs first on the `PATH`.
    pub fn with_tool(self, tool: Tool) -> Self {
        let set = self.env.iter().rfind(|(name, _)| name == "PATH").map(|(_, path)| path.into());
        let path = set.or(std::env::var_os("PATH")).unwrap();
        let folders = [tool.bin().unwrap()].into_iter().chain(std::env::split_paths(&path));
        self.env("PATH", std::env::join_paths(folders).unwrap())
    }

    /// `line` starts with the program.
    pub fn shell(&self, line: &str) -> Outcome {
        let mut shell = Command::new("sh");
        shell.args(["-c", line]).current_dir(self.root()).env_clear().env("HOME", self.root());
        shell
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("KUBECONFIG", self.path("kubeconfig"));
        self.run(shell.envs(self.env.iter().cloned()))
    }

    /// With a key of its own, where sops looks for one.
    pub fn with_sops(self) -> Self {
        let project = self.with_tool(Tool::SOPS);
        project
            .shell("mkdir -p .config/sops/age && age-keygen -o .config/sops/age/keys.txt")
            .success();
        project
    }

    pub fn write_encrypted(&self, name: &str, content: &str) {
        self.write(name, content);
        let key = "$(age-keygen -y .config/sops/age/keys.txt)";
        self.shell(&format!("sops encrypt --in-place --age {key} {name}")).success();
    }
}

pub fn pipeline(spec: &str) -> String {
    format!(
        "apiVersion: kfx/v1\nkind: Pipeline\nmetadata: {{name: shop, namespace: shop}}\nspec:\n{spec}\n"
    )
}
