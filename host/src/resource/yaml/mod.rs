//! YAML as Kubernetes' Go tools read and write it.

mod common;
mod faults;
mod read;
mod rules;
mod stream;
mod style;
#[cfg(test)]
mod tests;
mod write;

pub use read::{Document, read, read_config, read_documents, read_one};
pub use rules::{RepeatedKeys, Rules};
pub use stream::{StreamWriter, write_stream};
pub use style::needs_quotes;
pub use write::write;
