//! Makes a case's calls in kfx, through the puppet guest.

use serde_json::{Value, json};

use super::{APPLICATIONS, Case, READ_ONLY, Transcript};
use crate::api_server::{ApiServer, Reply, kubeconfig};
use crate::sandbox::PUPPET;
use crate::support::{Outcome, Project};

/// Also returns kfx's messages.
pub(super) fn run(case: &Case) -> (Transcript, String) {
    let project = project(case);
    let build = || project.kfx(["build", "config.yaml", "--output", "json"]);
    let Some(live) = &case.live else {
        let outcome = build();
        let transcript = Transcript { answers: answers(&outcome), objects: objects(&outcome) };
        return (transcript, outcome.stderr);
    };
    // `diff` has a cluster to ask, but only `build` prints the objects.
    let server = serve(live.clone());
    project.write("kubeconfig", kubeconfig("test", &server.url));
    let outcome = project.kfx(["diff", "config.yaml", "--name", "shop"]);
    (Transcript { answers: answers(&outcome), objects: objects(&build()) }, outcome.stderr)
}

fn project(case: &Case) -> Project {
    // The warning after a call shows that the call returned.
    let calls = case.calls.iter().enumerate();
    let calls =
        calls.flat_map(|(index, call)| [call.clone(), json!({"warn": format!("#{index}")})]);
    let step = json!({
        "use": "./puppet.wasm",
        "with": {"calls": Vec::from_iter(calls)},
        "allow": case.allow,
        "exclude": {"labelSelector": READ_ONLY},
    });
    let sources =
        APPLICATIONS.map(|name| json!({"name": name, "manifests": format!("{name}.yaml")}));
    let idle_ordering = json!({"use": "ordering", "with": {"strategy": "as-is"}, "exclude": {}});
    let spec = json!({"sources": sources, "transformers": [step, idle_ordering]});
    let config = json!({"apiVersion": "kfx/v1", "kind": "Pipeline", "spec": spec});

    let project =
        Project::new().file("puppet.wasm", PUPPET).file("config.yaml", config.to_string());
    let (first, rest) = case.objects.split_at(1);
    for (name, objects) in APPLICATIONS.into_iter().zip([first, rest]) {
        let stream = String::from_iter(objects.iter().map(|object| format!("---\n{object}\n")));
        project.write(&format!("{name}.yaml"), stream);
    }
    project
}

fn objects(outcome: &Outcome) -> Option<Vec<Value>> {
    if outcome.exit == 0 {
        return serde_json::from_value(outcome.json()["items"].take()).unwrap();
    }
    let is_refusal = ["puppet.wasm failed: ", "puppet.wasm left a dependency cycle"]
        .iter()
        .any(|words| outcome.stderr.contains(words));
    assert!(is_refusal, "kfx failed for another reason:\n{outcome}");
    None
}

fn answers(outcome: &Outcome) -> Vec<Value> {
    let (mut answers, mut answer) = (Vec::new(), Value::Null);
    for line in outcome.stderr.lines() {
        if let Some(text) = line.strip_prefix("puppet.wasm: ") {
            // The puppet says `nothing`, `absent` and `no cluster` without quotes.
            answer = text.parse().unwrap_or_else(|_| json!({"says": text}));
        } else if line.starts_with("warning: puppet.wasm: #") {
            answers.push(answer.take());
        }
    }
    answers
}

/// An API server that has `objects`, all of the core group, and no other named `live`.
fn serve(objects: Vec<Value>) -> ApiServer {
    let path = |object: &Value| {
        let object = kfx_sdk::Ref::of(object);
        let namespace = object.namespace.map(|name| format!("/namespaces/{name}"));
        let resource = object.kind.to_lowercase();
        format!("/api/v1{}/{resource}s/{}", namespace.unwrap_or_default(), object.name)
    };
    ApiServer::start(move |request| {
        let target = request.target.trim_end_matches('?');
        match objects.iter().find(|object| path(object) == target) {
            Some(object) => Some(Reply::Json(object.clone())),
            None => target.ends_with("/live").then_some(Reply::Status(404, "not found")),
        }
    })
}
