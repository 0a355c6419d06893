//! A transformer's own project: making one, building it, and running its test cases.
//!
//! A project needs nothing of kfx but the copy of the interface and the SDK in its `vendor/kfx`.

mod case;
mod compile;
mod project;
mod scaffold;

pub use self::case::{Case, Verdict};
pub use self::project::{Language, Project};
