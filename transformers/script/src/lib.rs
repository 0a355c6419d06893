//! Runs a Starlark script as a transformer. The host's side is `transform/script.rs`.
//!
//! A script works on dicts, which `objects` makes of the objects that it asks for. Nothing reaches
//! kfx until the script has ended, when `commit` writes what differs.
//!
//! This crate compiles only to WebAssembly, so its tests are in `host/tests/cli/scripts`.

#![cfg(target_family = "wasm")]

mod access;
mod changes;
mod commit;
mod convert;
mod description;
mod encodings;
mod filter;
mod functions;
mod lints;
mod mistake;
mod objects;
mod pods;
mod run;
mod state;
mod tree;

use kfx_sdk::prelude::*;
use starlark::syntax::{AstModule, Dialect};

transformer!(serve);

/// What kfx passes in place of settings.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Request {
    /// The file that holds the script, as messages name it.
    file: String,
    /// The script, on the lines that it has in that file.
    source: String,
    /// The step's `with`. Without it, the script is described and not run.
    settings: Option<Value>,
    /// Whether the step is granted `secrets`.
    sees_secrets: bool,
}

impl Request {
    fn parse(&self, source: &str) -> starlark::Result<AstModule> {
        let dialect = Dialect {
            enable_f_strings: true,
            enable_keyword_only_arguments: true,
            enable_load: false,
            enable_top_level_stmt: true,
            ..Dialect::Standard
        };
        AstModule::parse(&self.file, source.to_owned(), &dialect)
    }
}

fn serve(request: Request, items: &Items) -> Result<()> {
    mistake::explain_oversized_values(items);
    let outcome = match &request.settings {
        Some(settings) => run::run(&request, settings, items),
        None => description::read(&request).map(|it| items.report("description", it)),
    };
    outcome.map_err(|mistake| mistake.report(items))
}
