//! The rules that relate several fields of a ConfigMap, a Secret or a volume claim.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::pods::{amounts, not_negative};
use crate::resource::{Fields, Node};
use crate::validation::faults::Faults;
use crate::validation::formats::{Format, quantity_of};

pub fn config_map<'a>(map: &'a Node, faults: &mut Faults<'a>) {
    let (text, binary) = (map.field("data"), map.field("binaryData"));
    for (key, value) in text.entries().chain(binary.entries()) {
        Format::DataKey.check_key(key, value, faults);
    }
    for (_, value) in binary.entries().filter(|(key, _)| text.get(key).is_some()) {
        faults.invalid(value, "has a key that `data` has too");
    }
}

pub fn secret<'a>(secret: &'a Node, faults: &mut Faults<'a>) {
    let (kind, data) = (secret.field("type"), secret.field("data"));
    let lacks = |key: &str| data.get(key).is_none();
    let needed: &[&str] = match kind.str().trim_start_matches("kubernetes.io/") {
        _ if !kind.str().starts_with("kubernetes.io/") => &[],
        "basic-auth" if lacks("password") => &["username"],
        "dockercfg" => &[".dockercfg"],
        "dockerconfigjson" => &[".dockerconfigjson"],
        "ssh-auth" => &["ssh-privatekey"],
        "tls" => &["tls.crt", "tls.key"],
        "service-account-token" => {
            const ACCOUNT: &str = "kubernetes.io/service-account.name";
            return faults.require(secret.field("metadata").field("annotations"), ACCOUNT);
        }
        _ => &[],
    };
    for &key in needed {
        let is_json = |bytes: Vec<u8>| serde_json::from_slice::<Node>(&bytes).is_ok();
        if lacks(key) {
            faults.invalid(kind, format_args!("requires the key `{key}` in the Secret's data"));
        } else if key.starts_with(".docker")
            && !BASE64_STANDARD.decode(data.field(key).str()).map_or(true, is_json)
        {
            faults.invalid(data.field(key), "must be JSON");
        }
    }
}

pub fn claim<'a>(claim: &'a Node, faults: &mut Faults<'a>) {
    let spec = claim.field("spec");
    let size = spec.field("resources").field("requests").field("storage");
    if !spec.is_set() {
        return faults.missing(claim, "spec");
    }
    faults.require(spec, "accessModes");
    if size.is_null() {
        faults.invalid(spec, "must have `resources.requests.storage`");
    } else if quantity_of(size).is_some_and(|size| size <= 0.0) {
        faults.invalid(size, "must be more than zero");
    }
}

pub fn volume<'a>(spec: &'a Node, faults: &mut Faults<'a>) {
    const SETTINGS: [&str; 3] = ["capacity", "claimRef", "nodeAffinity"];

    let capacity = spec.field("capacity");
    if capacity.is_set() {
        faults.require(capacity, "storage");
    }
    amounts(capacity, "storage", faults);
    not_negative(capacity, faults);
    let sources = spec
        .entries()
        .filter(|(key, it)| it.as_map().is_some() && !SETTINGS.contains(&key.as_str()));
    if sources.count() != 1 {
        faults.invalid(spec, "must have exactly one source, such as `csi` or `nfs`");
    }
}

pub fn storage_class<'a>(class: &'a Node, faults: &mut Faults<'a>) {
    let provisioner = class.field("provisioner");
    if provisioner.is_set() && !Format::QualifiedName.accepts(&provisioner.str().to_lowercase()) {
        Format::QualifiedName.check(provisioner, faults);
    }
}
