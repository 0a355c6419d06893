//! The engine's settings. The build script uses them too, as machine code runs only under its own.

use wasmtime::Config;

pub fn engine() -> Config {
    let mut config = Config::new();
    // Only native debuggers read unwind tables, and registering them slows each load and drop.
    config.epoch_interruption(true).native_unwind_info(false);
    // No message gives an offset in a module, and the map is a large part of what is loaded.
    config.generate_address_map(false);
    config
}
