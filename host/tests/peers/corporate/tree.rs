//! Builds the example on a release of kubeflow/manifests.

use std::fs;
use std::path::PathBuf;
use std::sync::{LazyLock, OnceLock};

use kfx_sdk::testing::yaml;
use serde_json::{Value, json};
use testbed::corpus;

use super::certificate::Certificate;
use crate::support::corpus::localized;
use crate::support::{Outcome, Project, repository};

/// Takes the place of the example's own, which has no key.
pub static PRIVATE_CA: LazyLock<Certificate> = LazyLock::new(|| Certificate::authority("private"));

pub struct Tree {
    /// Its folder in the corpus.
    pub name: &'static str,
    layout: Layout,
    stock: OnceLock<Build>,
}

enum Layout {
    Example,
    /// The kustomizations name URLs.
    ExampleWithRemoteBases,
    /// There is no `example`, so this KfDef's objects stand in that folder.
    KfDef(&'static str),
}

pub static V1_0: Tree =
    Tree::new("kubeflow-v1.0", Layout::KfDef("kfdef/kfctl_istio_dex.v1.0.2.yaml"));
pub static V1_2: Tree =
    Tree::new("kubeflow-v1.2", Layout::KfDef("kfdef/kfctl_istio_dex.v1.2.0.yaml"));
pub static V1_10_0: Tree = Tree::new("kubeflow-v1.10.0", Layout::Example);
pub static V1_10: Tree = Tree::new("kubeflow-v1.10", Layout::Example);
pub static V26_03: Tree = Tree::new("kubeflow-26.03", Layout::ExampleWithRemoteBases);

/// Oldest first.
pub static TREES: [&Tree; 5] = [&V1_0, &V1_2, &V1_10_0, &V1_10, &V26_03];
/// Those with a Profile, oauth2-proxy and Pipelines 2.
pub static RECENT_TREES: [&Tree; 3] = [&V1_10_0, &V1_10, &V26_03];

pub struct Build {
    pub objects: Vec<Value>,
    pub stderr: String,
}

/// A copy of the example, and the flag that gives it a tree.
pub struct Checkout {
    pub project: Project,
    repo: String,
}

impl Tree {
    const fn new(name: &'static str, layout: Layout) -> Self {
        Self { name, layout, stock: OnceLock::new() }
    }

    /// The result of the config as it is committed.
    pub fn build(&self) -> &Build {
        self.stock.get_or_init(|| self.checkout().build())
    }

    pub fn build_without(&self, transformer: &str) -> Build {
        let checkout = self.checkout();
        checkout.edit(|steps| steps.retain(|step| step["use"] != transformer));
        checkout.build()
    }

    pub fn checkout(&self) -> Checkout {
        let config = fs::read(repository().join("examples/corporate/config.yaml")).unwrap();
        let project =
            Project::new().file("config.yaml", config).file("corp-ca.crt", PRIVATE_CA.pem());
        let repo = format!("--repo=manifests={}", self.folder(&project).display());
        Checkout { project, repo }
    }

    /// A folder with an `example` that needs no network.
    fn folder(&self, project: &Project) -> PathBuf {
        let (stock, copy) = (corpus().unwrap().join(self.name), project.path(self.name));
        match self.layout {
            Layout::Example => return stock,
            Layout::ExampleWithRemoteBases => return localized(self.name, project),
            Layout::KfDef(kfdef) => {
                let repos = json!([{"name": "manifests", "uri": stock}]);
                let spec =
                    json!({"repos": repos, "sources": [{"kfdef": kfdef, "repo": "manifests"}]});
                let config = json!({"apiVersion": "kfx/v1", "kind": "Pipeline", "spec": spec});
                let objects = project.kfx_with_stdin(["build", "-"], &config.to_string());
                let example = format!("{}/example", self.name);
                project.write(&format!("{example}/all.yaml"), objects.success().stdout);
                project.write(&format!("{example}/kustomization.yaml"), "resources: [all.yaml]");
            }
        }
        copy
    }
}

impl Checkout {
    /// Changes the config's list of transformers.
    pub fn edit(&self, edit: impl FnOnce(&mut Vec<Value>)) {
        let mut config = yaml(&self.project.read("config.yaml"));
        edit(config["spec"]["transformers"].as_array_mut().unwrap());
        self.project.write("config.yaml", config.to_string());
    }

    pub fn set(&self, transformer: &str, setting: &str, value: Value) {
        self.edit(|steps| {
            let step = steps.iter_mut().find(|step| step["use"] == transformer);
            step.unwrap()["with"][setting] = value;
        });
    }

    pub fn kfx(&self, command: &str, flags: &[&str]) -> Outcome {
        self.project.kfx([&[command, "config.yaml", &self.repo, "--offline"], flags].concat())
    }

    pub fn build(&self) -> Build {
        let outcome = self.kfx("build", &["--output=json"]).success();
        let objects = serde_json::from_value(outcome.json()["items"].take()).unwrap();
        Build { objects, stderr: outcome.stderr }
    }
}

pub fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
