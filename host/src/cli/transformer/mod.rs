//! `kfx transformer`: the commands for those who write transformers.

mod inspect;
mod list;
mod project;
mod push;
mod test;

use std::process::ExitCode;

use anyhow::Result;

use super::Terminal;

/// Write, test, inspect and publish transformers
#[derive(Clone, clap::Subcommand)]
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
    pub fn run(self, terminal: &Terminal) -> Result<ExitCode> {
        match self {
            Self::New(args) => project::new(&args, terminal),
            Self::Build => project::build(&crate::authoring::Project::find()?, terminal),
            Self::Test(args) => test::run(args, terminal),
            Self::Update => project::update(terminal),
            Self::Inspect(args) => inspect::run(&args, terminal),
            Self::List(args) => list::run(&args, terminal),
            Self::Push(args) => push::run(&args, terminal),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
