//! `kfx transformer`: the commands for those who write transformers.

mod inspect;
mod list;
mod project;
mod push;
mod test;

use std::process::ExitCode;

use anyhow::Result;

/// Write, test, inspect and publish transformers
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  kfx transformer new cost-centre")]
pub enum Command {
    New(project::NewArgs),
    /// Compile the project that you are in to NAME.wasm
    #[command(after_help = "Example:\n  kfx transformer build")]
    Build,
    Test(test::Args),
    /// Replace the project's vendor/kfx with the interface and SDK of this kfx
    #[command(after_help = "Example:\n  kfx transformer update")]
    Update,
    Inspect(inspect::Args),
    List(list::Args),
    Push(push::Args),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::New(args) => project::new(&args),
            Self::Build => project::build(&crate::authoring::Project::find()?),
            Self::Test(args) => test::run(args),
            Self::Update => project::update(),
            Self::Inspect(args) => inspect::run(&args),
            Self::List(args) => list::run(&args),
            Self::Push(args) => push::run(&args),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
