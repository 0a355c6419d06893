//! The oracle: whether a real API server takes an object.

use std::collections::HashMap;
use std::fmt::Write;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::ControlPlane;
use crate::proxy::{Proxy, wait_for};

pub struct Server {
    proxy: Proxy,
    /// By `apiVersion` and kind: the plural, and whether it is namespaced.
    resources: HashMap<(String, String), (String, bool)>,
    _plane: ControlPlane,
}

impl Server {
    /// A server that has the CRDs, Namespaces and PriorityClasses of `objects`.
    pub fn with_definitions(objects: &[Value]) -> Result<Self> {
        let plane = ControlPlane::options().ample_memory().controller("serviceaccount").start()?;
        let mut server =
            Self { proxy: Proxy::start(&plane)?, resources: HashMap::new(), _plane: plane };
        let is_needed = |object: &&Value| {
            ["CustomResourceDefinition", "Namespace", "PriorityClass"]
                .contains(&text(&object["kind"]))
        };
        let (needed, others): (Vec<_>, Vec<_>) = objects.iter().partition(is_needed);
        for object in needed.into_iter().chain(others) {
            let key = (text(&object["apiVersion"]).to_owned(), text(&object["kind"]).to_owned());
            wait_for(|| {
                if !server.resources.contains_key(&key) {
                    server.discover(&key.0)?;
                }
                Ok(server.resources.get(&key).map(drop).ok_or(format!("{key:?} is not served")))
            })?;
            if is_needed(&object) {
                let refusal = server.apply(object, "")?;
                ensure!(refusal.is_none(), "the server refuses a definition: {refusal:?}");
            }
        }
        Ok(server)
    }

    fn discover(&mut self, api_version: &str) -> Result<()> {
        let (_, body) = self.proxy.send("GET", &prefix(api_version), "json", "")?;
        let list: Value = body.parse().unwrap_or_default();
        for resource in list["resources"].as_array().into_iter().flatten() {
            let (plural, kind) = (text(&resource["name"]), text(&resource["kind"]));
            if !plural.contains('/') {
                let key = (api_version.to_owned(), kind.to_owned());
                self.resources.insert(key, (plural.to_owned(), resource["namespaced"] == true));
            }
        }
        Ok(())
    }

    /// What the server says against `object`, in a strict dry run of a server-side apply.
    pub fn refusal(&self, object: &Value) -> Result<Option<String>> {
        self.apply(object, "&dryRun=All")
    }

    fn apply(&self, object: &Value, query: &str) -> Result<Option<String>> {
        let key = (text(&object["apiVersion"]).to_owned(), text(&object["kind"]).to_owned());
        let Some((plural, is_namespaced)) = self.resources.get(&key) else {
            return Ok(Some("the server does not serve this kind".into()));
        };
        let (mut url, mut object) = (prefix(&key.0), object.clone());
        let namespace = object["metadata"].as_object_mut().and_then(|it| it.remove("namespace"));
        if *is_namespaced {
            let namespace = namespace.filter(|it| it != "").unwrap_or(json!("default"));
            write!(url, "/namespaces/{}", escaped(namespace.as_str().unwrap_or("default")))?;
            object["metadata"]["namespace"] = namespace;
        }
        write!(url, "/{plural}/{}", escaped(text(&object["metadata"]["name"])))?;
        write!(url, "?fieldManager=oracle&fieldValidation=Strict{query}")?;
        let (status, body) =
            self.proxy.send("PATCH", &url, "apply-patch+yaml", &object.to_string())?;
        ensure!(![401, 429, 502, 503, 504].contains(&status), "PATCH {url}: {status} {body}");
        let message =
            || body.parse().map_or(body.clone(), |it: Value| text(&it["message"]).to_owned());
        Ok((status >= 300).then(message))
    }
}

fn prefix(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

fn escaped(segment: &str) -> String {
    segment.replace(' ', "%20")
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
