//! YAML as Kubernetes' Go tools read and write it.

mod common;
mod faults;
mod read;
mod rules;
mod style;
#[cfg(test)]
mod tests;
mod write;

pub use read::{Document, read, read_config, read_documents, read_one};
pub use rules::{RepeatedKeys, Rules};
pub use style::needs_quotes;
pub use write::{write, write_stream, write_stream_in_parts};
