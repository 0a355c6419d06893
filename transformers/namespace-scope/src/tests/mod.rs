mod copies;
mod rights;

use kfx_sdk::Value;
use kfx_sdk::testing::{Outcome, Test, yaml};

use crate::TRANSFORMER;

const OPERATOR: &str = include_str!("operator.yaml");
const NEIGHBOUR: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: ui, namespace: ops}
spec:
  template:
    spec:
      serviceAccountName: ui
      containers: [{name: ui, envFrom: [{configMapRef: {name: trainer}}]}]
";

fn confining(manifests: &str, namespaces: &str) -> Test {
    Test::new(TRANSFORMER).objects(manifests).settings(&format!("namespaces: [{namespaces}]"))
}

fn names(outcome: &Outcome) -> Vec<String> {
    let mut names = outcome.names();
    names.sort();
    names
}
