//! Environment variables.

use std::env;

/// A variable that is set to nothing counts as not set.
pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// A variable such as `HTTPS_PROXY`, which people also write in lower case. Capitals come first.
pub fn variable_in_either_case(name: &str) -> Option<String> {
    variable(name).or_else(|| variable(&name.to_lowercase()))
}
