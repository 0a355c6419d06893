//! Turns a typed function into the two exports of the guest interface.

use schemars::generate::SchemaSettings;
use schemars::transform::{Transform, transform_subschemas};
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Context, Items, Result, Value, bail, json};

/// Makes this crate a transformer that runs `fn(Settings, &Items) -> Result<()>`.
///
/// The name, version and summary are the package's, from `Cargo.toml`. To ask for a
/// [`Capability`], write `transformer!(run, capabilities: [Secrets, Lookup])`.
///
/// The macro also defines the constant `TRANSFORMER`, which tests pass to `testing::Test::new`.
#[macro_export]
macro_rules! transformer {
    ($run:path $(, capabilities: [$($capability:ident),* $(,)?])? $(,)?) => {
        /// This crate's transformer.
        pub const TRANSFORMER: $crate::Transformer = $crate::Transformer {
            name: env!("CARGO_PKG_NAME"),
            version: env!("CARGO_PKG_VERSION"),
            summary: env!("CARGO_PKG_DESCRIPTION"),
            capabilities: &[$($($crate::Capability::$capability),*)?],
            schema: || $crate::Transformer::schema_of($run),
            run: |settings, items| $crate::Transformer::call($run, settings, items),
        };

        #[cfg(target_family = "wasm")]
        const _: () = {
            struct Component;

            impl $crate::__wasm::Exported for Component {
                const TRANSFORMER: $crate::Transformer = TRANSFORMER;
            }

            $crate::__wasm::export!(Component with_types_in $crate::__wasm);
        };
    };
}

/// Something that a transformer can ask for, and only the user can grant, with `allow`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Capability {
    /// Read and change the data of Secrets.
    Secrets,
    /// Read live objects, with [`Items::lookup`].
    Lookup,
}

/// The settings of a transformer that has none.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[schemars(description = "", extend("properties" = {}))]
pub struct NoSettings {}

/// A transformer, as [`transformer!`] defines it.
#[derive(Clone, Copy, Debug)]
pub struct Transformer {
    #[doc(hidden)]
    pub name: &'static str,
    #[doc(hidden)]
    pub version: &'static str,
    #[doc(hidden)]
    pub summary: &'static str,
    #[doc(hidden)]
    pub capabilities: &'static [Capability],
    #[doc(hidden)]
    pub schema: fn() -> Value,
    #[doc(hidden)]
    pub run: fn(&str, &Items) -> Result<()>,
}

impl Transformer {
    /// What the transformer tells kfx of itself, the JSON Schema of its settings included.
    pub fn describe(&self) -> Value {
        json!({
            "name": self.name,
            "version": self.version,
            "summary": self.summary,
            "settings": (self.schema)(),
            "capabilities": self.capabilities,
        })
    }

    #[doc(hidden)]
    pub fn schema_of<S: JsonSchema>(_run: fn(S, &Items) -> Result<()>) -> Value {
        SchemaSettings::draft2020_12()
            .with(|settings| settings.inline_subschemas = true)
            .with_transform(RefuseUnknownKeys)
            .into_generator()
            .into_root_schema_for::<S>()
            .to_value()
    }

    #[doc(hidden)]
    pub fn call<S: DeserializeOwned>(
        run: fn(S, &Items) -> Result<()>,
        settings: &str,
        items: &Items,
    ) -> Result<()> {
        let mut unknown = None;
        let settings: Value = serde_json::from_str(settings)?;
        let settings = serde_ignored::deserialize(settings, |key| unknown = Some(key.to_string()));
        if let Some(key) = unknown {
            bail!("unknown setting `{key}`");
        }
        run(settings.context("invalid settings")?, items)
    }
}

/// Closes each struct's schema, so that kfx reports a misspelt setting with its line.
#[derive(Clone)]
struct RefuseUnknownKeys;

impl Transform for RefuseUnknownKeys {
    fn transform(&mut self, schema: &mut Schema) {
        let has = |keyword| schema.get(keyword).is_some();
        if has("properties") {
            // A flattened enum spreads one struct's keys over several schemas.
            if has("oneOf") || has("anyOf") || has("allOf") {
                return;
            }
            if !has("additionalProperties") {
                schema.insert("additionalProperties".into(), false.into());
            }
        }
        transform_subschemas(self, schema);
    }
}
