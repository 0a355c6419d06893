//! Objects as the API server takes and gives them.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::object::{collection_url, url};
use crate::ControlPlane;
use crate::proxy::Proxy;

pub struct Api(Proxy);

impl Api {
    pub fn connect(plane: &ControlPlane) -> Result<Self> {
        Proxy::start(plane).map(Self)
    }

    pub fn get(&self, url: &str) -> Result<Option<Value>> {
        self.send("GET", url, &Value::Null)
    }

    pub fn create(&self, object: &Value) -> Result<Value> {
        let url = collection_url(object);
        self.send("POST", &url, object)?.with_context(|| format!("{url} is not served"))
    }

    pub fn delete(&self, object: &Value) -> Result<()> {
        self.send("DELETE", &url(object), &Value::Null).map(drop)
    }

    /// The answer's body, or `None` for a 404. A `PATCH` is a merge patch.
    pub fn send(&self, method: &str, url: &str, body: &Value) -> Result<Option<Value>> {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let media = if method == "PATCH" { "merge-patch+json" } else { "json" };
        let (status, body) = self.0.send(method, url, media, &body)?;
        ensure!(status < 300 || status == 404, "{method} {url}: {status} {body}");
        Ok((status != 404).then(|| body.parse()).transpose()?)
    }
}
