//! The variables by which clients learn of a CA.
//!
//! `SSL_CERT_DIR` is left free where it can be. Go and OpenSSL then still read the image's own
//! folder of roots, and a Go older than 1.15, which takes one folder only, can be given another CA.

use kfx_sdk::prelude::*;

use crate::{ALL, DIR, PRIVATE};

/// Each variable, and the file that it must name.
const VARIABLES: [(&str, &str); 6] = [
    ("SSL_CERT_FILE", ALL),
    ("REQUESTS_CA_BUNDLE", ALL),
    ("CURL_CA_BUNDLE", ALL),
    ("AWS_CA_BUNDLE", ALL),
    ("GIT_SSL_CAINFO", ALL),
    ("NODE_EXTRA_CA_CERTS", PRIVATE),
];

/// As entries of `env`.
pub fn all() -> Value {
    json!(VARIABLES.map(|(name, file)| json!({"name": name, "value": format!("{DIR}/{file}")})))
}

/// A variable that the container has keeps its value.
pub fn set(container: &mut Container<'_>, owner: &Object, items: &Items) {
    for (name, file) in VARIABLES {
        let path = format!("{DIR}/{file}");
        if container.env(name).is_some_and(|variable| variable["value"] == path) {
            continue;
        }
        if !defines(container, name, owner, items) {
            container.set_env(name, &path);
            continue;
        }
        owner.warn(format!("{} keeps its own {name}, which may lack the CA", container.name()));
        if name == "SSL_CERT_FILE" && !defines(container, "SSL_CERT_DIR", owner, items) {
            container.set_env("SSL_CERT_DIR", DIR);
        }
    }
}

/// In `env`, or through `envFrom` and a ConfigMap in the list.
fn defines(container: &Container<'_>, name: &str, owner: &Object, items: &Items) -> bool {
    let imports = |source: &Value| {
        let key = name.strip_prefix(source["prefix"].as_str().unwrap_or_default())?;
        let config = Ref::new("v1", "ConfigMap", source["configMapRef"]["name"].as_str()?);
        items.find(&config.within(owner.namespace()))?.data(key).ok()?
    };
    let mut sources = container["envFrom"].as_array().into_iter().flatten();
    container.env(name).is_some() || sources.any(|source| imports(source).is_some())
}
