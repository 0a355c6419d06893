//! The variables by which clients learn of a CA.
//!
//! Most clients read several, and obey only the first that is set. So a variable is left out
//! wherever it would hide roots that the container has been given in another way.

use kfx_sdk::prelude::*;
use products::{environment, roots};

use crate::{ALL, DIR, PRIVATE};

/// Holds the variables, for pods that may run where there is no bundle. A variable that names a
/// missing file would make most clients trust nothing.
pub const CONFIG_MAP: &str = "trust-ca-env";

const FILE: &str = "SSL_CERT_FILE";
const FOLDERS: &str = "SSL_CERT_DIR";
const CURL: &str = "CURL_CA_BUNDLE";
const OWN_FILE: &str = "$(SSL_CERT_FILE)";

pub struct Variable {
    pub name: &'static str,
    pub file: &'static str,
    /// The variables that some client no longer reads once this one is set.
    hides: &'static [&'static str],
}

pub const VARIABLES: [Variable; 6] = [
    Variable { name: FILE, file: ALL, hides: &[] },
    Variable { name: "REQUESTS_CA_BUNDLE", file: ALL, hides: &[CURL] },
    Variable { name: CURL, file: ALL, hides: &[FILE, FOLDERS] },
    Variable {
        name: "AWS_CA_BUNDLE",
        file: ALL,
        hides: &[FILE, FOLDERS, "REQUESTS_CA_BUNDLE", CURL],
    },
    Variable { name: "GIT_SSL_CAINFO", file: ALL, hides: &[] },
    Variable { name: "NODE_EXTRA_CA_CERTS", file: PRIVATE, hides: &[] },
];

impl Variable {
    fn path(&self) -> String {
        format!("{DIR}/{}", self.file)
    }
}

pub fn config_map() -> Value {
    let data = Value::from_iter(VARIABLES.iter().map(|variable| (variable.name, variable.path())));
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": CONFIG_MAP}, "data": data})
}

pub fn set(container: &mut Container<'_>, owner: &Object, items: &Items) {
    let names = VARIABLES.iter().map(|variable| variable.name).chain([FOLDERS]);
    let own = Vec::from_iter(names.filter(|name| is_own(container, name, owner, items)));
    let mounted = mounted_roots(container);
    let is_wanted = |variable: &&Variable| {
        let hides_own = variable.hides.iter().any(|name| own.contains(name))
            || mounted.is_some() && variable.file == ALL;
        !own.contains(&variable.name) && !hides_own
    };
    let wanted = Vec::from_iter(VARIABLES.iter().filter(is_wanted));
    for variable in &wanted {
        if owner.is_namespaced() {
            container.set_env(variable.name, &variable.path());
        } else {
            let key = json!({"name": CONFIG_MAP, "key": variable.name, "optional": true});
            container.set_env_from(variable.name, json!({"configMapKeyRef": key}));
        }
    }
    if wanted.iter().all(|variable| variable.name != FILE) && !own.contains(&FOLDERS) {
        roots::add_folder(container, DIR, owner, items);
        // Given both, some releases of curl read only the folders.
        if own.contains(&FILE) && !own.contains(&CURL) {
            container.set_env(CURL, OWN_FILE);
        }
    }
    let kept = own.iter().map(|name| (*name).to_owned());
    for kept in kept.chain(mounted.map(|path| format!("roots in {path}"))) {
        owner.warn(format!("{} keeps its own {kept}, which may lack the CA", container.name()));
    }
}

/// Where the container mounts something among the image's roots.
fn mounted_roots(container: &Value) -> Option<String> {
    let mounts = container["volumeMounts"].as_array().into_iter().flatten();
    let mut paths = mounts.filter_map(|mount| mount["mountPath"].as_str());
    paths.find(|path| roots::is_bundle_or_above(path)).map(String::from)
}

/// Whether someone other than kfx sets it, in `env`, or through `envFrom` and an object in the list.
fn is_own(container: &Container<'_>, name: &str, owner: &Object, items: &Items) -> bool {
    let Some(variable) = container.env(name) else {
        let imported = environment::imported(container, name, owner, items);
        return imported.is_some_and(|paths| !roots::are_kfxs(&paths));
    };
    match variable["value"].as_str() {
        Some(paths) => !paths.is_empty() && paths != OWN_FILE && !roots::are_kfxs(paths),
        None => variable["valueFrom"]["configMapKeyRef"]["name"] != CONFIG_MAP,
    }
}
