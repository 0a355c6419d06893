//! What a guest says of itself. None of it is trusted, and keys from a later release are ignored.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::Capability;
use crate::diagnostic::Diagnostic;
use crate::limits::{GUEST_DESCRIPTION_BYTES, MIB};

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Description {
    pub name: String,
    #[serde(default)]
    pub version: String,
    #[serde(default)]
    pub summary: String,
    /// The JSON Schema of a step's `with`. Without one, anything goes.
    #[serde(default)]
    pub settings: Value,
    /// Text, because a newer guest may ask for one that this kfx does not have.
    #[serde(default)]
    pub capabilities: Vec<String>,
}

impl Description {
    pub fn parse(json: &str) -> Result<Self, Diagnostic> {
        if json.len() as u64 > GUEST_DESCRIPTION_BYTES {
            let limit = GUEST_DESCRIPTION_BYTES / MIB;
            return Err(Diagnostic::new(format!("its `describe` returned more than {limit} MiB")));
        }
        serde_json::from_str(json).map_err(|error| {
            Diagnostic::new("what its `describe` returned is not a description")
                .cause(error)
                .hint("it should be a JSON object with at least a `name`")
        })
    }

    /// The capabilities that it asks for, of those that there are.
    pub fn asked(&self) -> Vec<Capability> {
        let is_asked = |known: &Capability| self.capabilities.iter().any(|c| c == known.name());
        [Capability::Secrets, Capability::Lookup].into_iter().filter(is_asked).collect()
    }
}
