//! Refuses what the sandbox would refuse. It does so sooner, when the script's line is still known.

use std::fmt::Display;

use kfx_sdk::{Hint, Object, Result, anyhow};

pub fn require_writable(object: &Object, verb: &str) -> Result<()> {
    if object.is_writable() {
        return Ok(());
    }
    let target = format!("{{kind: {}, name: {}}}", object.kind(), object.name());
    Err(anyhow!("it may not {verb} {object}, which the step's `select` and `exclude` leave out")
        .hint(format!("have `select` take in {target}, and `exclude` not name it")))
}

pub fn needs_secrets(deed: impl Display) -> kfx_sdk::Error {
    anyhow!("it may not {deed} without `secrets`").hint(GRANT_SECRETS)
}

pub const GRANT_SECRETS: &str = "if you trust it, add `secrets` to the step's `allow` list";
