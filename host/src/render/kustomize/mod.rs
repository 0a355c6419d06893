//! A native kustomize, in the dialects of its versions 5 and 3.
//!
//! [`traversal`] goes down the tree. For each kustomization it gathers the resources that [`load`] finds,
//! then [`generate`]s and [`customize`]s them by the field [`specs`] in force. The top one alone
//! goes on to [`finish`]: hashes, name references, vars and the order. On the way, [`lints`] warns of
//! what is unlikely to be meant.

mod accumulator;
mod builder;
mod context;
mod customize;
mod finish;
mod generate;
mod go;
mod gvk;
pub mod kustomization;
mod lints;
mod load;
mod model;
mod options;
mod patch;
mod plugins;
mod provenance;
mod schema;
mod specs;
mod traversal;
mod view;

pub use builder::Builder;
#[cfg(feature = "fuzzing")]
pub use generate::env_file::parse_line as parse_env_line;
pub use kustomization::Kustomization;
pub use lints::Lints;
pub use load::Remote;
pub use options::{Dialect, LoadRestrictor, Options};
pub use view::View;
