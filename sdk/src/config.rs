//! The data of ConfigMaps and Secrets, and restarting the pods that read it.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::{Context, Document, Items, Map, Object, Ref, Result, Value, json, pointer};

/// Encodes bytes as a Secret's `data` holds them.
pub fn encode_base64(bytes: impl AsRef<[u8]>) -> String {
    STANDARD.encode(bytes)
}

/// Decodes a value of a Secret's `data`. Line breaks are skipped, as the API server skips them.
pub fn decode_base64(text: &str) -> Result<Vec<u8>> {
    // The decoder's own error would quote a byte of the secret.
    STANDARD.decode(text.replace(['\r', '\n'], "")).ok().context("not valid base64")
}

const DATA_FIELDS: [&str; 3] = ["/data", "/stringData", "/binaryData"];

impl Object {
    /// The keys of a ConfigMap or a Secret.
    pub fn data_keys(&self) -> BTreeSet<String> {
        let fields = DATA_FIELDS.into_iter().filter_map(|field| self.get(field));
        let maps = fields.filter_map(|field| Map::deserialize(field).ok());
        maps.flatten().map(|(key, _)| key).collect()
    }

    /// The text under `key` in a ConfigMap or a Secret, decoded. Fails if it is not text.
    ///
    /// Without the `Secrets` capability, a Secret has no keys.
    pub fn data(&self, key: &str) -> Result<Option<String>> {
        let (at, encoded) = self.place_of(key);
        let Some(text) = self.get_str(&at) else {
            return Ok(None);
        };
        let decode = || anyhow::Ok(String::from_utf8(decode_base64(&text)?)?);
        let text = if encoded { decode() } else { Ok(text) };
        text.map(Some).with_context(|| format!("cannot read `{key}` of {self}"))
    }

    /// Writes the text under `key` in a ConfigMap or a Secret, encoded as that field needs.
    pub fn set_data(&self, key: &str, text: &str) {
        let (at, encoded) = self.place_of(key);
        let text = if encoded { encode_base64(text) } else { text.into() };
        if self.get_str(&at).as_ref() != Some(&text) {
            self.set(&at, text);
        }
    }

    /// Edits the YAML or JSON under `key` in a ConfigMap or a Secret, as [`Document::edit`] does,
    /// and says whether it changed. A missing key starts as null.
    pub fn edit_data(
        &self,
        key: &str,
        edit: impl FnOnce(&mut Value) -> Result<()>,
    ) -> Result<bool> {
        let text = self.data(key)?.unwrap_or_default();
        let edited = Document::parse(&text).and_then(|mut document| {
            document.edit(edit)?;
            Ok(document)
        });
        let edited = edited.with_context(|| format!("cannot edit `{key}` of {self}"))?;
        let changed = edited.as_str() != text;
        if changed {
            self.set_data(key, edited.as_str());
        }
        Ok(changed)
    }

    /// Where `key` is kept, and whether in base64. A Secret's `stringData` overrides its `data`.
    fn place_of(&self, key: &str) -> (String, bool) {
        let (rare, secret) = match self.kind() {
            "Secret" => (pointer::join("/stringData", key), true),
            _ => (pointer::join("/binaryData", key), false),
        };
        match self.get(&rare) {
            Some(_) => (rare, !secret),
            None => (pointer::join("/data", key), secret),
        }
    }
}

impl Items {
    /// Makes the workloads that use a ConfigMap or a Secret restart whenever its data changes.
    /// Call it after the last edit of `config`. A Secret's data is seen only with the `Secrets`
    /// capability, or if this transformer added it.
    ///
    /// Their pod templates get the annotation `NAME.KIND.kfx/checksum`. Jobs and bare Pods cannot
    /// be changed once made, and are left alone. A read-only workload gets a warning instead.
    pub fn roll(&self, config: &Object) {
        let (key, checksum) = (checksum_key(config.reference()), checksum(config));
        let workloads = self.iter().filter(|object| {
            object.namespace() == config.namespace()
                && object.may_hold_pods()
                && !matches!(object.kind(), "Pod" | "Job" | "CronJob")
        });
        for workload in workloads {
            for mut pod in workload.edit().pods() {
                if !pod.configs(config.namespace()).contains(config.reference()) {
                    continue;
                }
                if workload.is_writable() {
                    pod.set_annotation(&key, &checksum);
                } else {
                    workload.warn(format!("is not selected, so it will not restart for {config}"));
                }
            }
        }
    }
}

fn checksum_key(config: &Ref) -> String {
    // The prefix of a key is at most 253 characters, and so is a name.
    let name: String = config.name.chars().take(230).collect();
    format!("{}.{}.kfx/checksum", name.trim_end_matches(['.', '-']), config.kind.to_lowercase())
}

fn checksum(config: &Object) -> String {
    let data = json!(DATA_FIELDS.map(|field| config.get(field)));
    Sha256::digest(data.to_string())[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}
