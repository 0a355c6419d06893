//! Environment variables.

use std::env;

/// A variable that is set to nothing counts as not set.
pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
