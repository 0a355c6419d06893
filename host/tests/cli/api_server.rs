//! An API server on loopback that stores nothing, and answers as a test's script says.
//!
//! It serves the kinds below by legacy discovery, has no objects, and accepts every write.

use std::sync::Mutex;

use serde_json::{Value, json};

use crate::support::web::{Request, Server, response};

pub fn is_write(request: &Request) -> bool {
    !request.is("GET", "") && !request.is("POST", "accessreviews")
}

pub enum Reply {
    Json(Value),
    Status(u16, &'static str),
    /// A 429 as the server's fairness filter sends it, which asks for a pause of a second.
    Throttled,
    Hangup,
}

impl Reply {
    fn into_bytes(self) -> Vec<u8> {
        match self {
            Self::Json(body) => response(200, &[], format!("{body}\n").as_bytes()),
            Self::Status(code, message) => {
                let status = json!({"kind": "Status", "code": code, "message": message});
                response(code, &[], status.to_string().as_bytes())
            }
            Self::Throttled => response(429, &[("retry-after", "1")], b"Too many requests"),
            Self::Hangup => Vec::new(),
        }
    }
}

pub struct ApiServer {
    pub url: String,
    server: Server,
}

impl ApiServer {
    /// Where `script` has no reply, the default one is sent.
    pub fn start(script: impl FnMut(&Request) -> Option<Reply> + Send + 'static) -> Self {
        let script = Mutex::new(script);
        let server = Server::start(move |request| {
            let reply = script.lock().unwrap()(request);
            reply.unwrap_or_else(|| default_reply(request)).into_bytes()
        });
        Self { url: server.url(""), server }
    }

    pub fn requests(&self, keep: impl Fn(&Request) -> bool) -> Vec<Request> {
        self.server.requests().into_iter().filter(keep).collect()
    }
}

/// With one context, `name`, which is the current one.
pub fn kubeconfig(name: &str, url: &str) -> String {
    let config = json!({
        "current-context": name,
        "clusters": [{"name": name, "cluster": {"server": url}}],
        "users": [{"name": name, "user": {"token": "t0ken"}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
    });
    config.to_string()
}

pub fn list(items: Value) -> Reply {
    Reply::Json(json!({"metadata": {"resourceVersion": "1"}, "items": items}))
}

fn default_reply(request: &Request) -> Reply {
    let resources = |kinds: &[(&str, bool)]| {
        let resources = kinds.iter().map(|(kind, namespaced)| {
            let name = kind.to_lowercase() + "s";
            json!({"name": name, "singularName": "", "kind": kind, "namespaced": namespaced, "verbs": []})
        });
        json!({"resources": Vec::from_iter(resources)})
    };
    let group = |name| json!({"name": name, "versions": [{"version": "v1"}]});
    Reply::Json(match request.target.as_str() {
        "/api" => json!({"versions": ["v1"]}),
        "/apis" => json!({"groups": [group("apps"), group("metrics.example.com")]}),
        "/api/v1" => resources(&[
            ("ConfigMap", true),
            ("Namespace", false),
            ("PersistentVolumeClaim", true),
            ("Secret", true),
        ]),
        "/apis/apps/v1" => resources(&[("Deployment", true)]),
        "/apis/metrics.example.com/v1" => resources(&[("Gauge", false)]),
        _ if request.is("GET", "") => return list(json!([])),
        _ if !is_write(request) => json!({"status": {"allowed": true}}),
        _ => {
            let mut object = request.json();
            object["metadata"]["uid"] = "uid".into();
            object
        }
    })
}
