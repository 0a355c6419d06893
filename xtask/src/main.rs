//! Development chores, run as `cargo xtask CHORE`. Each has a module with its `Args` and its `run`.

mod guests;
mod tools;

use clap::Parser;

/// Development chores
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Chore {
    Guests(guests::Args),
    Tools(tools::Args),
}

fn main() -> anyhow::Result<()> {
    match Chore::parse() {
        Chore::Guests(args) => guests::run(&args),
        Chore::Tools(args) => tools::run(&args),
    }
}
