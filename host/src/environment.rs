//! Environment variables.

use std::env;
use std::path::PathBuf;

/// A variable that is set to nothing counts as not set.
pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// A variable such as `HTTPS_PROXY`, which people also write in lower case. Capitals come first.
pub fn variable_in_either_case(name: &str) -> Option<String> {
    variable(name).or_else(|| variable(&name.to_lowercase()))
}

/// One of Helm's files: where its `own_variable` says, or else `name` in Helm's folder of settings.
pub fn helm_setting(own_variable: &str, name: &str) -> Option<PathBuf> {
    let usual = if cfg!(target_os = "macos") { "Library/Preferences" } else { ".config" };
    let path = |name| variable(name).map(PathBuf::from);
    let settings = || path("XDG_CONFIG_HOME").or_else(|| Some(env::home_dir()?.join(usual)));
    let folder = || path("HELM_CONFIG_HOME").or_else(|| Some(settings()?.join("helm")));
    path(own_variable).or_else(|| Some(folder()?.join(name)))
}
