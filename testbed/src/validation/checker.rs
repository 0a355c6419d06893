//! Asks kfx what it finds in each mutant.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::Mutant;

pub struct Checker {
    kfx: PathBuf,
    folder: TempDir,
}

#[derive(Clone, Default)]
pub struct Found {
    pub error: Option<String>,
    /// kfx merges repeated items before it sends an object, and warns.
    pub is_mended: bool,
}

impl Checker {
    pub fn new(kfx: &Path) -> Result<Self> {
        Ok(Self { kfx: std::path::absolute(kfx)?, folder: TempDir::new()? })
    }

    pub fn build(&self, config: &Path) -> Result<Vec<Value>> {
        let output = self.kfx("build", config)?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let mut list: Value = serde_json::from_slice(&output.stdout)?;
        Ok(serde_json::from_value(list["items"].take())?)
    }

    pub fn build_manifests(&self, yaml: &str) -> Result<Vec<Value>> {
        fs::write(self.folder.path().join("samples.yaml"), yaml)?;
        self.build(&self.config(["samples.yaml".to_owned()])?)
    }

    /// `objects` have the CRDs that the mutants need.
    pub fn faults(&self, objects: &[Value], mutants: &[Mutant]) -> Result<Vec<Found>> {
        let crds = objects.iter().filter(|object| object["kind"] == "CustomResourceDefinition");
        fs::write(
            self.folder.path().join("crds.yaml"),
            String::from_iter(crds.map(|it| format!("---\n{it}\n"))),
        )?;
        for (number, mutant) in mutants.iter().enumerate() {
            fs::write(
                self.folder.path().join(format!("{number}.json")),
                mutant.object.to_string(),
            )?;
        }
        // A webhook among the mutants would make kfx lenient with the others, and the server calls none.
        let is_webhook =
            |&number: &usize| mutants[number].object["kind"] == "MutatingWebhookConfiguration";
        let batches: (Vec<_>, Vec<_>) = (0..mutants.len()).partition(is_webhook);
        let mut found = vec![Found::default(); mutants.len()];
        self.check(batches.0, &mut found)?;
        self.check(batches.1, &mut found)?;
        Ok(found)
    }

    fn check(&self, mut batch: Vec<usize>, found: &mut [Found]) -> Result<()> {
        loop {
            let files = batch.iter().map(|number| format!("{number}.json"));
            let output = self.kfx("check", &self.config(files.chain(["crds.yaml".to_owned()]))?)?;
            let Ok(report) = serde_json::from_slice::<Value>(&output.stdout) else {
                // The build itself has refused one.
                let said = String::from_utf8_lossy(&output.stderr);
                let number =
                    said.split("error: ").nth(1).and_then(number_in).context(said.to_string())?;
                found[number].error = Some(said.into_owned());
                batch.retain(|&other| other != number);
                continue;
            };
            let entries = |key| report[key].as_array().into_iter().flatten();
            for error in entries("errors") {
                let number = error["at"].as_str().and_then(number_in);
                found[number.with_context(|| format!("no mutant has {error}"))?].error =
                    Some(error["message"].to_string());
            }
            let merges = entries("warnings")
                .filter(|it| it["message"].to_string().contains("more than once"));
            merges
                .filter_map(|it| number_in(it["at"].as_str()?))
                .for_each(|number| found[number].is_mended = true);
            return Ok(());
        }
    }

    fn config(&self, files: impl IntoIterator<Item = String>) -> Result<PathBuf> {
        let sources = Vec::from_iter(files.into_iter().map(|file| json!({"manifests": file})));
        let config =
            json!({"apiVersion": "kfx/v1", "kind": "Pipeline", "spec": {"sources": sources}});
        let path = self.folder.path().join("config.yaml");
        fs::write(&path, config.to_string())?;
        Ok(path)
    }

    fn kfx(&self, command: &str, config: &Path) -> Result<Output> {
        let mut kfx = Command::new(&self.kfx);
        kfx.args([command, "--output=json", "--offline"])
            .arg(config)
            .current_dir(self.folder.path());
        Ok(kfx.output()?)
    }
}

/// The mutant that a message starts with, as in `12.json:1: …`.
fn number_in(message: &str) -> Option<usize> {
    message.split_once(".json")?.0.parse().ok()
}
