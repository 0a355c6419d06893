//! An API server on loopback that stores nothing, and answers as a test's script says.
//!
//! It serves the kinds below by legacy discovery, has no objects, and accepts every write.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Request {
    /// As in `GET /api/v1/namespaces?limit=500`.
    pub line: String,
    pub body: Value,
    pub time: Instant,
}

impl Request {
    /// Whether its line starts with `method` and has `part`.
    pub fn is(&self, method: &str, part: &str) -> bool {
        self.line.starts_with(method) && self.line.contains(part)
    }

    pub fn is_write(&self) -> bool {
        !self.is("GET", "") && !self.is("POST", "accessreviews")
    }
}

pub enum Reply {
    Json(Value),
    Status(u16, &'static str),
    /// A 429 as the server's fairness filter sends it, which asks for a pause of a second.
    Throttled,
    Hangup,
}

type Script = dyn FnMut(&Request) -> Option<Reply> + Send;

pub struct ApiServer {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl ApiServer {
    /// Where `script` has no reply, the default one is sent.
    pub fn start(script: impl FnMut(&Request) -> Option<Reply> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let (requests, mut script) = (server.requests.clone(), Box::new(script) as Box<Script>);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let Some(request) = read(&stream) else { continue };
                requests.lock().unwrap().push(request.clone());
                write(&stream, script(&request).unwrap_or_else(|| default_reply(&request)));
            }
        });
        server
    }

    pub fn requests(&self, keep: impl Fn(&Request) -> bool) -> Vec<Request> {
        self.requests.lock().unwrap().iter().filter(|request| keep(request)).cloned().collect()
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
    Reply::Json(match request.line.as_str() {
        "GET /api" => json!({"versions": ["v1"]}),
        "GET /apis" => json!({"groups": [group("apps"), group("metrics.example.com")]}),
        "GET /api/v1" => resources(&[
            ("ConfigMap", true),
            ("Namespace", false),
            ("PersistentVolumeClaim", true),
            ("Secret", true),
        ]),
        "GET /apis/apps/v1" => resources(&[("Deployment", true)]),
        "GET /apis/metrics.example.com/v1" => resources(&[("Gauge", false)]),
        _ if request.is("GET", "") => return list(json!([])),
        _ if !request.is_write() => json!({"status": {"allowed": true}}),
        _ => {
            let mut object = request.body.clone();
            object["metadata"]["uid"] = "uid".into();
            object
        }
    })
}

fn read(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    let line = head.first()?.strip_suffix(" HTTP/1.1")?.to_owned();
    Some(Request {
        line,
        body: serde_json::from_slice(&body).unwrap_or_default(),
        time: Instant::now(),
    })
}

fn write(mut stream: &TcpStream, reply: Reply) {
    let (code, header, body) = match reply {
        Reply::Json(body) => (200, "", format!("{body}\n")),
        Reply::Status(code, message) => {
            (code, "", json!({"kind": "Status", "code": code, "message": message}).to_string())
        }
        Reply::Throttled => (429, "retry-after: 1\r\n", "Too many requests".into()),
        Reply::Hangup => return,
    };
    let length = body.len();
    // The client may have given up on this request.
    let _ = write!(
        stream,
        "HTTP/1.1 {code} -\r\nconnection: close\r\n{header}content-length: {length}\r\n\r\n{body}"
    );
}
