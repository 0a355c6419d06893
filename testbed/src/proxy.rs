//! Plain requests to the API server. They go through one `kubectl proxy`, because starting kubectl
//! for each would take longer than all the rest of a test.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::process::Server;
use crate::{ControlPlane, Tool};

const PATIENCE: Duration = Duration::from_secs(90);

pub struct Proxy {
    socket: PathBuf,
    _server: Server,
}

impl Proxy {
    pub fn start(plane: &ControlPlane) -> Result<Self> {
        let socket = plane.dir().join("proxy.sock");
        let flags = [
            "proxy".to_owned(),
            format!("--unix-socket={}", socket.display()),
            format!("--kubeconfig={}", plane.kubeconfig_for(ControlPlane::CONTROLLERS).display()),
        ];
        let server =
            Server::spawn(&Tool::KUBERNETES_1_34.program("kubectl")?, &flags, plane.dir())?;
        wait_for(|| Ok(UnixStream::connect(&socket).map_err(|_| server.last_words())))?;
        Ok(Self { socket, _server: server })
    }

    /// The answer's status and body. `media` is what follows `application/`.
    pub fn send(&self, method: &str, url: &str, media: &str, body: &str) -> Result<(u16, String)> {
        // Under HTTP/1.0 the answer is not chunked, and ends with the connection.
        let request = format!(
            "{method} {url} HTTP/1.0\r\nHost: localhost\r\nContent-Type: application/{media}\r\n\
             Content-Length: {}\r\n\r\n{body}",
            body.len()
        );
        let mut stream = UnixStream::connect(&self.socket)?;
        stream.write_all(request.as_bytes())?;
        let mut answer = String::new();
        stream.read_to_string(&mut answer)?;
        let (head, body) = answer.split_once("\r\n\r\n").context("the proxy hung up")?;
        Ok((head.split(' ').nth(1).unwrap_or_default().parse()?, body.to_owned()))
    }
}

/// Calls `attempt`, ever less often, until it has a value instead of a reason to wait.
pub fn wait_for<T>(mut attempt: impl FnMut() -> Result<Result<T, String>>) -> Result<T> {
    let start = Instant::now();
    loop {
        match attempt()? {
            Ok(value) => return Ok(value),
            Err(reason) => ensure!(start.elapsed() < PATIENCE, "after {PATIENCE:?}, {reason}"),
        }
        sleep(Duration::from_millis(50) + start.elapsed() / 3);
    }
}
