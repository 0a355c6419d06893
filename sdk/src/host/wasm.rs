//! The bindings to kfx and to WASI. Public only so that `transformer!` can reach them.

#![expect(missing_docs, reason = "generated, and hidden from the docs")]
#![expect(unsafe_code, reason = "the canonical ABI passes raw pointers and handles")]

use std::mem::ManuallyDrop;
use std::time::{Duration, SystemTime};

use self::kfx::transformer::{host, resources};
use super::{Id, Level, Live};
use crate::{Items, Transformer};

wit_bindgen::generate!({ path: "../wit", world: "transformer", pub_export_macro: true });

/// The two functions of WASI that the SDK uses. A guest imports only those that it calls.
mod system {
    wit_bindgen::generate!({
        inline: "
            package kfx:sdk;
            package wasi:clocks@0.2.0 {
                interface wall-clock {
                    record datetime { seconds: u64, nanoseconds: u32 }
                    now: func() -> datetime;
                }
            }
            package wasi:random@0.2.0 {
                interface random { get-random-bytes: func(len: u64) -> list<u8>; }
            }
            world system {
                import wasi:clocks/wall-clock@0.2.0;
                import wasi:random/random@0.2.0;
            }",
        path: [],
        generate_all,
    });
}

/// The type that `transformer!` exports.
pub trait Exported {
    const TRANSFORMER: Transformer;
}

impl<T: Exported> exports::kfx::transformer::guest::Guest for T {
    fn describe() -> String {
        T::TRANSFORMER.describe().to_string()
    }

    fn transform(settings: String, items: &resources::Items) -> Result<(), String> {
        // Without the hook, a panic is a bare trap.
        std::panic::set_hook(Box::new(|panic| {
            let place = panic.location().map(|at| format!(" at {}:{}", at.file(), at.line()));
            let message = panic.payload_as_str().unwrap_or("no message");
            let message = format!("panicked{}: {message}", place.unwrap_or_default());
            host::log(host::Level::Error, &message, None);
        }));
        // SAFETY: the copy is never dropped, and kfx refuses the handle once this call is over.
        let items = ManuallyDrop::new(unsafe { resources::Items::from_handle(items.handle()) });
        // The instance ends with this call, so freeing the list would only cost time.
        let items = ManuallyDrop::new(Items::new(Host(items)));
        (T::TRANSFORMER.run)(&settings, &items).map_err(|e| format!("{e:#}"))
    }
}

/// The list's own methods are reached through `Deref`.
pub(crate) struct Host(ManuallyDrop<resources::Items>);

impl std::ops::Deref for Host {
    type Target = resources::Items;

    fn deref(&self) -> &resources::Items {
        &self.0
    }
}

impl Host {
    pub fn log(&self, level: Level, message: &str, object: Option<Id>) {
        let level = match level {
            Level::Debug => host::Level::Debug,
            Level::Info => host::Level::Info,
            Level::Warning => host::Level::Warning,
            Level::Error => host::Level::Error,
        };
        host::log(level, message, object);
    }

    pub fn report(&self, topic: &str, data: &str) {
        host::report(topic, data);
    }

    pub fn lookup(&self, object: &str) -> Live {
        match host::lookup(object) {
            host::Live::Found(text) => Live::Found(text.parse().expect("kfx sends JSON")),
            host::Live::Absent => Live::Absent,
            host::Live::NoCluster => Live::NoCluster,
        }
    }

    pub fn now(&self) -> SystemTime {
        let now = system::wasi::clocks::wall_clock::now();
        SystemTime::UNIX_EPOCH + Duration::new(now.seconds, now.nanoseconds)
    }
}

pub(super) fn fill_random(bytes: &mut [u8]) {
    bytes.copy_from_slice(&system::wasi::random::random::get_random_bytes(bytes.len() as u64));
}
