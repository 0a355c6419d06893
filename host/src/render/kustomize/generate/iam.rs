//! `IAMPolicyGenerator`: a ServiceAccount that GKE ties to an account of Google Cloud.

use serde::Deserialize;

use crate::context::History;
use crate::diagnostic::Diagnostic;
use crate::render::kustomize::model::rewrite;
use crate::resource::{Cause, Map, Node, Object};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    cloud: String,
    kubernetes_service: Account,
    service_account: Account,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Account {
    name: String,
    namespace: String,
    project_id: String,
}

pub fn service_account(
    settings: Settings,
    cause: &Cause,
    history: History,
) -> Result<Object, Diagnostic> {
    let Settings { cloud, kubernetes_service: account, service_account: google } = settings;
    if cloud != "gke" {
        return Err(Diagnostic::new("IAMPolicyGenerator knows only `cloud: gke`").at(cause.origin));
    }
    let string = |text: &str| Node::from(text).at(cause.origin);
    let email = string(&format!("{}@{}.iam.gserviceaccount.com", google.name, google.project_id));
    let annotations = rewrite::with(&Node::NULL, "iam.gke.io/gcp-service-account", email);
    let mut metadata =
        Map::from_iter([("name", string(&account.name)), ("annotations", annotations)]);
    if !account.namespace.is_empty() {
        metadata.insert("namespace", string(&account.namespace));
    }
    let body = Map::from_iter([
        ("apiVersion", string("v1")),
        ("kind", string("ServiceAccount")),
        ("metadata", metadata.into()),
    ]);
    Object::new(Node::from(body).at(cause.origin), cause, history)
}
