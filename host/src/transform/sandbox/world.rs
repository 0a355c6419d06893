//! Tells from a component's imports and exports whether it can be a transformer, with no compiling.
//!
//! This goes by the names of interfaces. The linker checks their functions and types afterwards.

use wasmparser::component_types::ComponentEntityType;
use wasmparser::types::Types;
use wasmparser::{Parser, Payload, ValidPayload, Validator, WasmFeatures};

use super::refusal::{EXPORT, Refusal};

/// The packages that the linker has.
const PACKAGES: [&str; 7] = [
    "kfx:transformer",
    "wasi:cli",
    "wasi:clocks",
    "wasi:filesystem",
    "wasi:io",
    "wasi:random",
    "wasi:sockets",
];

#[derive(Default)]
struct World<'a> {
    /// Those that need the host to provide a function. An interface of types alone needs nothing.
    imports: Vec<&'a str>,
    exports: Vec<&'a str>,
}

pub fn check(wasm: &[u8]) -> Result<(), Refusal> {
    let World { imports, exports } =
        read(wasm).map_err(|error| Refusal::Invalid(error.to_string()))?;
    match exports.iter().find_map(|name| name.strip_prefix(EXPORT)) {
        Some(version) if version.starts_with("1.") => {}
        Some(version) => return Err(Refusal::OtherVersion(version.to_owned())),
        None => {
            let exports = exports.into_iter().map(Into::into).collect();
            return Err(Refusal::OtherWorld { exports });
        }
    }
    match imports.into_iter().find(|name| !is_provided(name)) {
        Some(name) => Err(Refusal::Misfit(format!("it imports {name}"))),
        None => Ok(()),
    }
}

fn is_provided(interface: &str) -> bool {
    interface.split_once('/').is_some_and(|(package, _)| PACKAGES.contains(&package))
}

/// Validates all but the bodies of functions.
fn read(wasm: &[u8]) -> wasmparser::Result<World<'_>> {
    let mut validator = Validator::new_with_features(WasmFeatures::all());
    let mut world = World::default();
    // The payloads of the modules and components within come in the same stream.
    let mut depth = 0_usize;
    for payload in Parser::new(0).parse_all(wasm) {
        let payload = payload?;
        match (validator.payload(&payload)?, payload) {
            (ValidPayload::Parser(_), _) => depth += 1,
            (ValidPayload::End(_), _) if depth > 0 => depth -= 1,
            (ValidPayload::End(types), _) => {
                world.imports.retain(|name| has_function(name, &types))
            }
            (_, Payload::ComponentImportSection(imports)) if depth == 0 => {
                for import in imports {
                    world.imports.push(import?.name.name);
                }
            }
            (_, Payload::ComponentExportSection(exports)) if depth == 0 => {
                for export in exports {
                    world.exports.push(export?.name.name);
                }
            }
            _ => {}
        }
    }
    Ok(world)
}

fn has_function(import: &str, types: &Types) -> bool {
    let is_function = |entity| matches!(entity, ComponentEntityType::Func(_));
    types.component_item_for_import(import).is_some_and(|item| match item.ty {
        ComponentEntityType::Instance(id) => types[id].exports.values().any(|e| is_function(e.ty)),
        other => is_function(other),
    })
}
