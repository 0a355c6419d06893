//! The `kfx` program. Its commands are in the library's `cli` module, beside the stages that they use.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    kfx::serve_as_compiler().unwrap_or_else(kfx::__main)
}
