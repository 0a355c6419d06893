use std::path::PathBuf;

use anyhow::Result;

use crate::cli::Terminal;
use crate::config::Limits;
use crate::diagnostic::{Origin, display_path};
use crate::fetch::oci;
use crate::transform::Guest;

/// Publish a transformer to an OCI registry, with Docker's credentials, and print its digest
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  kfx transformer push cost-centre.wasm oci://registry.corp.example/cost-centre:1.0"
)]
pub struct Args {
    /// The .wasm file
    file: PathBuf,

    /// Where it goes: oci://HOST/REPOSITORY:TAG
    reference: String,
}

pub fn run(args: &Args, terminal: &Terminal) -> Result<()> {
    let context = terminal.build_context();
    let component = Guest::read(&args.file, Origin::UNKNOWN, &context)?;
    let guest = Guest::compile(&display_path(&args.file), &component, Origin::UNKNOWN)?;
    // Nobody should be able to pull what cannot even start.
    guest.describe(Limits::default(), &context.warnings)?;
    let (imports, exports) = guest.interfaces();
    let digest = oci::push(&args.reference, &component, &imports, &exports, context)?;
    terminal.print_data(&format!("{digest}\n"))
}
