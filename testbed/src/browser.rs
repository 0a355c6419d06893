//! A headless Chromium with one local file open, driven through WebDriver on loopback.

use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::process::Server;
use crate::proxy::wait_for;
use crate::{find_on_path, stdout_of, without_proxy};

/// The browser makes no request of its own, and can resolve no name.
const FLAGS: [&str; 8] = [
    "--headless",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--window-size=1400,1400",
];

pub struct Browser {
    /// Of the session, once there is one.
    url: String,
    _driver: Server,
    _folder: TempDir,
}

impl Browser {
    pub fn open(file: &Path) -> Result<Self> {
        let missing =
            "the browser is not installed\n  hint: install Debian's chromium and chromium-driver";
        let (chromium, driver) =
            find_on_path("chromium").zip(find_on_path("chromedriver")).context(missing)?;
        let (folder, port) =
            (TempDir::new()?, TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port());
        let mut flags = Vec::from(FLAGS.map(String::from));
        flags.push(format!("--user-data-dir={}", folder.path().join("profile").display()));
        // Chromium has no sandbox for root, and refuses to start without being told so.
        flags.extend((folder.path().metadata()?.uid() == 0).then(|| "--no-sandbox".into()));
        let driver = Server::spawn(&driver, &[format!("--port={port}")], folder.path())?;
        let mut browser =
            Self { url: format!("http://127.0.0.1:{port}"), _driver: driver, _folder: folder };

        wait_for(|| Ok(browser.send("/status", None).map_err(|error| error.to_string())))?;
        let options = json!({"goog:chromeOptions": {"binary": chromium, "args": flags}});
        let session =
            browser.send("/session", Some(json!({"capabilities": {"alwaysMatch": options}})))?;
        browser.url +=
            &format!("/session/{}", session["sessionId"].as_str().context("no session")?);
        browser.send("/url", Some(json!({"url": format!("file://{}", file.display())})))?;
        Ok(browser)
    }

    pub fn click(&self, selector: &str) -> Result<()> {
        self.send(&format!("{}/click", self.find(selector)?), Some(json!({}))).map(drop)
    }

    pub fn type_into(&self, selector: &str, keys: &str) -> Result<()> {
        self.send(&format!("{}/value", self.find(selector)?), Some(json!({"text": keys}))).map(drop)
    }

    /// As much of it as is visible.
    pub fn text(&self, selector: &str) -> Result<String> {
        Ok(serde_json::from_value(self.send(&format!("{}/text", self.find(selector)?), None)?)?)
    }

    pub fn evaluate(&self, expression: &str) -> Result<Value> {
        self.send(
            "/execute/sync",
            Some(json!({"script": format!("return {expression}"), "args": []})),
        )
    }

    /// The path of the first element that matches.
    fn find(&self, selector: &str) -> Result<String> {
        let found =
            self.send("/element", Some(json!({"using": "css selector", "value": selector})))?;
        let id =
            found.as_object().and_then(|it| it.values().next()?.as_str()).context("no element")?;
        Ok(format!("/element/{id}"))
    }

    fn send(&self, path: &str, body: Option<Value>) -> Result<Value> {
        let mut curl = Command::new("curl");
        without_proxy(&mut curl).args([
            "--disable",
            "--silent",
            "--show-error",
            "--max-time",
            "120",
        ]);
        curl.args(body.iter().flat_map(|body| ["--json".to_owned(), body.to_string()]));
        let mut answer: Value = stdout_of(curl.arg(format!("{}{path}", self.url)))?.parse()?;
        ensure!(answer["value"]["error"].is_null(), "{path}: {}", answer["value"]["message"]);
        Ok(answer["value"].take())
    }
}
