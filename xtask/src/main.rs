//! Development chores, run as `cargo xtask CHORE`. Each has a module with its `Args` and its `run`.

mod bench;
mod convergence;
mod demo;
mod guests;
mod kfx;
mod kills;
mod overlays;
mod schemas;
mod tools;
mod validation;

use clap::Parser;

/// Development chores
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Chore {
    Bench(bench::Args),
    Convergence(convergence::Args),
    Demo(demo::Args),
    Guests(guests::Args),
    Kills(kills::Args),
    Overlays(overlays::Args),
    Schemas(schemas::Args),
    Tools(tools::Args),
    Validation(validation::Args),
}

fn main() -> anyhow::Result<()> {
    match Chore::parse() {
        Chore::Bench(args) => bench::run(&args),
        Chore::Convergence(args) => convergence::run(&args),
        Chore::Demo(args) => demo::run(&args),
        Chore::Guests(args) => guests::run(&args),
        Chore::Kills(args) => kills::run(&args),
        Chore::Overlays(args) => overlays::run(&args),
        Chore::Schemas(args) => schemas::run(&args),
        Chore::Tools(args) => tools::run(&args),
        Chore::Validation(args) => validation::run(&args),
    }
}
