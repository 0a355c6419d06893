//! Development chores, run as `cargo xtask CHORE`. Each has a module with its `Args` and its `run`.

mod tools;

use clap::Parser;

/// Development chores
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Chore {
    Tools(tools::Args),
}

fn main() -> anyhow::Result<()> {
    match Chore::parse() {
        Chore::Tools(args) => tools::run(&args),
    }
}
