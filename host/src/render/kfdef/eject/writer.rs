//! Writes the files of an ejected folder.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use crate::resource::{Node, yaml};

/// Writes the files of one folder.
pub struct Writer {
    pub folder: PathBuf,
    /// Any of them may hold a Secret's value.
    pub is_private: bool,
}

impl Writer {
    pub fn file(&self, path: &Path, content: &[u8]) -> Result<()> {
        let path = self.folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(&self.folder))?;
        let mode = if self.is_private { 0o600 } else { 0o666 };
        Ok(File::options()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(mode)
            .open(path)?
            .write_all(content)?)
    }

    pub fn kustomization(&self, folder: impl AsRef<Path>, mut fields: Value) -> Result<()> {
        remove_defaults(&mut fields);
        if fields["kind"] != "Component" {
            fields["apiVersion"] = json!("kustomize.config.k8s.io/v1beta1");
            fields["kind"] = json!("Kustomization");
        }
        let text = yaml::write(&Node::from_json(&fields.to_string())?);
        self.file(&folder.as_ref().join("kustomization.yaml"), text.as_bytes())
    }
}

/// Leaves out the fields that say nothing. An empty label says something.
fn remove_defaults(value: &mut Value) {
    const PAIRS: [&str; 5] =
        ["commonLabels", "commonAnnotations", "labels", "annotations", "pairs"];

    match value {
        Value::Array(items) => items.iter_mut().for_each(remove_defaults),
        Value::Object(fields) => fields.retain(|key, value| {
            if !(value.is_object() && PAIRS.contains(&key.as_str())) {
                remove_defaults(value);
            }
            ![json!(null), json!(false), json!(""), json!([]), json!({})].contains(value)
        }),
        _ => {}
    }
}

/// A name for a file or a folder that stays one, on any file system.
pub fn plain_name(name: &str) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
    name.chars().take(200).map(plain).collect()
}
