//! A guest that makes whatever calls its settings list, and logs each answer.
//!
//! It uses the interface without the SDK, which would keep it from most kinds of misbehaviour.

#![cfg_attr(target_family = "wasm", expect(unsafe_code, reason = "the exports are the raw ABI"))]

mod machine;

use std::hint::black_box;

use serde::Deserialize;

use self::exports::kfx::transformer::guest::Guest;
use self::kfx::transformer::host::{self, Level, Live};
use self::kfx::transformer::resources::Items;

wit_bindgen::generate!({ path: "../../../wit", world: "transformer" });

#[derive(Deserialize)]
struct Settings {
    calls: Vec<Call>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Call {
    Entries,
    Get(u32, String),
    Set(u32, String, String),
    Unset(u32, String),
    Add(String, Option<u32>),
    Remove(u32),
    Reorder(Vec<u32>),
    DependsOn(u32, String, String),
    Warn(String),
    Error(String, Option<u32>),
    Report(String, String),
    Lookup(String),
    Fail(String),
    Repeat(u64, Box<Call>),
    Spin,
    Crash,
    Recurse(u32),
    Allocate { mebibytes: usize },
    Sleep { milliseconds: u64 },
    Print(String),
    Folders,
    Environment,
    Connect { port: u16 },
}

pub struct Puppet;

#[cfg(target_family = "wasm")]
export!(Puppet);

impl Guest for Puppet {
    fn describe() -> String {
        r#"{"name": "puppet", "addedLater": true}"#.into()
    }

    fn transform(settings: String, items: &Items) -> Result<(), String> {
        let settings: Settings = serde_json::from_str(&settings).map_err(|e| e.to_string())?;
        settings.calls.iter().try_for_each(|call| make(call, items))
    }
}

fn make(call: &Call, items: &Items) -> Result<(), String> {
    let say = |answer: &str| host::log(Level::Info, answer, None);
    match call {
        Call::Entries => say(&items.entries()),
        Call::Get(id, pointer) => say(items.get(*id, pointer).as_deref().unwrap_or("nothing")),
        Call::Set(id, pointer, value) => items.set(*id, pointer, value),
        Call::Unset(id, pointer) => items.unset(*id, pointer),
        Call::Add(object, beside) => _ = items.add(object, *beside),
        Call::Remove(id) => items.remove(*id),
        Call::Reorder(ids) => items.reorder(ids),
        Call::DependsOn(id, object, until) => items.depends_on(*id, object, until),
        Call::Warn(text) => host::log(Level::Warning, text, None),
        Call::Error(text, id) => host::log(Level::Error, text, *id),
        Call::Report(topic, data) => host::report(topic, data),
        Call::Lookup(object) => match host::lookup(object) {
            Live::Found(object) => say(&object),
            Live::Absent => say("absent"),
            Live::NoCluster => say("no cluster"),
        },
        Call::Fail(text) => return Err(text.clone()),
        Call::Repeat(times, call) => (0..*times).try_for_each(|_| make(call, items))?,
        Call::Spin => while black_box(true) {},
        Call::Crash => std::process::abort(),
        Call::Recurse(depth) => _ = black_box(recurse(*depth)),
        Call::Allocate { mebibytes } => _ = black_box(Vec::<u8>::with_capacity(mebibytes << 20)),
        Call::Sleep { milliseconds } => machine::sleep(*milliseconds),
        Call::Print(text) => machine::print(text),
        Call::Folders => say(&format!("{:?}", machine::folders())),
        Call::Environment => say(&format!("{:?}", machine::environment())),
        Call::Connect { port } => {
            say(machine::connect(*port).map_or_else(|e| e.name(), |()| "connecting"))
        }
    }
    Ok(())
}

/// Keeps nothing in linear memory, so that it is the engine's own stack that runs out.
fn recurse(depth: u32) -> u32 {
    match depth {
        0 | 1 => depth,
        _ => recurse(depth - 1).rotate_left(depth) % depth,
    }
}
