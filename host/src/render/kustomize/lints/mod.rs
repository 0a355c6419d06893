//! Finds the places where kustomize silently does what nobody meant.
//!
//! Nothing here changes an object or fails a build: each check answers with its warnings. A check
//! belongs here only if it can tell a mistake from intent. No warning quotes
//! a value, which may be a Secret's.

pub mod env_files;
pub mod former_names;
pub mod images;
pub mod patches;
pub mod references;
pub mod settings;
pub mod vars;

/// What becomes of the warnings.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Lints {
    #[default]
    Warn,
    /// For a trial build of files that kfx wrote.
    Ignore,
}
