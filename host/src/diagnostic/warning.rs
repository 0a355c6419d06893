//! The warning that the library hands to its caller.

use std::fmt;

use super::Diagnostic;

/// Something that is probably a mistake, and did not stop the work.
///
/// It displays as `FILE:LINE: MESSAGE`. The text may change in any release.
#[derive(Clone, Debug)]
pub struct Warning {
    pub(crate) diagnostic: Diagnostic,
    /// Two warnings with the same key are one warning.
    pub(crate) key: Diagnostic,
}

impl Warning {
    pub(crate) fn new(diagnostic: Diagnostic) -> Self {
        Self { key: diagnostic.clone(), diagnostic: diagnostic.sanitized() }
    }

    /// The message starts with the name of the transformer. The key does not, so that two
    /// transformers that find the same thing give one warning.
    pub(crate) fn of_transformer(name: &str, diagnostic: Diagnostic) -> Self {
        Self { key: diagnostic.clone(), diagnostic: diagnostic.prefixed(name).sanitized() }
    }

    /// What the user can do about it.
    pub fn hint(&self) -> Option<&str> {
        self.diagnostic.hint.as_deref()
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.diagnostic.headline())
    }
}
