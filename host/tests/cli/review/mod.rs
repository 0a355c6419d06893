//! `kfx diff --base`, and what every diff shows.

mod formats;
mod git;
mod overridden;
mod summary;

use serde_json::Value;

use crate::support::{Outcome, Project};

pub const WEB: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: web
          image: example.org/web:1
          args: [--port=80]
          envFrom: [configMapRef: {name: settings}]
";

/// The configs `old.yaml` and `new.yaml`, of which each has its own objects and both have `more`.
fn pair(old: &str, new: &str, more: &str) -> Project {
    let project = Project::new();
    for (side, objects) in [("old", old), ("new", new)] {
        let head =
            "apiVersion: kfx/v1\nkind: Pipeline\nmetadata: {name: shop, namespace: shop}\nspec:";
        project.write(
            &format!("{side}.yaml"),
            format!("{head}\n  sources: [{{name: app, manifests: {side}}}]\n{more}"),
        );
        project.write(&format!("{side}/objects.yaml"), objects);
    }
    project
}

fn diff(project: &Project, flags: &[&str]) -> Outcome {
    project.kfx([&["diff", "new.yaml", "--base", "old.yaml"], flags].concat())
}

fn json(project: &Project) -> Value {
    diff(project, &["--output=json"]).json()
}
