//! Answers for every admission webhook, once the pods behind its Service are up.
//!
//! The API server reaches Services through a tunnel, the control plane's egress socket, so one
//! listener serves them all and needs no port. It allows every request, unless a test says otherwise.

use std::io::Write;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};
use testbed::{ControlPlane, stdout_of};

use super::world::World;
use crate::support::web::{self, Request};

/// The namespaces whose Services the certificate is good for.
const NAMESPACES: [&str; 5] =
    ["cert-manager", "default", "istio-system", "knative-serving", "kubeflow"];

#[derive(Clone, Debug)]
pub struct Call {
    /// The object under review, as `Kind/name`.
    pub object: String,
    /// Whether the webhook's pods were up. If not, the call failed.
    pub answered: bool,
}

pub struct MockWebhooks {
    certificate: String,
    server: Arc<Server>,
}

struct Server {
    tls: Arc<ServerConfig>,
    world: Arc<Mutex<World>>,
    calls: Mutex<Vec<Call>>,
    review: Mutex<Review>,
}

/// From an admission request to the response, less its `uid`.
pub type Review = Box<dyn FnMut(&Value) -> Value + Send>;

impl MockWebhooks {
    pub fn start(plane: &ControlPlane, world: Arc<Mutex<World>>) -> Self {
        let (certificate, key) = self_signed(plane.dir()).unwrap();
        let tls = web::tls_config(&certificate, &key);
        let review: Mutex<Review> = Mutex::new(Box::new(|_| json!({"allowed": true})));
        let server = Arc::new(Server { tls, world, calls: <_>::default(), review });

        // Of several stand-ins on one control plane, the latest answers.
        let socket = plane.egress_socket();
        let _ = fs::remove_file(&socket);
        let listener = UnixListener::bind(&socket).unwrap();
        let alive = Arc::downgrade(&server);
        thread::spawn(move || {
            while let (Ok((stream, _)), Some(server)) = (listener.accept(), alive.upgrade()) {
                thread::spawn(move || server.answer(stream));
            }
        });
        Self { certificate, server }
    }

    pub fn ca_bundle(&self) -> String {
        BASE64_STANDARD.encode(&self.certificate)
    }

    pub fn review_with(&self, review: Review) {
        *self.server.review.lock().unwrap() = review;
    }

    pub fn calls(&self) -> Vec<Call> {
        self.server.calls.lock().unwrap().clone()
    }
}

impl Server {
    fn answer(&self, mut tunnel: UnixStream) -> Result<()> {
        Request::read(&mut tunnel).context("no CONNECT")?;
        tunnel.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        let mut stream = StreamOwned::new(ServerConnection::new(self.tls.clone())?, tunnel);
        let review = Request::read(&mut stream).context("no review")?.json();

        let host = stream.conn.server_name().and_then(|host| host.strip_suffix(".svc"));
        let (service, namespace) =
            host.and_then(|host| host.split_once('.')).context("no Service")?;
        let answered = self.world.lock().unwrap().serves(namespace, service);
        let request = &review["request"];
        let [kind, name] = [&request["kind"]["kind"], &request["name"]]
            .map(|field| field.as_str().unwrap_or_default());
        self.calls.lock().unwrap().push(Call { object: format!("{kind}/{name}"), answered });

        let mut response = self.review.lock().unwrap()(request);
        response["uid"] = request["uid"].clone();
        let body = json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response}).to_string();
        let (status, kind) =
            (if answered { 200 } else { 502 }, ("content-type", "application/json"));
        stream.write_all(&web::response(status, &[kind], body.as_bytes()))?;
        Ok(stream.flush()?)
    }
}

/// A certificate and its key, in PEM.
pub fn self_signed(parent: &Path) -> Result<(String, String)> {
    let dir = tempfile::tempdir_in(parent)?;
    let names = NAMESPACES.map(|namespace| format!("DNS:*.{namespace}.svc")).join(",");
    stdout_of(
        Command::new("openssl")
            .current_dir(&dir)
            .args("req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1".split(' '))
            .args("-subj /CN=webhooks -keyout key -out certificate -addext".split(' '))
            .arg(format!("subjectAltName={names}")),
    )?;
    let read = |name| fs::read_to_string(dir.path().join(name));
    Ok((read("certificate")?, read("key")?))
}
