//! Write a kfx transformer in Rust: a settings struct and one function.
//!
//! ```
//! use kfx_sdk::prelude::*;
//!
//! #[derive(Deserialize, JsonSchema)]
//! struct Settings {
//!     /// Who pays for these objects.
//!     team: String,
//! }
//!
//! fn label(settings: Settings, items: &Items) -> Result<()> {
//!     for object in items.writable() {
//!         object.set_label("example.com/team", &settings.team);
//!     }
//!     Ok(())
//! }
//!
//! transformer!(label);
//! # fn main() {
//! # let pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}}";
//! # let test = kfx_sdk::testing::Test::new(TRANSFORMER).settings("team: ml").objects(pod);
//! # assert_eq!(test.run().object("Pod", "a")["metadata"]["labels"]["example.com/team"], "ml");
//! # }
//! ```
//!
//! The crate also depends on `serde` and `schemars`, for the two derives.
//!
//! Start from [`Items`], the list, and [`Object`], a handle on one of its members. [`Draft`] edits
//! an object as JSON and finds its [`Pod`]s and [`Container`]s. [`Document`] edits YAML or JSON
//! that is held in a string. [`testing`] runs all of it under plain `cargo test`.

#![deny(missing_docs)]

mod config;
mod container;
mod diff;
mod document;
mod draft;
mod entry;
mod error;
mod host;
mod index;
mod items;
pub mod kubeflow;
mod list;
mod object;
mod pod;
pub mod pointer;
mod reference;
mod roll;
mod scope;
#[doc(hidden)]
pub mod shape;
#[cfg(not(target_family = "wasm"))]
pub mod testing;
mod transformer;
mod typed;

pub use anyhow::{Context, Error, Result, anyhow, bail, ensure};
#[cfg(feature = "k8s-openapi")]
pub use k8s_openapi;
pub use serde_json::{Map, Value, json};

pub use config::{decode_base64, encode_base64};
pub use container::Container;
pub use document::Document;
pub use draft::Draft;
pub use error::Hint;
#[cfg(target_family = "wasm")]
#[doc(hidden)]
pub use host::wasm as __wasm;
pub use host::{Level, Live, fill_random};
pub use items::Items;
pub use object::Object;
pub use pod::Pod;
pub use reference::{Ref, Until};
pub use transformer::{Capability, NoSettings, Transformer};

/// What nearly every transformer needs: `use kfx_sdk::prelude::*`.
pub mod prelude {
    pub use schemars::JsonSchema;
    pub use serde::Deserialize;

    pub use crate::{
        Container, Context, Document, Hint, Items, Live, NoSettings, Object, Pod, Ref, Result,
        Until, Value, anyhow, bail, ensure, json, pointer, transformer,
    };
}
