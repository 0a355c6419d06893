//! The engine's settings. The build script uses them too, as machine code runs only under its own.

use wasmtime::Config;

pub fn engine() -> Config {
    let mut config = Config::new();
    // Only native debuggers read unwind tables, and registering them slows each load and drop.
    config.epoch_interruption(true).native_unwind_info(false);
    config
}
