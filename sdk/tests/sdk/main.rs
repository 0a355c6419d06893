//! The SDK as an author meets it: through its public items only.

mod document;
mod objects;
mod pods;
mod settings;

use kfx_sdk::testing::Test;

/// A [`Test`] of a transformer that has no settings and whose body is a closure.
macro_rules! test_of {
    ($([$($capability:ident),*])? |$items:ident| $body:expr) => {{
        fn run(_: NoSettings, $items: &Items) -> Result<()> {
            $body;
            Ok(())
        }
        transformer!(run $(, capabilities: [$($capability),*])?);
        crate::Test::new(TRANSFORMER)
    }};
}
use test_of;
