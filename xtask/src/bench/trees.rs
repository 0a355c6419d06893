//! Kustomizations of a chosen size.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;

pub const APP: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: APP
spec:
  selector:
    matchLabels: {app: APP}
  template:
    metadata:
      labels: {app: APP}
    spec:
      serviceAccountName: APP
      containers:
      - name: main
        image: registry.example/APP:1
        envFrom:
        - configMapRef: {name: APP}
        - configMapRef: {name: shared}
---
apiVersion: v1
kind: Service
metadata:
  name: APP
spec:
  selector: {app: APP}
  ports:
  - {name: http, port: 80}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: APP
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: APP
data:
  colour: grey
";

const OVERLAY: &str = "\
resources: [../base]
namePrefix: prod-
namespace: prod
configMapGenerator:
- {name: shared, literals: [stage=prod]}
patches:
- target: {kind: Deployment}
  patch: '{kind: Any, metadata: {name: any}, spec: {replicas: 2}}'
";

const APP_PATCHES: &str = "\
- target: {kind: Service, name: APP}
  patch: '[{op: replace, path: /spec/ports/0/port, value: 8080}]'
- patch: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: APP}
    spec: {template: {spec: {containers: [{name: main, env: [{name: DEBUG, value: 'no'}]}]}}}
";

/// Applications of four objects under an overlay, which has two patches for every tenth.
pub fn overlay(parent: &Path, objects: usize) -> Result<PathBuf> {
    let root = parent.join(format!("objects-{objects}"));
    let (mut base, mut overlay) = ("resources:\n".to_owned(), OVERLAY.to_owned());
    for number in 0..objects / 4 {
        let name = format!("app-{number}");
        write(&root.join(format!("base/{name}.yaml")), &APP.replace("APP", &name))?;
        base += &format!("- {name}.yaml\n");
        if number % 10 == 0 {
            overlay += &APP_PATCHES.replace("APP", &name);
        }
    }
    write(&root.join("base/kustomization.yaml"), &base)?;
    write(&root.join("overlay/kustomization.yaml"), &overlay)?;
    Ok(root.join("overlay"))
}

/// Copies of the output of a build, with names of their own and a file for each object. `edit`
/// starts their kustomization.
pub fn copies(parent: &Path, built: &Path, copies: usize, edit: &str) -> Result<PathBuf> {
    let root = parent.join(format!("copies-{copies}"));
    fs::create_dir_all(&root)?;
    let mut files = 0;
    let mut next_file = || {
        files += 1;
        File::create(root.join(format!("{files}.yaml"))).map(BufWriter::new)
    };
    for copy in 0..copies {
        let (mut file, mut in_metadata) = (next_file()?, false);
        for line in BufReader::new(File::open(built)?).lines() {
            let line = line?;
            in_metadata =
                line == "metadata:" || (in_metadata && (line.is_empty() || line.starts_with(' ')));
            match line.strip_prefix("  name: ").filter(|_| in_metadata) {
                Some(name) => writeln!(file, "  name: copy-{copy}-{name}")?,
                None if line == "---" => file = next_file()?,
                None => writeln!(file, "{line}")?,
            }
        }
    }
    let entries: String = (1..=files).map(|number| format!("- {number}.yaml\n")).collect();
    write(&root.join("kustomization.yaml"), &format!("{edit}resources:\n{entries}"))?;
    Ok(root)
}

pub fn write(path: &Path, text: &str) -> Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    Ok(fs::write(path, text)?)
}
