//! The data of ConfigMaps and Secrets.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;

use crate::{Context, Document, Map, Object, Result, Value, pointer};

/// Encodes bytes as a Secret's `data` holds them.
pub fn encode_base64(bytes: impl AsRef<[u8]>) -> String {
    STANDARD.encode(bytes)
}

/// Decodes a value of a Secret's `data`. Line breaks are skipped, as the API server skips them.
pub fn decode_base64(text: &str) -> Result<Vec<u8>> {
    // The decoder's own error would quote a byte of the secret.
    STANDARD.decode(text.replace(['\r', '\n'], "")).ok().context("not valid base64")
}

pub(crate) const DATA_FIELDS: [&str; 3] = ["/data", "/stringData", "/binaryData"];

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
        self.set_string(&at, &text);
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
